// Calls into a library of NVIDIA's driver, CUDA's or NVML, with no header of the CUDA Toolkit.
#pragma once

#include <string>
#include <utility>

#include "loader/os/libraries.h"

namespace cudnnshim::loader {

// The arguments of a call must have the function's own types.
class Driver {
 public:
  static constexpr int no_function = -1;

  // A module that did not load has no functions.
  explicit Driver(os::Module module) : module_(std::move(module)) {}
  // Loads CUDA's library, and does not start it. Throws if that fails.
  static Driver load_cuda();

  [[nodiscard]] bool has(const char* function) const { return address(function) != nullptr; }

  template <class... Arguments>
  int status_of(const char* function, Arguments... arguments) const {
    const auto code = reinterpret_cast<int (*)(Arguments...)>(address(function));
    return code != nullptr ? code(arguments...) : no_function;
  }
  template <class... Arguments>
  bool succeeds(const char* function, Arguments... arguments) const {
    return status_of(function, arguments...) == 0;
  }
  // Throws unless it succeeds.
  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    if (const int status = status_of(function, arguments...)) fail(function, status);
  }
  [[noreturn]] void fail(const std::string& function, int status) const;

  // Of a device of CUDA's. The architecture is 86 for 8.6, and 0 if CUDA does not say.
  [[nodiscard]] std::string name_of(int device) const;
  [[nodiscard]] int architecture_of(int device) const;

 private:
  [[nodiscard]] os::Code address(const char* function) const {
    return module_.handle != nullptr ? os::symbol(module_, function) : nullptr;
  }

  os::Module module_;
};

}  // namespace cudnnshim::loader
