#include "loader/formats/names.h"

#include <algorithm>
#include <array>

#include "loader/os/text.h"

namespace cudnnshim::loader {

std::string library_name(std::string_view stem, std::string_view version) {
  return start_of_name(stem).append(os::version_mark).append(version).append(os::library_ending);
}

int level_of_front(const os::Path& name) {
  const LibraryName library(name);
  return library.is_front() && std::ranges::count(levels, library.major) != 0 ? library.major : 0;
}

bool is_file_of_cudnn(const os::Path& file) {
  const LibraryName library(file);
  if (library.part().empty()) return library.stem == "cudnn" || level_of_front(file) != 0;
  // Without a major, libcudnn_plugin.so is somebody else's.
  return library.major != 0 || std::ranges::any_of(levels, [&](int major) {
           return std::ranges::count(all_parts(major, Version{major + 1}), library.part()) != 0;
         });
}

int level_of_link(const std::string& name) {
  const os::Path file = to_path(name);
  return LibraryName(file).stem == "cudnnshim" ? levels.back() : level_of_front(file);
}

os::Path drop_in(const os::Path& root, int level) {
  return root / std::string("v").append(std::to_string(level)) / os::library_folder /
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

std::vector<std::string_view> all_parts(int major, std::optional<Version> release) {
  std::vector<std::string_view> parts;
  for (const auto some : {required_parts(major), added_parts(release.value_or(Version{}))}) {
    parts.insert(parts.end(), some.begin(), some.end());
  }
  return parts;
}

bool is_in_private_folder(const os::Path& file) {
  return to_text(file.parent_path()).ends_with(private_folder_name);
}

LibraryName::LibraryName(const os::Path& file) : stem(lower_case(to_text(file.filename()))) {
  if (stem.ends_with(os::library_ending)) stem.resize(stem.size() - os::library_ending.size());
  if (stem.starts_with(os::library_start)) stem.erase(0, os::library_start.size());
  const std::string_view divider = os::version_mark.substr(0, 3);  // A bare name has no last dot.
  if (const size_t at = stem.find(divider); at != std::string::npos) {
    version = stem.substr(at + divider.size());
    if (version.starts_with('.')) version.erase(0, 1);
    stem.resize(at);
  }
  major = leading_number(version);
}

}  // namespace cudnnshim::loader
