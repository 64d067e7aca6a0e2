// Replacements for the C runtime's ways of ending the process.
#pragma once

#include <cstdlib>

#include "shim/guard/guard.h"

namespace cudnnshim::guard {

// On Linux the signal handler would catch this too, but a host's handler may come before it.
[[noreturn]] inline void on_abort() {
  contain({"a call of abort", __builtin_return_address(0)});
  std::abort();
}

template <auto& end>
void on_exit(int code) {
  contain({"a call of exit({0})", __builtin_return_address(0), static_cast<unsigned>(code)});
  end(code);
}

}  // namespace cudnnshim::guard
