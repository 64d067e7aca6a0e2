// The variables that put the shim in front, for each system's kind of loader.
#pragma once

#include <set>

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct Levels {
  enum class Source { named, seen, guessed };

  std::set<int> numbers;
  Source source;
  bool has_stepped_aside = false;  // The user knows of a bypass already.
};

void put_in_front_by_preload(const Levels& levels);
void put_in_front_by_dll_path(const Levels& levels, const Target& target);

void put_first(const char* variable, const os::Path& entry);

}  // namespace cudnnshim::cli
