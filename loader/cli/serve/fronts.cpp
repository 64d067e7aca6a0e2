#include "loader/cli/serve/fronts.h"

#include <algorithm>
#include <cstdio>

#include "loader/client/newer_functions.h"
#include "loader/find/search.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using loader::LibraryFile;
using loader::Request;
using loader::Supplier;

// As step_aside.cpp judges the clients that can be seen before the start.
bool steps_aside(const Supplier& process, const Request& request, const os::Path& real) {
  const auto newer = loader::newer_functions_in({{real, {}}});
  const auto asker = newer ? LibraryFile::try_open(request.asker) : nullptr;
  if (!asker) return false;
  const std::vector<std::string> imports = (*asker)->imports("cudnn");
  const bool is_certain = std::ranges::find_first_of(imports, newer->names) != imports.end();
  const bool is_named = process.levels.size() == 1;
  if (!is_certain && (is_named || (process.python.prefixes.empty() &&
                                   asker->first_mentioned(newer->names).empty()))) {
    return false;
  }
  std::fprintf(stderr, "[cudnnshim] warning: %s, so %s runs without the shim. Upgrade cudnnshim.\n",
               newer->text().c_str(), to_text(request.asker).c_str());
  return true;
}

bool has_backend(const Supplier& process, const Request& request, int level, const os::Path& real) {
  loader::Host host = process.host_of(request);
  host.loaded.push_back({real, (LibraryFile(real))->name, {}});
  return !find_installations(level, paths_in_variable("CUDNNSHIM_PATH"), host)
              .installations.empty();
}

// glibc notes the name that was asked for only in a file that is not loaded yet, and ends a process
// that has linked a name which no loaded file has.
os::Path file_for_link(const Supplier& process, int level) {
  for (os::Path file :
       {loader::drop_in(process.root, level),
        loader::alias_of(process.root, level, std::string(loader::bare_cudnn_name))}) {
    const auto is_it = [&](const os::LoadedLibrary& each) { return is_same(each.file, file); };
    if (std::ranges::none_of(process.loaded, is_it)) return file;
  }
  return {};
}

}  // namespace

FrontAnswer answer_front(const Supplier& process, const Request& request) {
  const os::Path asked = to_path(request.name);
  const bool is_path = asked.has_parent_path();
  const bool is_bare = request.name == loader::bare_cudnn_name;
  // Programs try one place after another.
  if (is_path && (!is_there(asked) || loader::is_shim_file(asked))) return {};
  // A copy that `install` has put there has notes of its own.
  const auto given = is_path ? std::nullopt : process.systems_answer(request);
  if (given && !is_bare && loader::is_shim_file(*given)) {
    if (!is_inside(*given, process.root)) return {};
  }
  std::optional<os::Path> real = is_path ? from_start(asked) : real_cudnn_for(request);
  const auto library = real ? LibraryFile::try_open(*real) : nullptr;
  const int reals_level = library ? loader::level_of_front(to_path((*library)->name)) : 0;
  const int level = is_bare              ? process.level_of_bare_name(request)
                    : is_path && library ? reals_level
                                         : loader::level_of_front(asked);
  if (!process.levels.contains(level)) return {is_bare ? real.value_or("") : ""};
  if (reals_level != level) real.reset();
  if (real &&
      (steps_aside(process, request, *real) || !has_backend(process, request, level, *real))) {
    return {*real};
  }
  const os::Path file =
      request.is_linked ? file_for_link(process, level) : loader::drop_in(process.root, level);
  return {file, level, real && (is_path || is_bare) ? *real : os::Path()};
}

}  // namespace cudnnshim::cli
