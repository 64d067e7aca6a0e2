// The size of an RNN's weights, and where each matrix and bias lies in them.
#include "shim/adapters/rnn/weights.h"

#include "shim/adapters/rnn/config.h"
#include "shim/adapters/support/owned.h"
#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {
namespace {

// The legacy calls never asked whether algorithm and precision suit the data: the layout is the
// same.
OwnedRnn layout_descriptor(RnnConfig config, const Shape& x) {
  require(x.is_packed());
  element_size(x.type);
  config.algo = CUDNN_RNN_ALGO_STANDARD;
  config.input_size = x.sizes[1];
  config.data_type = config.precision = x.type;
  OwnedRnn rnn;
  config.write(rnn);
  return rnn;
}

// A weight that does not exist is reported with no dimensions. No setter accepts that, but a pack
// of fused-operation parameters copies a whole descriptor in and out.
Status clear(Filter filter) {
  const OwnedFilter empty;
  cudnnFusedOpsConstParamPack_t pack = nullptr;
  check(real::cudnnCreateFusedOpsConstParamPack(&pack,
                                                CUDNN_FUSED_SCALE_BIAS_ACTIVATION_CONV_BNSTATS));
  Status status = real::cudnnSetFusedOpsConstParamPackAttribute(pack, CUDNN_PARAM_WDESC, empty);
  int is_null = 0;
  if (status == CUDNN_STATUS_SUCCESS) {
    status =
        real::cudnnGetFusedOpsConstParamPackAttribute(pack, CUDNN_PARAM_WDESC, filter, &is_null);
  }
  real::cudnnDestroyFusedOpsConstParamPack(pack);
  return status;
}

Status locate(Handle handle, Rnn rnn, int layer, Tensor x_desc, Filter w_desc, const void* w,
              int id, bool wants_bias, Filter found_desc, void** found) {
  require_non_null(found_desc, found);
  const Shape x = shape_of(x_desc);
  const Shape weights = shape_of(w_desc);
  require(weights.type == x.type);
  const RnnConfig config = RnnConfig::read(rnn);
  // After the matrices of the gates comes that of the projection, which has no bias.
  require(id >= 0 && id < 2 * config.gates() + (wants_bias ? 0 : 1));
  require(layer >= 0 && layer < config.layers * config.directions());
  const OwnedRnn layout = layout_descriptor(config, x);

  // Only 8 held the weights' descriptor to the full size here.
  size_t size = weights.elements() * element_size(x.type);
  if (level() != 8) check(real::cudnnGetRNNWeightSpaceSize(handle, layout, &size));

  // Clients pass null to learn offsets, and then a null answer must still mean "no such weight".
  alignas(256) static const char stand_in = 0;
  const void* base = w != nullptr ? w : &stand_in;
  const OwnedTensor tensor;
  void* address = nullptr;
  check(wants_bias ? real::cudnnGetRNNWeightParams(handle, layout, layer, size, base, id, nullptr,
                                                   nullptr, tensor, &address)
                   : real::cudnnGetRNNWeightParams(handle, layout, layer, size, base, id, tensor,
                                                   &address, nullptr, nullptr));
  *found = nullptr;
  if (address == nullptr) return clear(found_desc);

  const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(base);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): w may be null.
  *found = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(w) + offset);
  const Shape shape = shape_of(tensor);
  check(real::cudnnSetFilterNdDescriptor(found_desc, shape.type, CUDNN_TENSOR_NCHW, shape.rank,
                                         shape.sizes.data()));
  return give_level_shape(found_desc);
}

}  // namespace

Status give_level_shape(Filter weight) {
  if (level() >= 7) return CUDNN_STATUS_SUCCESS;
  const Shape shape = shape_of(weight);
  if (shape.rank == 0) return CUDNN_STATUS_SUCCESS;
  const std::array sizes{static_cast<int>(shape.elements()), 1, 1};
  return real::cudnnSetFilterNdDescriptor(weight, shape.type, CUDNN_TENSOR_NCHW, 3, sizes.data());
}

Status rnn_params_size(Handle handle, Rnn rnn, Tensor x_desc, size_t* size, cudnnDataType_t type) {
  require_non_null(size);
  const Shape x = shape_of(x_desc);
  require(x.type == type);
  const RnnConfig config = RnnConfig::read(rnn).completed(x.sizes[1], type);
  return real::cudnnGetRNNWeightSpaceSize(handle, layout_descriptor(config, x), size);
}

Status rnn_matrix(Handle handle, Rnn rnn, int layer, Tensor x_desc, Filter w_desc, const void* w,
                  int id, Filter matrix_desc, void** matrix) {
  return locate(handle, rnn, layer, x_desc, w_desc, w, id, false, matrix_desc, matrix);
}

Status rnn_bias(Handle handle, Rnn rnn, int layer, Tensor x_desc, Filter w_desc, const void* w,
                int id, Filter bias_desc, void** bias) {
  return locate(handle, rnn, layer, x_desc, w_desc, w, id, true, bias_desc, bias);
}

}  // namespace cudnnshim::adapters
