// CUDNNSHIM_TRACE: one line per call. It never follows a pointer, so it cannot crash on one.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <variant>

#include "registry/api.h"

namespace cudnnshim {

struct EnumValue {
  int value;
  EnumInfo (*info)();
};

using TracedValue =
    std::variant<std::monostate, int64_t, uint64_t, float, double, const void*, EnumValue>;

template <class Value>
TracedValue traced_value(Value value) {
  if constexpr (std::is_enum_v<Value> && requires { enum_info(value); }) {
    return EnumValue{value, [] { return enum_info(Value{}); }};
  } else if constexpr (std::is_pointer_v<Value>) {
    return reinterpret_cast<const void*>(value);
  } else if constexpr (std::is_floating_point_v<Value>) {
    return value;
  } else if constexpr (std::is_unsigned_v<Value>) {
    return uint64_t{value};
  } else {
    return int64_t{value};
  }
}

inline TracedValue traced_value(cudnnAlgorithm_t value) { return int64_t{value.algo.RNNAlgo}; }

bool is_tracing() noexcept;
void trace_call(const FunctionInfo& function, std::span<const TracedValue> arguments,
                const TracedValue& result) noexcept;

}  // namespace cudnnshim
