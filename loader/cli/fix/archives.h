// NVIDIA's own archives, for where no wheel can be had. curl fetches them, and tar unpacks them.
#pragma once

#include <stdexcept>

#include "loader/cli/target/installers.h"

namespace cudnnshim::cli {

// No source has it, or none can be asked. Any other failure may pass.
struct NotOffered : std::runtime_error {
  explicit NotOffered(const std::string& why, bool has_answered = true)
      : std::runtime_error(why), has_answered(has_answered) {}

  bool has_answered;
};

// Leaves its libraries and licence in `into`, a new folder below `scratch`, as the wheel has them.
// Throws with the reason.
void fetch_archive(const Package& package, const os::Path& scratch, const os::Path& into);

// Whether an earlier command has downloaded one there, which is then not downloaded again.
bool has_archive(const os::Path& scratch);

// The files of an archive that are kept, by their names.
bool is_licence(const std::string& name);
inline bool is_shared_library(const std::string& name) {
  return os::has_binary_name(name) && !name.ends_with(".exe");
}

std::string megabytes(uintmax_t bytes);

}  // namespace cudnnshim::cli
