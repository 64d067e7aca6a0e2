// An action's text: the command that carries it out, for sh or for cmd.
#pragma once

#include "loader/cli/doctor/actions.h"
#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

// One line, in which && joins the steps.
std::string command_for(const Plan& plan, const Target& target);

}  // namespace cudnnshim::cli
