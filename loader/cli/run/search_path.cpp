#include <algorithm>
#include <iostream>

#include "loader/cli/run/in_front.h"
#include "loader/cli/target/own_files.h"
#include "loader/formats/names.h"
#include "loader/load/foresight.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"

namespace cudnnshim::cli {
namespace {

std::vector<loader::Supply> lacking_in(const Target& target, const std::set<int>& served) {
  const loader::Supplier process{shim_root(), target.python, {}, served};
  loader::Foresight foresight(process, loader::path_of_any_program(target.path));
  if (target.kind == Target::Kind::binary) foresight.add_file(target.path, true);
  for (const Client& client : target.clients) {
    const loader::Framework* framework = target.framework_of(client.library.file);
    // It finds NVIDIA's wheels by itself, or has brought its own.
    if (framework != nullptr && framework->preloads_wheels) continue;
    if (target.kind == Target::Kind::python) foresight.add_file(client.library.file, false);
    for (const loader::Names& names : client.opens)
      foresight.add_opened(names, client.library.file);
  }
  std::erase_if(foresight.supplies, [](const loader::Supply& each) { return !each.is_lacking; });
  return foresight.supplies;
}

void warn_out_of_reach(const loader::Request& request, const char* why) {
  std::cerr << "[cudnnshim] warning: " << to_text(request.asker) << " needs " << request.name
            << ", " << why << ". Use `cudnnshim install` for it.\n";
}

}  // namespace

void serve_by_search_path(const Target& target, const std::set<int>& served) {
  const char* variable = os::is_windows ? "PATH" : "LD_LIBRARY_PATH";
  std::set<os::Path> added;
  std::set<os::Path> warned;
  for (const auto& [request, file, is_lacking] : lacking_in(target, served)) {
    const auto has_it = [&, name = to_path(request.name)](const os::Place& place) {
      return is_there(loader::file_in(place, name));
    };
    const auto first = std::ranges::find_if(request.path, has_it);
    const bool is_hidden = first != request.path.end() && !is_same(first->path, file.parent_path());
    const char* obstacle =
        os::is_windows && target.kind == Target::Kind::python && request.is_linked
            ? "which Python does not look for on PATH"
        : lower_case(to_text(file.filename())) != lower_case(request.name)
            ? "which is there only under another name"
            : nullptr;
    // The other aliases would take the place of a real cuDNN's parts.
    const os::Path folder = request.name == loader::bare_cudnn_name
                                ? file.parent_path().parent_path()
                                : file.parent_path();
    if (obstacle != nullptr) {
      if (warned.insert(request.asker).second) warn_out_of_reach(request, obstacle);
    } else if (added.insert(folder).second) {
      (is_hidden ? put_first : put_last)(variable, folder);
    }
  }
}

}  // namespace cudnnshim::cli
