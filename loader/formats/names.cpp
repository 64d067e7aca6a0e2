#include "loader/formats/names.h"

#include <algorithm>
#include <array>

#include "loader/os/text.h"

namespace cudnnshim::loader {

std::string library_name(std::string_view stem, int major) {
  const std::string number = std::to_string(major);
  return os::is_windows ? std::string(stem) + "64_" + number + ".dll"
                        : "lib" + std::string(stem) + ".so." + number;
}

int level_of_front(const os::Path& name) {
  const LibraryName library(name);
  const bool is_front = library.stem == "cudnn" || library.stem.starts_with("cudnn-");
  return is_front && std::ranges::count(levels, library.major) != 0 ? library.major : 0;
}

bool is_file_of_cudnn(const os::Path& file) {
  const LibraryName library(file);
  return library.stem == "cudnn" || level_of_front(file) != 0 ||
         (!library.part().empty() && library.major != 0);
}

int level_of_link(const std::string& name) {
  const os::Path file = to_path(name);
  return LibraryName(file).stem == "cudnnshim" ? levels.back() : level_of_front(file);
}

os::Path drop_in(const os::Path& root, int level) {
  return root / std::string("v").append(std::to_string(level)) / (os::is_windows ? "bin" : "lib") /
         front_name(level);
}

os::Path alias_of(const os::Path& root, int level, const std::string& name) {
  return drop_in(root, level).parent_path() / "aliases" / to_path(name);
}

std::span<const std::string_view> required_parts(int major) {
  static constexpr std::array<std::string_view, 6> of_8{"ops_infer", "ops_train", "cnn_infer",
                                                        "cnn_train", "adv_infer", "adv_train"};
  static constexpr std::array<std::string_view, 7> of_9{
      "graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", jit_part};
  if (major == 8) return of_8;
  return major == 9 ? of_9 : std::span<const std::string_view>();
}

std::span<const std::string_view> added_parts(Version release) {
  static constexpr std::array<std::string_view, 2> from_9_21{"engines_tensor_ir", "ext"};
  return release >= Version{9, 21} ? from_9_21 : std::span<const std::string_view>();
}

LibraryName::LibraryName(const os::Path& file) : stem(lower_case(to_text(file.filename()))) {
  if (os::is_windows && stem.ends_with(".dll")) stem.resize(stem.size() - 4);
  if (!os::is_windows && stem.starts_with("lib")) stem.erase(0, 3);
  const std::string_view divider = os::is_windows ? "64_" : ".so";
  if (const size_t at = stem.find(divider); at != std::string::npos) {
    version = stem.substr(at + divider.size());
    if (version.starts_with('.')) version.erase(0, 1);
    stem.resize(at);
  }
  major = leading_number(version);
}

}  // namespace cudnnshim::loader
