// What every adapter needs. Adapters return cuDNN 9's statuses or throw a Failure; their
// prototypes are generated from symbols/data/treatments.txt.
#pragma once

#include "registry/adapters.h"
#include "registry/real.h"
#include "shim/base/failure.h"
#include "shim/base/level.h"

namespace cudnnshim::adapters {

using Handle = cudnnHandle_t;
using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Convolution = cudnnConvolutionDescriptor_t;
using Rnn = cudnnRNNDescriptor_t;
using RnnData = cudnnRNNDataDescriptor_t;

}  // namespace cudnnshim::adapters
