// Versions and error strings, which are the level's own and answer even with no backend, or
// after a crash.
#include "shim/adapters/support/adapter.h"
#include "shim/guard/crash.h"
#include "shim/guard/ignored_failures.h"
#include "shim/trace/questions.h"

namespace cudnnshim::adapters {
namespace {

bool can_ask_backend() {
  return !guard::has_crashed() && backend() != nullptr && backend_major() == level();
}

}  // namespace

size_t get_version() { return reported_version().encode(); }

size_t get_cudart_version() { return other_versions().cudart; }

size_t get_max_device_version() { return other_versions().max_device; }

Status get_property(libraryPropertyType type, int* value) {
  require(backend() != nullptr, CUDNN_STATUS_NOT_INITIALIZED);
  require_non_null(value);
  require(type >= MAJOR_VERSION && type <= PATCH_LEVEL,
          level() >= 9 ? CUDNN_STATUS_BAD_PARAM : CUDNN_STATUS_INVALID_VALUE);
  const Version version = reported_version();
  *value = type == MAJOR_VERSION   ? version.major
           : type == MINOR_VERSION ? version.minor
                                   : version.patch;
  return CUDNN_STATUS_SUCCESS;
}

const char* get_error_string(Status status) {
  if (status != CUDNN_STATUS_SUCCESS) guard::note_failure_read();
  // A backend of this major may be newer than the registry.
  if (can_ask_backend()) return real::cudnnGetErrorString(status);
  const char* name = enum_info(status).name(status, level());
  return name != nullptr ? name : "CUDNN_UNKNOWN_STATUS";
}

void get_last_error_string(char* message, size_t max_size) {
  guard::note_failure_read();
  if (can_ask_backend()) {
    real::cudnnGetLastErrorString(message, max_size);
    return trace::hand_over_reason(message, max_size);
  }
  if (message == nullptr || max_size == 0) return;
  std::string_view text;
  if (const char* report = guard::crash_message()) {
    text = report;
  } else if (backend() == nullptr) {
    text = backend_account();
  }
  message[text.copy(message, max_size - 1)] = '\0';
}

}  // namespace cudnnshim::adapters
