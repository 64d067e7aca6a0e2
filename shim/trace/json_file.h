// Keeps a regular file one JSON array, whichever process wrote to it last, and however that ended.
#pragma once

#include <string>

#include "loader/os/file.h"

namespace cudnnshim::trace {

inline constexpr std::string_view json_ending = "]\n";

// `events` are lines that each start with a comma, and are changed. On failure none is added.
// The caller has the file's lock.
bool add_to_json_file(const os::File::Use& file, std::string& events);

}  // namespace cudnnshim::trace
