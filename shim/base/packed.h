// Arguments and results as 64-bit words, so that one piece of code can handle every signature.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "loader/os/code.h"

namespace cudnnshim {

using Word = uint64_t;
// Calls a function with packed arguments.
using Invoke = Word (*)(os::Code function, const Word* arguments);

template <class Value>
Word to_bits(Value value) {
  Word bits = 0;
  std::memcpy(&bits, &value, sizeof(Value));  // NOLINT(bugprone-sizeof-expression)
  return bits;
}

template <class Value>
Value from_bits([[maybe_unused]] Word bits) {
  if constexpr (!std::is_void_v<Value>) {
    Value value{};
    std::memcpy(&value, &bits, sizeof(Value));  // NOLINT(bugprone-sizeof-expression)
    return value;
  }
}

template <class Type>
struct Packed;

template <class Result, class... Parameters>
struct Packed<Result(Parameters...)> {
  static std::array<Word, sizeof...(Parameters)> pack(Parameters... values) {
    return {to_bits(values)...};
  }

  static Word invoke(os::Code function, [[maybe_unused]] const Word* arguments) {
    const auto call = [&]<size_t... I>(std::index_sequence<I...>) {
      const auto typed = reinterpret_cast<Result (*)(Parameters...)>(function);
      return typed(from_bits<Parameters>(arguments[I])...);
    };
    if constexpr (std::is_void_v<Result>) {
      call(std::index_sequence_for<Parameters...>{});
      return 0;
    } else {
      return to_bits(call(std::index_sequence_for<Parameters...>{}));
    }
  }
};

}  // namespace cudnnshim
