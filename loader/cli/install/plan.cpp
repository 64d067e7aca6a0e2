#include "loader/cli/install/plan.h"

#include <algorithm>
#include <map>

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/cli/target/imports.h"
#include "loader/cli/target/own_files.h"
#include "loader/client/today.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/origin.h"

namespace cudnnshim::cli {
namespace {

class Planner {
 public:
  Planner(const Target& target, const Traces& traces) : target_(target), traces_(traces) {}

  void serve(const Client& client) {
    const ImportsSorted imports = sort_imports(client, 9);
    if (!imports.unknown.empty()) {
      throw std::runtime_error(to_text(client.library.file) + " needs " + imports.unknown[0] +
                               ", which this cudnnshim does not have: upgrade cudnnshim");
    }
    // Every front of that name, because packages open theirs by its full path.
    for (const os::Path& front : target_.fronts) replace_front(front, client);
    for (const auto& [key, trace] : traces_.files) replace_front(trace.file, client);

    const std::optional<os::Path> given = todays_front(client);
    const os::Path name = to_path(client.cudnn_name);
    // A bundled front may be missing, with only its backup left.
    const bool is_bundled = client.linking == Linking::bundled;
    if (given ? replace_front(*given, client)
              : is_bundled && replace_front(client.library.file.parent_path() / name, client)) {
      return;
    }
    if (is_bundled || name.has_parent_path()) throw std::runtime_error(out_of_reach(client));
    if (target_.kind == Target::Kind::python) return add_to_python(client);
    add_shim(own_folder_of(client) / name, client.level);
  }

  std::vector<WantedFile> take() {
    std::vector<WantedFile> files;
    for (auto* group : {&libraries_, &start_up_files_}) {
      for (auto& [key, wanted] : *group) files.push_back(std::move(wanted));
    }
    return files;
  }

 private:
  [[nodiscard]] bool is_writable_place(const os::Path& folder) const {
    return is_there(folder) && is_inside(canonical(folder), target_.path);
  }

  // Returns whether that is a front of the client's, in the target.
  bool replace_front(const os::Path& front, const Client& client) {
    const os::Path name = front.filename();
    if (lower_case(to_text(name)) != lower_case(to_text(to_path(client.cudnn_name).filename())) ||
        !is_writable_place(front.parent_path())) {
      return false;
    }
    const os::Path file = canonical(front.parent_path()) / name;
    if (!has_entry(file) && judge_backup(traces_, file) != Backup::needed) return false;
    add_shim(file, client.level);
    return true;
  }

  void add_shim(const os::Path& file, int level) {
    const os::Path shim = shim_file(level);
    const auto add = [&](const os::Path& copy, const os::Path& source, int its_level) {
      const auto [entry, is_new] = libraries_.try_emplace(path_key(copy));
      if (is_new) entry->second = {copy, its_level, contents_of(source)};
    };
    add(file, shim, level);
    const os::Path zlib = file.parent_path() / zlib_name;
    if (os::is_windows && (!has_entry(zlib) || is_ours(traces_.of(zlib)))) {
      add(zlib, shim.parent_path() / zlib_name, 0);
    }
  }

  void add_to_python(const Client& client) {
    const auto& folders = target_.python.package_folders;
    const auto packages =
        std::find_if(folders.rbegin(), folders.rend(),
                     [&](const os::Path& folder) { return is_writable_place(folder); });
    if (packages == folders.rend()) throw std::runtime_error(out_of_reach(client));
    const os::Path folder = canonical(*packages);
    add_shim(folder / loader::front_name(client.level), client.level);
    const os::Path file = folder / start_up_name(client.level);
    start_up_files_[path_key(file)] = {file, 0, start_up_line(client.level)};
  }

  [[nodiscard]] os::Path own_folder_of(const Client& client) const {
    for (const os::Place& place : client.path) {
      if (loader::is_shipped(place.origin) && is_writable_place(place.path))
        return canonical(place.path);
    }
    throw std::runtime_error(out_of_reach(client));
  }

  [[nodiscard]] std::string out_of_reach(const Client& client) const {
    return to_text(client.library.file) + " does not look for " + client.cudnn_name + " in " +
           to_text(target_.path) + ": start it with `cudnnshim run` instead";
  }

  const Target& target_;
  const Traces& traces_;
  std::map<std::string, WantedFile> libraries_;
  std::map<std::string, WantedFile> start_up_files_;
};

}  // namespace

std::vector<WantedFile> plan_install(const Target& target, const Traces& traces) {
  Planner planner(target, traces);
  for (const Client& client : target.clients) {
    if (client.level != 0 && client.linking != Linking::to_shim) planner.serve(client);
  }
  std::vector<WantedFile> files = planner.take();
  if (!files.empty()) return files;
  throw std::runtime_error("nothing in " + to_text(target.path) + " loads cuDNN as a library");
}

}  // namespace cudnnshim::cli
