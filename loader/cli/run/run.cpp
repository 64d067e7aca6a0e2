#include "loader/cli/run/run.h"

#include <array>
#include <deque>
#include <iostream>

#include "loader/cli/run/in_front.h"
#include "loader/cli/run/launched.h"
#include "loader/cli/target/interpreter.h"
#include "loader/cli/target/named_cudnn.h"
#include "loader/cli/target/own_files.h"
#include "loader/find/own.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/libraries.h"
#include "loader/os/listing.h"
#include "loader/os/text.h"
#include "registry/levels.h"

namespace cudnnshim::cli {
namespace {

Target target_of(std::span<const std::string> command) {
  try {
    const auto program = os::program_for(to_path(command[0]));
    os::Path file = program ? *program : resolve(command[0]);
    if (is_python_launcher(file)) file = python_behind(file, command.subspan(1));
    return os::is_plain_file(file) ? read_target(file) : Target{};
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
      targets.push_back(target_of(std::array{to_text(file)}));
  }
  return targets;
}

void set_list(const char* variable, const std::string& first, const std::string& second) {
  os::set_variable(variable,
                   first + (first.empty() || second.empty() ? "" : os::list_separator) + second);
}

// A program that uses a function which we lack works alone, and would not start behind the shim.
void step_aside(int level, const loader::NewerFunction& newer, std::set<int>& left_out) {
  if (!left_out.insert(level).second) return;
  std::cerr << "[cudnnshim] warning: " << newer.text() << ", so what was built for cuDNN " << level
            << " runs without cudnnshim. Upgrade cudnnshim";
  if (newer.use != loader::NewerFunction::Use::certain)
    std::cerr << ", or give --level " << level << " if that is not used";
  std::cerr << ".\n";
}

// Once a process has the shim, all its clients have, and not every client of a Python can be seen.
void step_aside_for_unseen(const Target& target, std::set<int>& left_out) {
  const os::LoadedLibrary tool = os::loaded_libraries().front();
  os::Places places = loader::Host(tool, os::search_path(tool.file), target.python).places();
  for (const os::Path& front : target.fronts) places.push_back({front, {}});
  const loader::NewerFunction newer = loader::newer_function_in(places);
  if (newer.use != loader::NewerFunction::Use::none) step_aside(levels.back(), newer, left_out);
}

// For a client that cannot be seen, and may do without cuDNN.
bool would_help(int level, const Target& target, const Policy& policy) {
  const os::Places path = loader::path_of_any_program();
  loader::Lookup request = look_up(loader::front_name(level), path, loader::WithoutShim());
  request.path = std::make_shared<os::Places>(path);
  return loader::Supplier{policy, shim_root(), target.python}
      .supply_cudnn(request, level, {})
      .gives();
}

// From the files of the command, and of the programs that it names.
void serve_from_files(const Target& own, const RunOptions& options, std::set<int> left_out) {
  const Policy policy{Policy::Purpose::run, {}, options.level != 0};
  const std::vector<Target> targets = targets_behind(own, options.command);
  const loader::Gpus gpus = loader::query_gpus();
  const bool is_seen = std::ranges::any_of(own.clients, &Client::level);
  Levels wanted{{},
                options.level != 0 ? Levels::Source::named
                : is_seen          ? Levels::Source::seen
                                   : Levels::Source::guessed};
  std::deque<ClientSupplies> clients;
  for (const Target& target : targets) {
    const SupplyPlanner planner(target, gpus, policy, paths_in_variable("CUDNNSHIM_PATH"));
    for (size_t i = 0; i < target.clients.size(); ++i) {
      const ClientSupplies& client = clients.emplace_back(planner.plan(i));
      if (client.cudnn.is_shim_too_old) step_aside(client.today.level, client.newer, left_out);
      if (client.cudnn.gives()) wanted.numbers.insert(client.today.level);
    }
  }
  if (wanted.source == Levels::Source::guessed) step_aside_for_unseen(own, left_out);
  for (const int level : levels) {
    if (wanted.source == Levels::Source::guessed && would_help(level, own, policy))
      wanted.numbers.insert(level);
  }
  if (options.level != 0) wanted.numbers = {options.level};
  for (const int level : left_out) wanted.numbers.erase(level);
  if (!is_seen && !wanted.numbers.empty() && loader::is_in_packaged_app(own.python.home / ""))
    warn_of_packaged_python("cuDNN");
  for (const ClientSupplies& client : clients) {
    if (!client.cudnn.gives() || wanted.numbers.contains(client.today.level))
      serve_by_search_path(client);
  }
  if (os::has_rpaths) return put_in_front_without_auditor(wanted, targets);
  for (const int level : wanted.numbers)
    put_first(os::search_variable, shim_file(level).parent_path());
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
  const Target target = target_of(options.command);
  if (!options.cudnn.empty()) use_cudnns(cudnns_named(options.cudnn, target.python));
  for (const Client& client : target.clients) {
    if (client.linking != Linking::statically) continue;
    std::cerr << "[cudnnshim] warning: " << to_text(client.library.file)
              << " has cuDNN linked in statically, so cudnnshim cannot replace it\n";
  }
  std::set<int> left_out;
  if (target.kind == Target::Kind::python && options.level == 0)
    step_aside_for_unseen(target, left_out);
  if (os::has_cheap_auditors()) {
    std::set<int> served =
        options.level != 0 ? std::set{options.level} : std::set<int>(levels.begin(), levels.end());
    for (const int level : left_out) served.erase(level);
    serve_by_auditor(served);
  } else {
    serve_from_files(target, options, left_out);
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
