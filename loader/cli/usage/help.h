// --help, from the parser's definition of the options.
#pragma once

#include <CLI/CLI.hpp>

namespace cudnnshim::cli {

// `name` is as it is typed, such as "cudnnshim store add".
std::string help_text(const CLI::App& command, const std::string& name);

// Without those that the tool only runs for itself.
std::vector<const CLI::App*> shown_subcommands(const CLI::App& command);

// Such as "-y" and "--yes". An argument has none.
std::vector<std::string> names_of_option(const CLI::Option& option);

// Those that its check admits, if that is a list.
std::vector<std::string> values_of_option(const CLI::Option& option);

}  // namespace cudnnshim::cli
