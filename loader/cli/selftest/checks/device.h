// The first GPU and its memory, through the driver alone, so that no CUDA Toolkit is needed.
#pragma once

#include <stdexcept>
#include <string>

#include "loader/choose/driver.h"
#include "loader/cli/selftest/reference/layers.h"

namespace cudnnshim::selftest {

using reference::elements;
using reference::random_values;
using reference::Sizes;
using reference::Values;

class Device : public loader::Driver {
 public:
  // Throws if there is no driver or no GPU.
  static Device& get();

  // For every stream.
  void wait() const { call("cuCtxSynchronize"); }
  // One that does not wait for the default stream, nor that for it.
  [[nodiscard]] cudaStream_t new_stream() const;

  std::string name;
  int capability = 0;  // 86 for 8.6.
  int cuda = 0;        // 12040 for 12.4.
  bool is_stand_in = false;
  cudaStream_t stream = nullptr;  // On which new buffers are filled.

 private:
  Device();
};

using Work = std::function<void()>;
// From an idle GPU to an idle GPU.
double microseconds_each(const Work& work, int repeats);

class OutOfMemory : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

size_t size_of(cudnnDataType_t type);

// The type of scaling factors, statistics and sums for data of a type.
inline cudnnDataType_t wide(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT;
}

class Buffer {
 public:
  Buffer(const Values& values, cudnnDataType_t type);
  // Filled with NaN, so that an element that nobody wrote cannot pass. Null if `count` is 0.
  Buffer(size_t count, cudnnDataType_t type);
  explicit Buffer(size_t bytes) : Buffer((bytes + 1) / 2, CUDNN_DATA_HALF) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  operator void*() const { return data_; }
  void fill_with_nan() const;
  // From a function of the index, with no copy on the host.
  void fill(const std::function<double(size_t)>& value) const;
  // What it was made with, after rounding.
  [[nodiscard]] const Values& given() const { return given_; }
  // What it holds when all work is done.
  [[nodiscard]] Values values() const { return values(0, count_); }
  [[nodiscard]] Values values(size_t first, size_t count) const;

 private:
  [[nodiscard]] std::vector<char> encoded(const Values& values) const;
  void upload(size_t first, const std::vector<char>& bytes) const;
  [[nodiscard]] Values decoded(const std::vector<char>& bytes) const;

  size_t count_;
  cudnnDataType_t type_;
  void* data_ = nullptr;
  Values given_;
};

// result = alpha * computed + beta * result, as cuDNN's calls take it.
class Blend {
 public:
  Blend(double alpha, double beta, cudnnDataType_t type)
      : wide_{alpha, beta},
        narrow_{static_cast<float>(alpha), static_cast<float>(beta)},
        type_(type) {}

  [[nodiscard]] const void* alpha() const { return factor(0); }
  [[nodiscard]] const void* beta() const { return factor(1); }
  // An output: NaN where it must not be read, and else random.
  [[nodiscard]] Buffer output(size_t count) const;
  [[nodiscard]] Values of(Values computed, const Values& before) const;

 private:
  [[nodiscard]] const void* factor(size_t i) const {
    return type_ == CUDNN_DATA_DOUBLE ? static_cast<const void*>(&wide_[i]) : &narrow_[i];
  }

  std::array<double, 2> wide_;
  std::array<float, 2> narrow_;
  cudnnDataType_t type_;
};

}  // namespace cudnnshim::selftest
