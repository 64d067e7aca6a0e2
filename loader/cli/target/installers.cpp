#include "loader/cli/target/installers.h"

#include <algorithm>

#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {

std::vector<std::string> WheelInstaller::arguments_for(const os::Path& folder) const {
  std::vector<std::string> words = install;
  // Where no wheel fits, PyPI has source packages of these names that are not the libraries.
  words.insert(words.end(), {"--upgrade", "--no-deps",
                             "--only-binary=:all:", is_uv ? "--link-mode=copy" : "--no-user",
                             "--target", to_text(folder)});
  return words;
}

bool has_own_pip(const Target& target) {
  return !target.interpreter.empty() &&
         std::ranges::any_of(target.python.package_folders,
                             [](const os::Path& packages) { return is_there(packages / "pip"); });
}

std::vector<WheelInstaller> wheel_installers(const Target& target) {
  std::vector<WheelInstaller> all;
  if (has_own_pip(target)) all.push_back({target.interpreter, {"-B", "-m", "pip", "install"}});
  if (const auto uv = program_on_path("uv")) {
    all.push_back({*uv, {"pip", "install"}, true});
    if (!target.interpreter.empty())
      all.back().install.insert(all.back().install.end(),
                                {"--python", to_text(target.interpreter)});
  }
  auto pip = program_on_path("pip");
  if (!pip) pip = program_on_path("pip3");
  const bool is_known =
      pip && has_own_pip(target) && is_inside(*pip, target.python.prefixes.front());
  if (pip && !is_known) all.push_back({*pip, {"install"}});
  // By default python.org's installer for Windows puts nothing else on PATH.
  if (const auto py = program_on_path("py"); py && !pip && !os::has_rpaths)
    all.push_back({*py, {"-B", "-m", "pip", "install"}});
  return all;
}

}  // namespace cudnnshim::cli
