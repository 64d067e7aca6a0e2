// One level of the shim, called as a program of that time would call it.
#pragma once

#include <set>

#include "loader/cli/selftest/checks/device.h"

namespace cudnnshim::selftest {

using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;

// cuDNN says that it cannot do this, or not on this GPU.
class NotSupported : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// Whether the name of a status says so.
bool is_refusal(std::string_view status);

// The real cuDNN behind a level. Its major is 0 when there is none.
struct Backend {
  int major = 0;
  int cuda_major = 0;
  std::string version, path, problem;
};

class Cudnn {
 public:
  explicit Cudnn(int level);

  // These throw unless the call succeeds. The second is for a name that is put together, and its
  // arguments must have the function's own types.
  template <class Function, class... Arguments>
  void call(const Arguments&... arguments) {
    const char* name = Function::info.name;
    expect_success(name, reinterpret_cast<typename Function::Type*>(address(name))(arguments...));
  }
  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) {
    expect_success(name, status_of(name, arguments...));
  }
  template <class... Arguments>
  [[nodiscard]] int status_of(const std::string& name, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(address(name))(arguments...);
  }

  [[nodiscard]] bool has(const std::string& function) const;
  // Whether the shim does more than forward it to this backend.
  [[nodiscard]] bool adapts(const std::string& function) const;
  // Empty unless the guard has contained a crash, after which no call works.
  [[nodiscard]] std::string crash_report() const;

  // The process is short, and never frees a descriptor.
  template <class Descriptor>
  Descriptor create(const std::string& kind) {
    Descriptor made = nullptr;
    call("cudnnCreate" + kind + "Descriptor", &made);
    return made;
  }
  Tensor tensor(const Sizes& sizes, cudnnDataType_t type,
                cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW);
  Tensor tensor(const Sizes& sizes, const Sizes& strides, cudnnDataType_t type);
  Filter filter(const Sizes& sizes, cudnnDataType_t type,
                cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW);

  int level;
  Backend backend;
  cudnnHandle_t handle = nullptr;
  std::set<std::string> succeeded;

 private:
  [[nodiscard]] os::Code address(const std::string& function) const;
  void expect_success(const std::string& function, int status);

  os::Module module_;
};

// How far apart neighbours lie in each dimension.
Sizes strides_of(const Sizes& sizes, cudnnTensorFormat_t format);

}  // namespace cudnnshim::selftest
