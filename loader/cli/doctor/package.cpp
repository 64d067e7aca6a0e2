#include "loader/cli/doctor/package.h"

#include <algorithm>

#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {

std::string Package::title() const {
  return std::string(library != nullptr ? library->title : "cuDNN") + " for CUDA " +
         std::to_string(cuda_major);
}

std::string Package::spec(loader::Releases releases) const {
  return library != nullptr ? library->package_in(cuda_major)
                            : "nvidia-cudnn-cu" + std::to_string(cuda_major) + releases.text();
}

std::string Package::entry_name() const {
  const auto bound = [](const char* word, Version version) {
    return version.major != 0 ? word + version.text() : "";
  };
  return std::string(loader::store_entry_start)
             .append(library != nullptr ? library->wheel : "cudnn") +
         "-cu" + std::to_string(cuda_major) + bound("-from-", allowed.oldest) +
         bound("-below-", allowed.end);
}

os::Path Package::entry() const {
  const os::Path store = loader::store_folder();
  return store.empty() ? store : store / entry_name();
}

os::Path Package::folder() const {
  const os::Path nvidia = "nvidia";
  return library != nullptr ? nvidia / library->wheel_folder_in(cuda_major)
                            : nvidia / "cudnn" / (os::is_windows ? "bin" : "lib");
}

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
  return all;
}

}  // namespace cudnnshim::cli
