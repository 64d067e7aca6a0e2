#include "shim/base/shared_state.h"

#include "loader/formats/names.h"
#include "loader/os/libraries.h"
#include "loader/os/text.h"

namespace cudnnshim {
namespace {

constinit SharedState own_state;
constinit std::atomic<SharedState*> shared{nullptr};

// No copy is ever unloaded once it has been asked, so all of them find the same one first.
SharedState* first_in_process() {
  for (const os::LoadedLibrary& library : os::loaded_libraries()) {
    if (!loader::LibraryName(to_path(library.name)).stem.starts_with("cudnn")) continue;
    const os::Module module = os::loaded(library.file);
    const os::Code share =
        module.handle != nullptr ? os::symbol(module, "cudnnshimShare") : nullptr;
    if (share == nullptr) continue;
    if (void* state = reinterpret_cast<void* (*)(int)>(share)(SharedState::version)) {
      return static_cast<SharedState*>(state);
    }
  }
  return &own_state;
}

}  // namespace

SharedState& shared_state() {
  if (shared.load(std::memory_order_acquire) == nullptr) shared = first_in_process();
  return *shared;
}

SharedState* known_shared_state() noexcept { return shared; }

void* offer_state(int version) { return version == SharedState::version ? &own_state : nullptr; }

}  // namespace cudnnshim
