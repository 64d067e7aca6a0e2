#include "loader/cli/target/watched.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "loader/cli/target/environment.h"
#include "loader/cli/target/own_files.h"
#include "loader/cli/target/scan.h"
#include "loader/cli/target/sighting.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/os/watch.h"

namespace cudnnshim::cli {
namespace {

// The same frameworks and binaries, and only this process's clients.
void add_process(const os::WatchedProcess& process, Target& target) {
  std::vector<Client> earlier = std::exchange(target.clients, {});
  Scanner scanner(target, Reading::thorough);
  std::set<os::Path> files{process.program};
  const os::Path windows = os::systems_program("curl").parent_path();
  std::set<os::Path> package_folders;
  for (const os::Path& file : process.loaded) {
    // Not where a link to the file leads: a package manager's store has no packages beside it.
    std::error_code error;
    const os::Path real =
        weakly_canonical(file.parent_path(), error) / loader::with_major(file).filename();
    if (!is_same(real.parent_path(), windows) && !is_ours(real)) files.insert(real);
    package_folders.insert(loader::package_folder_of(real));
  }
  package_folders.erase(os::Path());
  for (const os::Path& packages : package_folders) {
    scanner.add_frameworks(packages);
    if (std::ranges::count(target.python.package_folders, packages) == 0) {
      target.python.package_folders.push_back(packages);
    }
  }
  for (const os::Path& file : files) scanner.add_file(file);
  scanner.finish();
  for (const WatchedRequest& request : process.requests) add_request(process, request, target);
  // As one that was unpacked from a jar.
  for (const WatchedRequest& link : process.links) {
    const bool was_asked =
        std::ranges::count(process.requests, link.name, &WatchedRequest::name) != 0;
    if (!was_asked && !is_there(link.asker)) add_request(process, link, target);
  }
  add_clashes(process, target);

  // As an application in one file does, which unpacks itself at each start.
  for (const os::Path& file : target.clients.empty() ? process.loaded : std::vector<os::Path>{}) {
    if (loader::level_of_front(file) != 0 && !is_there(file))
      target.unread.push_back({file, "the command deleted it, and what had loaded it"});
  }
  if (!target.clients.empty()) {
    const loader::Process seen = process_seen(process);
    for (Client& client : target.clients) {
      earlier.push_back(std::move(client));
      target.watched.push_back(seen);
    }
  }
  target.clients = std::move(earlier);
}

// So that a package can be recommended for it.
void find_environment(Target& target, const std::string& command) {
  // A script that asks for a library itself may have loaded no package.
  const os::Path started = to_path(command).has_parent_path()
                               ? from_start(to_path(command))
                               : program_on_path(to_path(command)).value_or("");
  std::vector<os::Path> inside = target.python.package_folders;
  if (loader::is_python(started)) inside.push_back(started);
  for (os::Path prefix : inside) {
    for (int up = 0; up < 3 && !is_environment(prefix); ++up) prefix = prefix.parent_path();
    if (!is_environment(prefix)) continue;
    const Target environment = python_target(prefix, {});
    target.python = environment.python;
    target.interpreter = environment.interpreter;
    return;
  }
}

}  // namespace

Target watch_command(const std::vector<std::string>& command, bool spares_output) {
  os::Watched watched;
  try {
    watched = os::watch(command, shim_root(), spares_output);
  } catch (const std::system_error& error) {
    throw UsageError("cannot run " + command.front() + ": " + error.code().message());
  }
  Target target;
  target.kind = Target::Kind::command;
  target.command = command;
  target.ending = watched.finished.ending;
  // A build or a pool of workers starts the same thing many times.
  std::set<std::string> seen;
  for (const os::WatchedProcess& process : watched.processes) {
    std::string key = to_text(process.program);
    for (const os::Path& file : process.loaded) key += to_text(file);
    for (const WatchedRequest& request : process.requests) key += request.name;
    if (!is_ours(process.program) && seen.insert(key).second) add_process(process, target);
  }
  std::erase_if(target.frameworks, [&](const loader::Framework& framework) {
    return std::ranges::none_of(target.clients,
                                [&](auto& each) { return framework.owns(each.library.file); });
  });
  find_environment(target, command.front());
  return target;
}

}  // namespace cudnnshim::cli
