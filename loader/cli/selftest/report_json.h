// What the JSON reports of the selftest and of a replay share.
#pragma once

#include <nlohmann/json.hpp>

#include "loader/cli/selftest/report.h"

namespace cudnnshim::selftest {

using Json = nlohmann::ordered_json;

// The keys up to `gpu`.
Json json_heading(Result result, const std::optional<Gpu>& gpu);
std::string printed(const Json& json);

}  // namespace cudnnshim::selftest
