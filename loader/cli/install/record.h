// What `cudnnshim install` has placed. A target has a record of all its files, and beside each file
// lies a receipt: a record of that one alone. docs/install.md gives the format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::cli {

struct Placed {
  os::Path file;
  std::string fingerprint;      // Of what was put there.
  int level = 0;                // Of a drop-in.
  bool replaces = false;        // The file that was there has been set aside.
  bool is_packaged = false;     // pip or conda had put that file there.
  bool has_own_folder = false;  // Which an install has made.
  bool is_edit = false;         // Of the file that has been set aside.
  bool was_watched = false;     // A run has shown the need for it, which no file may show.
};

struct Record {
  bool is_complete = false;
  std::vector<Placed> files;
};

// Nothing if it is missing or damaged. Throws, with what to do, if it must not be replaced.
std::optional<Record> read_record(const os::Path& file);

// As it is written to `file`.
std::string record_text(const os::Path& file, const Record& record);

}  // namespace cudnnshim::cli
