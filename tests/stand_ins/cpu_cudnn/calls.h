// How the stand-in serves a function of cuDNN, and how it calls the real one.
#pragma once

#include <functional>
#include <string>

#include "registry/api.h"

namespace cudnnshim::cpu {

using Status = cudnnStatus_t;
using Handle = cudnnHandle_t;
using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Code = void (*)();

// Thrown to return a status. A reason is printed.
struct Refusal {
  Status status;
  const char* reason = nullptr;
};

inline void require(bool holds, const char* reason, Status status = CUDNN_STATUS_BAD_PARAM) {
  if (!holds) throw Refusal{status, reason};
}

// From the file of that name beside this library, so that copies can differ, or else the variable.
std::string setting(const char* name);

// What is exported under the name, and what real cuDNN has.
Code function_for(const char* name);
Code real_function(const char* name);
void serve_as(const char* name, Code function);
Status answer(const char* name, const Refusal& refusal);

// On the handle's stream. Descriptors and scaling factors may be gone by the time that it runs.
void launch(Handle handle, std::function<void()> work);

template <class Function, class... Arguments>
Status real_status(Arguments... arguments) {
  static const Code code = real_function(Function::info.name);
  return reinterpret_cast<typename Function::Type*>(code)(arguments...);
}

template <class Function, class... Arguments>
void real(Arguments... arguments) {
  const Status status = real_status<Function>(arguments...);
  require(status == CUDNN_STATUS_SUCCESS, nullptr, status);
}

// Real cuDNN checks the arguments of many compute calls first, and only then misses the GPU.
template <class Function, class... Arguments>
void validate(Arguments... arguments) {
  const Status status = real_status<Function>(arguments...);
  require(status == CUDNN_STATUS_SUCCESS || status >= CUDNN_STATUS_INTERNAL_ERROR,
          "real cuDNN rejects the arguments", status);
}

enum class Arguments { checked_here, checked_by_real_cudnn };

// A variable of this type puts `body` in the place of the real function.
template <class Function, auto body, Arguments checked = Arguments::checked_here,
          class Type = typename Function::Type>
struct Serve;

template <class Function, auto body, Arguments checked, class... Parameters>
struct Serve<Function, body, checked, Status(Parameters...)> {
  Serve() { serve_as(Function::info.name, reinterpret_cast<Code>(&call)); }

  static Status call(Parameters... arguments) {
    try {
      if constexpr (checked == Arguments::checked_by_real_cudnn) validate<Function>(arguments...);
      body(arguments...);
      return CUDNN_STATUS_SUCCESS;
    } catch (const Refusal& refusal) {
      return answer(Function::info.name, refusal);
    }
  }
};

template <class Function, auto body>
using ServeValidated = Serve<Function, body, Arguments::checked_by_real_cudnn>;

}  // namespace cudnnshim::cpu
