// The functions of cudnnshim.h.
#include <memory>

#include "loader/os/text.h"
#include "loader/os/thread.h"
#include "shim/base/lazy.h"
#include "shim/base/level.h"
#include "shim/base/shared_state.h"
#include "shim/guard/crash.h"
#include "shim/guard/ignored_failures.h"
#include "shim/session/session.h"
#include "shim/session/usability.h"

#ifdef __ELF__
#pragma GCC visibility push(default)
#endif
extern "C" {
#include "symbols/templates/own_api.h"
// Between copies of the shim only: see shared_state.h.
void* cudnnshimShare(int version);
// For `cudnnshim run` only.
int cudnnshimWasCalled();
}
#ifdef __ELF__
#pragma GCC visibility pop
#endif

namespace cudnnshim {
namespace {

struct Probe {
  std::string path;
  std::string problem;
  cudnnshimBackend result{};
};

std::unique_ptr<Probe> make_probe() {
  const os::OwnWork own_work;
  auto probe = std::make_unique<Probe>();
  cudnnshimBackend& result = probe->result;
  if (const loader::Backend* backend = backend_quietly()) {
    const loader::Installation& installation = backend->installation();
    const Version version = backend->version();
    result = {0, version.major, version.minor, version.patch, installation.gpu_code.cuda_major, {},
              {}};
    probe->path = to_text(installation.front);
    probe->problem = why_unusable(*backend);
  } else {
    probe->problem = backend_account();
  }
  result.usable = probe->problem.empty() ? 1 : 0;
  result.path = probe->path.c_str();
  result.problem = probe->problem.c_str();
  return probe;
}

}  // namespace
}  // namespace cudnnshim

int cudnnshimGetLevel() { return cudnnshim::level(); }

const cudnnshimBackend* cudnnshimProbe() {
  using namespace cudnnshim;
  static constexpr cudnnshimBackend too_early{0, 0, 0, 0, 0, "", "cuDNN is still being loaded"};
  static constexpr cudnnshimBackend failed{0, 0, 0, 0, 0, "", "there is not enough memory"};
  static constinit Lazy<Probe> probe;
  try {
    note_caller(__builtin_return_address(0));
    return is_loading_backend() ? &too_early : &probe.get(make_probe).result;
  } catch (const std::exception&) {
    return &failed;
  }
}

const char* cudnnshimGetCrashReport() {
  try {
    cudnnshim::guard::note_failure_read();
    return cudnnshim::guard::crash_message();
  } catch (const std::exception&) {
    return nullptr;  // Out of memory while looking for the other copies.
  }
}

void* cudnnshimShare(int version) { return cudnnshim::offer_state(version); }

int cudnnshimWasCalled() { return cudnnshim::known_shared_state() != nullptr ? 1 : 0; }
