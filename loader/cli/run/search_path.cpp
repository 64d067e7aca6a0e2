#include <iostream>

#include "loader/cli/run/in_front.h"
#include "loader/cli/target/own_files.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

void add_folder(const os::Path& folder, bool is_first = false) {
  const std::vector<os::Path> path = paths_in_variable(os::search_variable);
  if (is_first || std::ranges::count(path, folder) == 0)
    (is_first ? put_first : put_last)(os::search_variable, folder);
}

// As for what a Python's extension links.
bool is_off_path(const loader::Lookup& request) {
  return !os::has_rpaths && request.path &&
         std::ranges::count(*request.path, os::Origin::library_path, &os::Place::origin) == 0;
}

// The client's own front will ask for its parts, and those for cuBLAS. Returns whether the shim can
// answer as the parts, which it cannot for a real cuDNN of that major: they would call it back.
bool serve_own_front(const ClientSupplies& client) {
  const loader::Installation* cudnn = client.chosen();
  const int level = client.today.level;
  if (cudnn == nullptr || cudnn->major != level) {
    if (level == 8) add_folder(shim_file(8).parent_path() / "parts", true);
    return level == 8;
  }
  add_folder(cudnn->folder());
  for (const os::Path& folder : client.folders) add_folder(folder);
  return false;
}

// With no RPATH, the system looks beside a client before it looks on the path, and Python does not
// look on the path at all.
void check_own_front(const ClientSupplies& client) {
  const loader::Lookup& request = client.today.request;
  const os::Path& file = client.start.client->library.file;
  const bool is_beside = request.is_found() && request.file.parent_path() == file.parent_path();
  if (is_beside && !is_there(file.parent_path() / loader::base_name(client.today.level)) &&
      serve_own_front(client))
    return;
  if (!is_beside && !is_off_path(request)) return;
  std::cerr << "[cudnnshim] warning: " << to_text(file) << " does not look for " << request.name
            << " on PATH first, so it bypasses cudnnshim. Use `cudnnshim install` for it.\n";
}

}  // namespace

void warn_of_packaged_python(const std::string& library) {
  std::cerr << "[cudnnshim] warning: the Microsoft Store's Python does not look for DLLs on PATH, "
               "so `cudnnshim run` cannot give it "
            << library << ". Use `cudnnshim fix` on that Python instead.\n";
}

void serve_by_search_path(const ClientSupplies& client) {
  if (client.start.is_in_python && loader::is_in_packaged_app(client.start.process.program)) {
    const auto other = std::ranges::find_if(client.others, &Supply::gives);
    if (client.cudnn.gives() || other != client.others.end())
      warn_of_packaged_python((client.cudnn.gives() ? client.cudnn : *other).request.name);
    return;
  }
  bool has_warned = false;
  for (const Supply& supply : client.others) {
    const loader::Lookup& request = supply.request;
    if (!supply.gives()) continue;
    const char* obstacle =
        is_off_path(request) ? "which Python does not look for on PATH"
        : os::name_key(to_text(supply.file.filename())) != os::name_key(request.name)
            ? "which is there only under another name"
            : nullptr;
    if (obstacle == nullptr) {
      add_folder(supply.file.parent_path(), request.ends_at_file());
    } else if (!std::exchange(has_warned, true)) {
      std::cerr << "[cudnnshim] warning: " << to_text(request.asker) << " needs " << request.name
                << ", " << obstacle << ". Use `cudnnshim install` for it.\n";
    }
  }
  if (!os::has_rpaths && client.cudnn.kind == Supply::Kind::shim) check_own_front(client);
}

}  // namespace cudnnshim::cli
