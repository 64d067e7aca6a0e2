// What `cudnnshim install` has done to a target. docs/command.md gives the file's format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::cli {

struct Placed {
  std::string file;         // Below the target, with forward slashes.
  std::string fingerprint;  // Of what was put there.
  int level = 0;            // Of a drop-in.
  bool replaces = false;    // The file that was there has been set aside.

  friend bool operator==(const Placed&, const Placed&) = default;
};

struct Record {
  bool is_complete = false;
  std::vector<Placed> files;
};

// Throws for a record that is damaged, or of a later format.
std::optional<Record> read_record(const os::Path& target);
void write_record(const os::Path& target, const Record& record);
void remove_record(const os::Path& target);

// Whether the file is still what was put there.
bool is_intact(const os::Path& target, const Placed& placed);

std::string contents_of(const os::Path& file);
std::string fingerprint(const std::string& contents);

// The name under which a file is written, before it takes its own in one step.
os::Path unfinished(os::Path file);
// It never writes into a file that exists, which may be a link into a package cache.
void write_unfinished(const os::Path& file, const std::string& contents);

}  // namespace cudnnshim::cli
