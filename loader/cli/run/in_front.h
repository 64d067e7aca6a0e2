// The third step, for one start: the variables that make the supplies true.
#pragma once

#include <set>
#include <vector>

#include "loader/cli/target/supplies.h"

namespace cudnnshim::cli {

struct Levels {
  enum class Source { named, seen, guessed };

  std::set<int> numbers;
  Source source;
};

// Each process is given the shim, and what it lacks, when it asks for it.
void serve_by_auditor(const std::set<int>& served);

// Where there is no auditor: the folders of what the client lacks, or a warning.
void serve_by_search_path(const ClientSupplies& client);

void warn_of_packaged_python(const std::string& library);

// For a glibc that has no cheap auditors. The first target is the command's own.
void put_in_front_without_auditor(const Levels& levels, const std::vector<Target>& targets);

void put_first(const char* variable, const os::Path& entry);
void put_last(const char* variable, const os::Path& entry);

}  // namespace cudnnshim::cli
