// The body of every function of a fake backend.
#pragma once

#include <array>
#include <type_traits>

#include "registry/api.h"
#include "tests/stand_ins/control.h"
#include "tests/stand_ins/export.h"

FAKE_EXPORT cudnnshim::fake::Control* fakeControl() {  // NOLINT(misc-definitions-in-headers)
  static cudnnshim::fake::Control control;
  return &control;
}

namespace cudnnshim::fake {

template <class Function, class... Parameters>
auto receive(Parameters... arguments) {
  using Result = std::invoke_result_t<typename Function::Type, Parameters...>;
  const Control& control = *fakeControl();
  const std::array<uint64_t, sizeof...(Parameters)> bits{to_bits(arguments)...};
  const char* name = Function::info.name;
  int status = 0;
  if constexpr (std::is_same_v<Function, fn::cudnnGetVersion>) {
    return size_t{FAKE_VERSION};
  } else if constexpr (std::is_same_v<Result, size_t>) {
    return size_t{0};  // The other versions, which the shim asks for as it loads.
  } else if (control.intercept != nullptr &&
             control.intercept(name, bits.data(), bits.size(), &status)) {
    if constexpr (!std::is_void_v<Result>) return from_bits<Result>(static_cast<uint64_t>(status));
  } else if (control.real != nullptr) {
    return reinterpret_cast<typename Function::Type*>(control.real(name))(arguments...);
  } else {
    return Result();
  }
}

}  // namespace cudnnshim::fake
