// An action's text: the command that carries it out, for the user's shell.
#pragma once

#include "loader/cli/doctor/actions.h"
#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

// One line.
// `fix` is our own command, for a plan that has none by hand.
std::string command_for(const Steps& plan, const Target& target, const char* fix);

// One of our commands, such as "fix", on that target.
std::string own_command(const std::string& words, const Target& target);

}  // namespace cudnnshim::cli
