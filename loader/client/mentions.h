// What a file's strings say of the libraries that it opens when it runs.
#pragma once

#include <set>
#include <string>

#include "loader/formats/library_file.h"

namespace cudnnshim::loader {

struct Mentions {
  std::set<std::string> libraries;  // cuDNN's front and the toolkit's, by name or by full path.
  bool composes_name = false;       // It has pieces of cuDNN's name or path.
  bool names_function = false;      // One of cuDNN's, as for dlsym.
  bool has_cudnn_inside = false;
};

// It takes as long as reading the file's constants.
// Those of the names that it has as strings.
std::vector<std::string> mentioned_by(LibraryFile& library, const std::vector<std::string>& names);

Mentions mentions_in(LibraryFile& library);

}  // namespace cudnnshim::loader
