#include "loader/cli/target/named_cudnn.h"

#include <algorithm>

#include "loader/cli/target/environment.h"
#include "loader/cli/target/project.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/survey/survey.h"

namespace cudnnshim::cli {

loader::Wish wish_in(const std::string& typed) {
  const auto releases = loader::Releases::parse(typed);
  if (releases && !is_there(to_path(unwrapped(typed)))) return {*releases, 0, true};
  const os::Path path = resolve(typed);
  return {{}, 0, true, is_directory(path) ? path : path.parent_path()};
}

std::vector<os::Path> cudnns_named(const std::string& typed, const loader::Python& python) {
  const loader::Wish wish = wish_in(typed);
  if (!wish.folder.empty()) return {resolve(typed)};
  const auto usual = python.prefixes.empty() ? usual_environment(Reading::quick) : std::nullopt;
  const os::LoadedLibrary tool = os::loaded_libraries().front();
  const loader::Host host(tool, os::search_path(tool.file),
                          usual ? python_target(*usual, {}).python : python);
  const loader::Gpus any;
  std::vector<loader::Installation> all =
      loader::Survey(levels.front(), {}, host, &any).search.installations;
  std::ranges::stable_sort(all, std::greater{}, &loader::Installation::version);
  std::vector<os::Path> folders;
  for (const loader::Installation& each : all) {
    if (wish.has(each)) add_once(folders, each.folder());
  }
  if (!folders.empty()) return folders;
  const std::string release(unwrapped(typed));
  throw std::runtime_error("this machine has no cuDNN " + release +
                           ". To download it, run `cudnnshim store add " + release + '`');
}

void use_cudnns(const std::vector<os::Path>& paths) {
  std::vector<std::string> texts(paths.size());
  std::ranges::transform(paths, texts.begin(), to_text);
  os::set_variable("CUDNNSHIM_PATH", joined(texts, os::list_separator));
}

}  // namespace cudnnshim::cli
