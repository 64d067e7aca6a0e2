#include <unistd.h>

#include <vector>

#include "shim/base/lazy.h"
#include "shim/guard/runtime_exits.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): <cassert> declares it only for debug builds.
extern "C" [[noreturn]] void __assert_fail(const char*, const char*, unsigned,
                                           const char*) noexcept;

namespace cudnnshim::guard {
namespace {

[[noreturn]] void on_assertion(const char* text, const char* file, unsigned line,
                               const char* where) {
  contain({"a failed assertion ({1})", __builtin_return_address(0), 0, text});
  __assert_fail(text, file, line, where);
}

}  // namespace

std::span<const os::Import> fatal_imports() {
  using Imports = std::vector<os::Import>;
  static constinit Lazy<Imports> imports;
  return imports.get([] {
    return std::make_unique<Imports>(Imports{
        {"abort", &on_abort},
        {"__assert_fail", &on_assertion},
        {"exit", &on_exit<std::exit>},
        {"_exit", &on_exit<_exit>},
    });
  });
}

}  // namespace cudnnshim::guard
