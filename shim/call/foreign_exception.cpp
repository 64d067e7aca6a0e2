#include "shim/call/foreign_exception.h"

#include <exception>

#include "loader/os/libraries.h"

#ifdef __GLIBCXX__
#include <cxxabi.h>
#endif

namespace cudnnshim {

bool is_foreign_exception() noexcept { return std::uncaught_exceptions() < 0; }

bool settle_foreign_exception() noexcept {
#ifdef __GLIBCXX__
  // The per-thread record of the Itanium C++ ABI.
  struct Globals {
    void* caught;
    int uncaught;
  };
  if (!is_foreign_exception()) return false;
  ++reinterpret_cast<Globals*>(abi::__cxa_get_globals())->uncaught;

  const os::Code of_host = os::host_runtime_symbol("__cxa_get_globals");
  if (of_host == nullptr) return true;
  Globals* host = reinterpret_cast<Globals* (*)()>(of_host)();
  if (host->uncaught > 0) --host->uncaught;
  return true;
#else
  return false;
#endif
}

}  // namespace cudnnshim
