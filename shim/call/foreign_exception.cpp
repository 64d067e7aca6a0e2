#include "shim/foreign_exception.h"

#include <exception>

#include "loader/os.h"

#ifdef __GLIBCXX__
#include <cxxabi.h>
#endif

namespace cudnnshim {

bool settle_foreign_exception() noexcept {
#ifdef __GLIBCXX__
  // The per-thread record of the Itanium C++ ABI.
  struct Globals {
    void* caught;
    int uncaught;
  };
  if (std::uncaught_exceptions() >= 0) return false;
  ++reinterpret_cast<Globals*>(abi::__cxa_get_globals())->uncaught;

  const os::Module runtime = os::loaded(os::is_windows ? "libstdc++-6.dll" : "libstdc++.so.6");
  if (runtime.handle == nullptr) return true;
  Globals* host = reinterpret_cast<Globals* (*)()>(os::symbol(runtime, "__cxa_get_globals"))();
  if (host->uncaught > 0) --host->uncaught;
  return true;
#else
  return false;
#endif
}

}  // namespace cudnnshim
