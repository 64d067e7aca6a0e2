#include "loader/os/listing.h"
#include "loader/os/programs.h"
#include "loader/os/text.h"

namespace cudnnshim::os {

std::optional<Path> program_on_path(const Path& name) {
  for (const Path& folder : split_paths(environment("PATH").value_or(""))) {
    if (is_executable(folder / name)) return absolute(folder / name);
  }
  return std::nullopt;
}

std::optional<Path> program_for(const Path& word) {
  if (!word.has_parent_path()) return program_on_path(word);
  return is_plain_file(word) ? std::optional(absolute(word)) : std::nullopt;
}

Path behind_alias(const Path& file) { return file; }

bool is_batch_file(const Path& /*file*/) { return false; }

}  // namespace cudnnshim::os
