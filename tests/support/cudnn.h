// Typed calls into any library that looks like cuDNN: a level of the shim, or a real one.
#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "loader/os/libraries.h"
#include "registry/api.h"

namespace cudnnshim::test {

using Status = cudnnStatus_t;
using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Convolution = cudnnConvolutionDescriptor_t;
using Rnn = cudnnRNNDescriptor_t;
using Sizes = std::vector<int>;

// The numbers that levels 4 to 8 use.
enum OldStatus { old_bad_param = 3, old_not_supported = 9 };

// Where the build put a shim library: "v4" to "v9", or "extended".
os::Path shim_file(const std::string& key);

// Has a member for every entry of the registry: `cudnn.cudnnCreate(&handle)`. Older signatures
// end in their last level, as in cudnnSetFilter4dDescriptor_L4.
class Cudnn {
  template <class Function, class Type = typename Function::Type>
  struct Call;

  template <class Function, class Result, class... Parameters>
  struct Call<Function, Result(Parameters...)> {
    Cudnn* library;

    Result operator()(Parameters... arguments) const {
      const auto call =
          reinterpret_cast<Result (*)(Parameters...)>(library->address(Function::info.name));
      if (library->before_each_call != nullptr) library->before_each_call();
      if constexpr (std::is_same_v<Result, Status>) {
        const Status status = call(arguments...);
        if (status == CUDNN_STATUS_SUCCESS) library->succeeded.insert(Function::info.name);
        return status;
      } else {
        return call(arguments...);
      }
    }
  };

 public:
  Cudnn(const os::Path& file, int major);
  Cudnn(const Cudnn&) = delete;
  Cudnn& operator=(const Cudnn&) = delete;

  // The shim's drop-in for a level, loaded once.
  static Cudnn& at(int level);

  [[nodiscard]] os::Code address(const char* name) const;

  // These make descriptors in the level's own spelling. Tests are short, and never free them.
  template <class Descriptor, class Function>
  static Descriptor create(const Call<Function>& call) {
    Descriptor descriptor = nullptr;
    if (call(&descriptor) != CUDNN_STATUS_SUCCESS) throw std::runtime_error(Function::info.name);
    return descriptor;
  }
  Tensor tensor(const Sizes& sizes, cudnnDataType_t type = CUDNN_DATA_FLOAT);
  Filter filter(const Sizes& sizes, cudnnDataType_t type = CUDNN_DATA_FLOAT);
  Convolution convolution(int pad, int stride, cudnnDataType_t compute = CUDNN_DATA_FLOAT);
  Rnn rnn(cudnnHandle_t handle, int hidden, int layers, cudnnRNNMode_t cell,
          cudnnDirectionMode_t direction, cudnnDataType_t precision = CUDNN_DATA_FLOAT,
          cudnnDropoutDescriptor_t dropout = nullptr, cudnnRNNAlgo_t algo = CUDNN_RNN_ALGO_STANDARD,
          cudnnRNNInputMode_t input = CUDNN_LINEAR_INPUT);

  const int level;
  std::set<std::string_view> succeeded;
  void (*before_each_call)() = nullptr;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define ENTRY(name) Call<fn::name> name{this};
#include "testing/entries.inc"
#undef ENTRY

 private:
  os::Module module_;
};

// Real cuDNN answers questions about sizes and offsets with zeros for a handle, and no GPU.
cudnnHandle_t stand_in_handle();

}  // namespace cudnnshim::test

#define OK(call) REQUIRE(static_cast<int>(call) == 0)
