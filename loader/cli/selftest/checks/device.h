// GPU memory through the driver alone, so that the tests run where there is no CUDA Toolkit.
#pragma once

#include <doctest/doctest.h>

#include "loader/cli/selftest/reference/layers.h"
#include "tests/support/cudnn.h"

namespace cudnnshim::test {

using reference::evaluate;
using reference::Images;
using reference::random_values;
using reference::Values;

bool open_gpu();

// The handle of a level, made once.
cudnnHandle_t handle_of(Cudnn& cudnn);

size_t size_of(cudnnDataType_t type);

// The type of scaling factors, statistics and sums for data of a type.
inline cudnnDataType_t wide(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT;
}

const void* one(cudnnDataType_t type);
const void* zero();

class Buffer {
 public:
  Buffer(const Values& values, cudnnDataType_t type);
  // Filled with NaN, so that an element that nobody wrote cannot pass.
  Buffer(size_t count, cudnnDataType_t type);
  explicit Buffer(size_t bytes) : Buffer((bytes + 1) / 2, CUDNN_DATA_HALF) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  operator void*() const { return data_; }
  [[nodiscard]] Values values() const;

  // The norm of the difference over the norm of `expected`, divided by what the type allows.
  // Below 1 passes. For float, TF32 lands above 10.
  [[nodiscard]] double error(const Values& expected) const;

 private:
  size_t count_;
  cudnnDataType_t type_;
  void* data_ = nullptr;
};

}  // namespace cudnnshim::test
