#include "shim/shared_record.h"

#include "loader/names.h"
#include "loader/os.h"
#include "loader/text.h"

namespace cudnnshim {
namespace {

constinit SharedRecord own;
constinit std::atomic<SharedRecord*> shared{nullptr};

// No copy is ever unloaded once it has been asked, so all of them find the same one first.
SharedRecord* first_in_process() {
  for (const os::LoadedLibrary& library : os::loaded_libraries()) {
    if (!loader::LibraryName(to_path(library.name)).stem.starts_with("cudnn")) continue;
    const os::Module module = os::loaded(library.file);
    const os::Code share =
        module.handle != nullptr ? os::symbol(module, "cudnnshimShare") : nullptr;
    if (share == nullptr) continue;
    if (void* record = reinterpret_cast<void* (*)(int)>(share)(SharedRecord::version)) {
      return static_cast<SharedRecord*>(record);
    }
  }
  return &own;
}

}  // namespace

SharedRecord& shared_record() {
  if (shared.load(std::memory_order_acquire) == nullptr) shared = first_in_process();
  return *shared;
}

SharedRecord* known_shared_record() noexcept { return shared; }

void* offer_record(int version) { return version == SharedRecord::version ? &own : nullptr; }

}  // namespace cudnnshim
