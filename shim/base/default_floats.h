// The host's floating-point state, set aside.
#pragma once

#include <cfenv>

namespace cudnnshim {

// While one lives, floating-point work traps nothing and rounds as usual. At its end the host's
// modes and flags are as they were.
class DefaultFloats {
 public:
  DefaultFloats(const DefaultFloats&) = delete;
  DefaultFloats& operator=(const DefaultFloats&) = delete;

#ifdef __x86_64__
  // Floats and doubles never reach the x87, whose state takes far longer to save.
  DefaultFloats() { __builtin_ia32_ldmxcsr(all_masked); }
  ~DefaultFloats() { __builtin_ia32_ldmxcsr(hosts_); }

 private:
  static constexpr unsigned all_masked = 0x1F80;
  unsigned hosts_ = __builtin_ia32_stmxcsr();
#else
  DefaultFloats() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloats() { std::fesetenv(&hosts_); }

 private:
  std::fenv_t hosts_{};
#endif
};

}  // namespace cudnnshim
