// An adapter's call into the backend: `real::cudnnCreate(&handle)`. It returns cuDNN 9's statuses.
#pragma once

#include <atomic>
#include <type_traits>

#include "shim/base/packed.h"
#include "shim/base/status.h"
#include "shim/guard/thread_state.h"
#include "shim/session/session.h"
#include "shim/trace/trace.h"

namespace cudnnshim {

template <class Function, class Type = typename Function::Type>
class BackendCall;

template <class Function, class Result, class... Parameters>
class BackendCall<Function, Result(Parameters...)> {
  using Type = Result(Parameters...);

 public:
  Result operator()(Parameters... arguments) const {
    os::Code code = cached_.load(std::memory_order_acquire);
    if (code == nullptr) {
      code = backend_function(Function::info.name);
      cached_.store(code, std::memory_order_release);
    }
    guard::cudnnshim_thread.entered = code;
    const auto call = [code](Parameters... values) {
      if (!trace::is_in_call()) return reinterpret_cast<Result (*)(Parameters...)>(code)(values...);
      return from_bits<Result>(trace::backend_call(Function::info.id, &Packed<Type>::invoke, code,
                                                   Packed<Type>::pack(values...).data()));
    };
    if constexpr (std::is_same_v<Result, Status>) {
      const Status status = call(arguments...);
      return status == CUDNN_STATUS_SUCCESS ? status : modern_status(status);
    } else {
      return call(arguments...);
    }
  }

 private:
  static inline std::atomic<os::Code> cached_{nullptr};
};

}  // namespace cudnnshim
