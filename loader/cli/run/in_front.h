// The variables that put the shim in front, for each system's kind of loader.
#pragma once

#include <set>

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct Levels {
  enum class Source { named, seen, guessed };

  std::set<int> numbers;
  Source source;
  std::set<int> served{};          // Also those that a process may turn out to ask for.
  bool has_stepped_aside = false;  // The user knows of a bypass already.
};

void put_in_front_by_preload(const Levels& levels);
void put_in_front_by_dll_path(const Levels& levels);
// Reaches the clients that would not look on PATH, or warns of them.
void handle_own_fronts(const Levels& levels, const Target& target);

// Each process is given what it lacks when it asks for it.
void serve_by_auditor(const std::set<int>& served);
// Where there is no auditor: the folders of what the target's files will lack.
void serve_by_search_path(const Target& target, const std::set<int>& served);

void put_first(const char* variable, const os::Path& entry);
void put_last(const char* variable, const os::Path& entry);

}  // namespace cudnnshim::cli
