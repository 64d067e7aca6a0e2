#include "loader/cli/run.h"

#include <iostream>

#include "loader/cli/process.h"
#include "loader/text.h"

namespace cudnnshim::cli {
namespace {

Target target_of(const std::string& command) {
  try {
    // A bare name is looked for on PATH, whatever the working folder holds.
    const os::Path name = to_path(command);
    const auto program = name.has_parent_path() ? std::nullopt : program_on_path(name);
    const os::Path file = program ? *program : resolve(command);
    return is_directory(file) ? Target{} : read_target(file);
  } catch (const std::exception&) {
    return {};  // A shell script, say. If it cannot be started, the system says why.
  }
}

}  // namespace

void put_first(const char* variable, const os::Path& entry) {
  const std::string rest = os::environment(variable).value_or("");
  set_variable(variable, to_text(entry) + (rest.empty() ? "" : os::is_windows ? ";" : ":") + rest);
}

int run(const RunOptions& options) {
  if (!options.trace.empty()) set_variable("CUDNNSHIM_TRACE", options.trace);
  if (!options.cudnn.empty()) set_variable("CUDNNSHIM_PATH", to_text(resolve(options.cudnn)));
  const Target target = target_of(options.command.front());
  for (const Client& client : target.clients) {
    if (client.linking != Linking::statically) continue;
    std::cerr << "[cudnnshim] warning: " << to_text(client.library.file)
              << " has cuDNN linked in statically, where the shim cannot reach it\n";
  }
  const std::set<int> levels = options.level != 0 ? std::set{options.level} : target.levels();
  return start_behind_shim(target, levels, options.command);
}

}  // namespace cudnnshim::cli
