#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace cudnnshim::cli {

using Json = nlohmann::ordered_json;

// The doctor's report, for a person.
std::string report_text(const Json& report, bool has_colour);

}  // namespace cudnnshim::cli
