#include "loader/cli/run/run.h"

#include <iostream>

#include "loader/cli/run/in_front.h"
#include "loader/cli/run/launched.h"
#include "loader/cli/run/step_aside.h"
#include "loader/os/command.h"
#include "loader/os/libraries.h"
#include "loader/os/text.h"
#include "registry/levels.h"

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

// The command's own, or else those of the programs that it may start.
std::vector<Target> targets_behind(const Target& target, const std::vector<std::string>& command) {
  if (!target.clients.empty()) return {target};
  std::vector<Target> targets{target};
  for (const os::Path& file : binaries_named_in(command)) {
    if (file != target.path && file != target.interpreter)
      targets.push_back(target_of(to_text(file)));
  }
  return targets;
}

void set_list(const char* variable, const std::string& first, const std::string& second) {
  const char* separator = first.empty() || second.empty() ? "" : os::is_windows ? ";" : ":";
  os::set_variable(variable, first + separator + second);
}

}  // namespace

void put_first(const char* variable, const os::Path& entry) {
  set_list(variable, to_text(entry), os::environment(variable).value_or(""));
}

void put_last(const char* variable, const os::Path& entry) {
  set_list(variable, os::environment(variable).value_or(""), to_text(entry));
}

int run(const RunOptions& options) {
  if (!options.trace.empty()) os::set_variable("CUDNNSHIM_TRACE", options.trace);
  if (!options.cudnn.empty()) os::set_variable("CUDNNSHIM_PATH", to_text(resolve(options.cudnn)));
  const Target target = target_of(options.command.front());
  for (const Client& client : target.clients) {
    if (client.linking != Linking::statically) continue;
    std::cerr << "[cudnnshim] warning: " << to_text(client.library.file)
              << " has cuDNN linked in statically, where the shim cannot reach it\n";
  }
  Levels wanted{target.levels(), Levels::Source::seen};
  if (options.level != 0) wanted = {{options.level}, Levels::Source::named};
  if (wanted.numbers.empty()) wanted = {{levels.begin(), levels.end()}, Levels::Source::guessed};
  wanted.served = options.level != 0 ? wanted.numbers : std::set<int>(levels.begin(), levels.end());
  step_aside_for_newer_functions(wanted, target, options.command);
  if (os::has_cheap_auditors()) {
    serve_by_auditor(wanted.served);
  } else {
    for (const Target& each : targets_behind(target, options.command)) {
      serve_by_search_path(each, wanted.served);
      if (os::is_windows) handle_own_fronts(wanted, each);
    }
  }
  if (os::is_windows) {
    put_in_front_by_dll_path(wanted);
  } else {
    put_in_front_by_preload(wanted);
  }

  try {
    return os::hand_over(options.command);
  } catch (const std::system_error& error) {
    std::cerr << "cudnnshim: cannot run " << options.command.front() << ": "
              << error.code().message() << '\n';
    return error.code() == std::errc::no_such_file_or_directory ? 127 : 126;
  }
}

}  // namespace cudnnshim::cli
