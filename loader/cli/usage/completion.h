// Tab completion. The scripts in share/ know no option: they ask the tool for each word.
#pragma once

#include <CLI/CLI.hpp>

namespace cudnnshim::cli {

// The scripts run it with the words so far. The last, which is being typed, has a colon in front,
// since Windows PowerShell drops an empty argument.
inline constexpr std::string_view completing_command = "__complete";

// A line for each word that can follow, with a tab and its meaning. With none, a file is meant.
std::string completions_for(const CLI::App& tool, std::vector<std::string> words);

std::vector<std::string> shells_with_completion();
std::string completion_script(const std::string& shell);

}  // namespace cudnnshim::cli
