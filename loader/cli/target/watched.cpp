#include "loader/cli/target/watched.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "loader/cli/target/environment.h"
#include "loader/cli/target/own_files.h"
#include "loader/cli/target/scan.h"
#include "loader/client/caller.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/os/watch.h"
#include "loader/places/system_path.h"

namespace cudnnshim::cli {
namespace {

using WatchedRequest = os::WatchedProcess::Request;

bool is_front_name(const std::string& name) {
  const std::string stem = loader::LibraryName(to_path(name)).stem;
  return stem == "cudnn" || stem.starts_with("cudnn-");
}

bool has_loaded(const os::WatchedProcess& process, const loader::CudaLibrary* library) {
  return std::ranges::any_of(process.loaded, [&](const os::Path& file) {
    return loader::cuda_library(to_text(file.filename())) == library;
  });
}

loader::Start start_seen(const os::WatchedProcess& process) {
  loader::Start start;
  start.program = process.program;
  start.path = loader::path_of_any_program({});
  if (process.library_path) {
    std::erase_if(start.path, [](const os::Place& place) {
      return place.origin == os::Origin::library_path || place.origin == os::Origin::working_folder;
    });
    for (auto folder = process.library_path->rbegin(); folder != process.library_path->rend();
         ++folder) {
      start.path.insert(start.path.begin(), {*folder, os::Origin::library_path});
    }
  }
  for (const WatchedRequest& request : process.requests) start.answers[request.name] = request.file;
  // What was loaded answers to its name, by whatever way it came. The first is the one that does.
  for (auto file = process.loaded.rbegin(); file != process.loaded.rend(); ++file) {
    const auto library = os::is_windows ? nullptr : loader::LibraryFile::try_open(*file);
    const bool has_name = library && !(*library)->name.empty();
    start.answers[loader::name_key(has_name ? (*library)->name : to_text(file->filename()))] =
        *file;
  }
  return start;
}

void add_request(const os::WatchedProcess& process, const WatchedRequest& request, Target& target) {
  // What cuDNN and the toolkit ask for follows from the client that has loaded them.
  if (loader::is_nvidias(to_text(request.asker.filename()))) return;
  const loader::CudaLibrary* companion = loader::cuda_library(request.name);
  // Programs try one CUDA's names after another's.
  if (companion != nullptr ? request.file.empty() && has_loaded(process, companion)
                           : !is_front_name(request.name)) {
    return;
  }
  const os::Path& asker = loader::is_go_between(request.asker) ? process.program : request.asker;
  auto client = std::ranges::find_if(target.clients, [&](const Client& each) {
    return is_same(each.library.file, asker) || each.library.file == asker;
  });
  if (client == target.clients.end()) {
    client = target.clients.emplace(client);
    client->library.file = asker;
  }
  if (std::ranges::count(client->library.needed, request.name) == 0)
    client->add_opened(request.name);
}

// The same frameworks and binaries, and only this process's clients.
void add_process(const os::WatchedProcess& process, Target& target) {
  std::vector<Client> earlier = std::exchange(target.clients, {});
  Scanner scanner(target, Reading::thorough);
  std::set<os::Path> files{process.program};
  std::set<os::Path> package_folders;
  for (const os::Path& file : process.loaded) {
    // Not where a link to the file leads: a package manager's store has no packages beside it.
    std::error_code error;
    const os::Path real = weakly_canonical(file.parent_path(), error) / file.filename();
    if (!loader::is_of_windows(scanner.path(), real)) files.insert(real);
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

  if (!target.clients.empty()) {
    const loader::Start start = start_seen(process);
    for (Client& client : target.clients) {
      if (client.path.empty()) client.path = start.path;
      earlier.push_back(std::move(client));
      target.watched.push_back(start);
    }
  }
  target.clients = std::move(earlier);
}

// So that a package can be recommended for it.
void find_environment(Target& target) {
  for (const os::Path& packages : target.python.package_folders) {
    const os::Path above = packages.parent_path().parent_path();
    const os::Path prefix = os::is_windows ? above : above.parent_path();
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
  target.ending = watched.ending;
  // A build or a pool of workers starts the same thing many times.
  std::set<std::string> seen;
  for (const os::WatchedProcess& process : watched.processes) {
    std::string key = to_text(process.program);
    for (const os::Path& file : process.loaded) key += to_text(file);
    for (const WatchedRequest& request : process.requests) key += request.name;
    if (seen.insert(key).second) add_process(process, target);
  }
  std::erase_if(target.frameworks, [&](const loader::Framework& framework) {
    return std::ranges::none_of(target.clients,
                                [&](auto& each) { return framework.owns(each.library.file); });
  });
  find_environment(target);
  return target;
}

}  // namespace cudnnshim::cli
