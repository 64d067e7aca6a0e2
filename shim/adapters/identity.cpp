// Versions and error strings, which are the level's own and answer even with no backend.
#include "shim/adapters/adapter.h"

namespace cudnnshim::adapters {
namespace {

bool runs_on_own_major() { return backend() != nullptr && backend_major() == level(); }

}  // namespace

size_t get_version() { return reported_version().encode(); }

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
  // A backend of this major may be newer than the registry.
  if (runs_on_own_major()) return real::cudnnGetErrorString(status);
  const char* name = enum_info(status).name(status, level());
  return name != nullptr ? name : "CUDNN_UNKNOWN_STATUS";
}

void get_last_error_string(char* message, size_t max_size) {
  if (runs_on_own_major()) return real::cudnnGetLastErrorString(message, max_size);
  if (message == nullptr || max_size == 0) return;
  message[backend_problem().copy(message, max_size - 1)] = '\0';
}

}  // namespace cudnnshim::adapters
