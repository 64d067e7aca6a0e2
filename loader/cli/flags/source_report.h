// What the doctor says of a folder of source code.
#pragma once

#include <nlohmann/json.hpp>

#include "loader/cli/target/source/source.h"

namespace cudnnshim::cli {

// The rest of a sentence that starts with the folder.
std::string source_verdict(const SourceNeeds& source);
std::vector<std::string> source_lines(const SourceNeeds& source, bool is_verbose);
nlohmann::ordered_json source_json(const SourceNeeds& source);

}  // namespace cudnnshim::cli
