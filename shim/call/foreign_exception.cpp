#include "shim/call/foreign_exception.h"

#include <cxxabi.h>

#include <exception>

#include "loader/os/libraries.h"

#ifdef _LIBCPP_VERSION
// NOLINTNEXTLINE(bugprone-reserved-identifier): libc++abi has it, and does not declare it.
namespace __cxxabiv1 {
extern "C" void* __cxa_get_globals();  // NOLINT(bugprone-reserved-identifier)
}  // namespace __cxxabiv1
#endif

namespace cudnnshim {
namespace {

// The per-thread record of the Itanium C++ ABI.
struct Globals {
  void* caught;
  int uncaught;
};

bool is_of_another_copy() noexcept { return std::uncaught_exceptions() < 0; }

}  // namespace

// libc++ and libstdc++ can neither count nor hold each other's exceptions.
bool is_foreign_exception() noexcept { return is_of_another_copy() || !std::current_exception(); }

bool settle_foreign_exception() noexcept {
  if (!is_of_another_copy()) return is_foreign_exception();
  ++reinterpret_cast<Globals*>(abi::__cxa_get_globals())->uncaught;

  const os::Code of_host = os::host_runtime_symbol("__cxa_get_globals");
  if (of_host == nullptr) return true;
  Globals* host = reinterpret_cast<Globals* (*)()>(of_host)();
  if (host->uncaught > 0) --host->uncaught;
  return true;
}

}  // namespace cudnnshim
