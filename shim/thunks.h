// The layers that a slot can hold, for one function.
#pragma once

#include <array>
#include <type_traits>

#include "shim/bind.h"
#include "shim/level.h"
#include "shim/trace.h"

namespace cudnnshim {

template <class Function, Slot<Function>& slot, class Type = typename Function::Type>
class Thunks;

template <class Function, Slot<Function>& slot, class Result, class... Parameters>
class Thunks<Function, slot, Result(Parameters...)> {
 public:
  static Result first_call(Parameters... arguments) {
    const Binding binding = bind(Function::info, slot.state);
    if (binding == Binding::too_early) return failed(CUDNN_STATUS_NOT_INITIALIZED);
    Pointer entry = binding == Binding::direct       ? typed(slot.state.target)
                    : binding == Binding::translated ? &translated
                                                     : &failing;
    if (is_tracing()) {
      slot.state.untraced = reinterpret_cast<os::Code>(entry);
      entry = &traced;
    }
    slot.entry.store(entry, std::memory_order_release);
    return entry(arguments...);
  }

 private:
  using Pointer = Result (*)(Parameters...);
  static constexpr bool returns_status = std::is_same_v<Result, Status>;

  static Pointer typed(const std::atomic<os::Code>& code) {
    return reinterpret_cast<Pointer>(code.load(std::memory_order_relaxed));
  }

  static Result failed([[maybe_unused]] Status status) {
    if constexpr (returns_status) {
      return status_at(level(), status);
    } else if constexpr (std::is_same_v<Result, const char*>) {
      return "";
    } else {
      return Result();
    }
  }

  static Result failing(Parameters... /*arguments*/) { return failed(slot.state.failure); }

  static Result translated(Parameters... arguments) {
    try {
      if constexpr (returns_status) {
        const Status status = typed(slot.state.target)(arguments...);
        return status == CUDNN_STATUS_SUCCESS ? status : failed(status);
      } else {
        return typed(slot.state.target)(arguments...);
      }
    } catch (const std::exception& error) {
      return failed(report_failure(Function::info, slot.state, error));
    }
  }

  static Result traced(Parameters... arguments) {
    const std::array<TracedValue, sizeof...(Parameters)> values{traced_value(arguments)...};
    if constexpr (std::is_void_v<Result>) {
      typed(slot.state.untraced)(arguments...);
      trace_call(Function::info, values, {});
    } else {
      const Result result = typed(slot.state.untraced)(arguments...);
      trace_call(Function::info, values, traced_value(result));
      return result;
    }
  }
};

}  // namespace cudnnshim
