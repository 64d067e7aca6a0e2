#include "loader/cli/install/plan.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "loader/cli/target/imports.h"
#include "loader/cli/target/own_files.h"
#include "loader/client/today.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/origin.h"

namespace cudnnshim::cli {
namespace {

class Planner {
 public:
  Planner(const Target& target, const Record& earlier) : target_(target), earlier_(earlier) {}

  void serve(const Client& client) {
    const ImportsSorted imports = sort_imports(client, 9);
    if (!imports.unknown.empty()) {
      throw std::runtime_error(to_text(client.library.file) + " needs " + imports.unknown[0] +
                               ", which this cudnnshim does not have: upgrade cudnnshim");
    }
    // Every front of that name, because packages open theirs by its full path.
    for (const os::Path& front : target_.fronts) {
      const bool is_its = lower_case(to_text(front.filename())) == lower_case(client.cudnn_name);
      if (is_its && is_writable_place(front.parent_path()) && has_original(front))
        add_shim(front, client);
    }
    const std::optional<os::Path> given = todays_front(client);
    if (given && is_writable_place(given->parent_path()) && libraries_.contains(key(*given)))
      return;
    if (client.linking == Linking::bundled) throw std::runtime_error(out_of_reach(client));
    if (target_.kind == Target::Kind::python) return add_to_python(client);
    add_shim(own_folder_of(client) / client.cudnn_name, client);
  }

  std::vector<Step> take() {
    std::vector<Step> steps;
    for (auto* group : {&libraries_, &start_up_files_}) {
      for (auto& [file, step] : *group) steps.push_back(std::move(step));
    }
    return steps;
  }

 private:
  [[nodiscard]] bool is_writable_place(const os::Path& folder) const {
    return is_there(folder) && is_inside(canonical(folder), target_.path);
  }

  [[nodiscard]] std::string key(const os::Path& file) const {
    const os::Path below =
        (canonical(file.parent_path()) / file.filename()).lexically_relative(target_.path);
    const std::u8string text = below.generic_u8string();
    return {text.begin(), text.end()};
  }

  // Whether a file will be there once the earlier install is undone.
  [[nodiscard]] bool has_original(const os::Path& file) const {
    const auto placed = std::ranges::find(earlier_.files, key(file), &Placed::file);
    return placed != earlier_.files.end() ? placed->replaces : has_entry(file);
  }

  [[nodiscard]] Step step(const os::Path& file, std::string contents, int level) const {
    return {{key(file), fingerprint(contents), level, has_original(file)}, std::move(contents)};
  }

  void add_shim(const os::Path& file, const Client& client) {
    const os::Path shim = shim_file(client.level);
    libraries_.emplace(key(file), step(file, contents_of(shim), client.level));
    const os::Path zlib = file.parent_path() / "zlibwapi.dll";
    if (os::is_windows && !has_original(zlib)) {
      libraries_.emplace(key(zlib),
                         step(zlib, contents_of(shim.parent_path() / zlib.filename()), 0));
    }
  }

  // Once a library is loaded, the system gives it to everyone who asks for its name.
  void add_to_python(const Client& client) {
    const auto& folders = target_.python.package_folders;
    const auto packages =
        std::find_if(folders.rbegin(), folders.rend(),
                     [&](const os::Path& folder) { return is_writable_place(folder); });
    if (packages == folders.rend()) throw std::runtime_error(out_of_reach(client));
    const os::Path library = *packages / client.cudnn_name;
    add_shim(library, client);
    const os::Path file = *packages / ("cudnnshim-v" + std::to_string(client.level) + ".pth");
    // An ASCII string of JSON is one of Python too.
    const std::string line = "import ctypes, os, sys; ctypes.CDLL(os.path.join(sys.prefix, " +
                             nlohmann::json(key(library)).dump(-1, ' ', true) + "))\n";
    start_up_files_.emplace(key(file), step(file, line, 0));
  }

  [[nodiscard]] os::Path own_folder_of(const Client& client) const {
    for (const os::Place& place : client.path) {
      if (loader::is_shipped(place.origin) && is_writable_place(place.path)) return place.path;
    }
    throw std::runtime_error(out_of_reach(client));
  }

  [[nodiscard]] std::string out_of_reach(const Client& client) const {
    return to_text(client.library.file) + " does not look for " + client.cudnn_name + " in " +
           to_text(target_.path) + ": start it with `cudnnshim run` instead";
  }

  const Target& target_;
  const Record& earlier_;
  std::map<std::string, Step> libraries_;
  std::map<std::string, Step> start_up_files_;
};

}  // namespace

std::vector<Step> plan_install(const Target& target, const Record& earlier) {
  Planner planner(target, earlier);
  for (const Client& client : target.clients) {
    if (client.linking != Linking::statically && client.linking != Linking::to_shim)
      planner.serve(client);
  }
  std::vector<Step> steps = planner.take();
  if (!steps.empty()) return steps;
  throw std::runtime_error("nothing in " + to_text(target.path) + " loads cuDNN as a library");
}

}  // namespace cudnnshim::cli
