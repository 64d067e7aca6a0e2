#include <windows.h>

#include <vector>

#include "shim/base/lazy.h"
#include "shim/guard/runtime_exits.h"

namespace cudnnshim::guard {
namespace {

// NVIDIA links the C runtime into each DLL. Its abort() ends the process with a fast fail, the exit
// code 0xC0000409, which no handler sees. But just before, it asks whether the system has those.
BOOL WINAPI on_feature_query(DWORD feature) {
  if (feature == PF_FASTFAIL_AVAILABLE) {
    contain({"a call of abort, or another fast fail (0xC0000409)", __builtin_return_address(0)});
  }
  return IsProcessorFeaturePresent(feature);
}

void WINAPI on_exit_process(UINT code) {
  contain({"a call of exit({0})", __builtin_return_address(0), code});
  ExitProcess(code);
}

BOOL WINAPI on_terminate(HANDLE process, UINT code) {
  if (process == GetCurrentProcess()) {
    contain({"a call of exit({0})", __builtin_return_address(0), code});
  }
  return TerminateProcess(process, code);
}

}  // namespace

std::span<const os::Import> fatal_imports() {
  using Imports = std::vector<os::Import>;
  static constinit Lazy<Imports> imports;
  return imports.get([] {
    return std::make_unique<Imports>(Imports{
        {"abort", &on_abort},
        {"exit", &on_exit<std::exit>},
        {"IsProcessorFeaturePresent", &on_feature_query},
        {"ExitProcess", &on_exit_process},
        {"TerminateProcess", &on_terminate},
    });
  });
}

}  // namespace cudnnshim::guard
