// The source files of a folder that have to do with cuDNN.
#pragma once

#include <deque>
#include <string>

#include "loader/cli/target/source/outline.h"
#include "loader/os/os.h"

namespace cudnnshim::cli::source {

struct File {
  os::Path path;  // From the folder.
  std::string text;
  std::vector<Step> steps{};  // They point into the text, so a file stays where it is.
};

// Less any copy of cuDNN's own headers, which declare names and use none.
std::deque<File> files_in(const os::Path& folder);

}  // namespace cudnnshim::cli::source
