#include "loader/client/frameworks.h"

#include <algorithm>
#include <array>

#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/python.h"

namespace cudnnshim::loader {
namespace {

// TensorFlow's tested build configurations, each from that release on. Its files name only the
// major.
struct Build {
  std::pair<int, int> release;
  const char* cudnn;
  const char* cuda;
};
constexpr std::array<Build, 12> tensorflow_builds{{{{2, 18}, "9.3", "12.5"},
                                                   {{2, 16}, "8.9", "12.3"},
                                                   {{2, 15}, "8.9", "12.2"},
                                                   {{2, 14}, "8.7", "11.8"},
                                                   {{2, 12}, "8.6", "11.8"},
                                                   {{2, 5}, "8.1", "11.2"},
                                                   {{2, 4}, "8.0", "11.0"},
                                                   {{2, 1}, "7.6", "10.1"},
                                                   {{1, 13}, "7.4", "10.0"},
                                                   {{1, 5}, "7", "9.0"},
                                                   {{1, 3}, "6", "8.0"},
                                                   {{1, 0}, "5.1", "8.0"}}};

// The word or version behind `key`, and behind the next of `dividers` on that line.
std::string value_after(std::string_view text, std::string_view key, const char* dividers) {
  const size_t at = text.find(key);
  if (at == std::string_view::npos) return {};
  std::string_view rest = text.substr(at + key.size());
  rest = rest.substr(0, rest.find_first_of(";\r\n"));
  rest.remove_prefix(std::min(rest.find_first_of(dividers), rest.size()));
  rest.remove_prefix(std::min(rest.find_first_not_of(",:= '\""), rest.size()));
  return std::string(rest.substr(0, rest.find_first_of(" '\"),}")));
}

std::string metadata_of(const os::Path& packages, std::initializer_list<const char*> names) {
  for (const std::string name : names) {
    for (const os::Path& folder : entries_of(packages, name + '-')) {
      return '\n' + text_of(folder / "METADATA");
    }
  }
  return {};
}

std::string pinned_cudnn(const std::string& metadata) {
  return value_after(metadata, "\nRequires-Dist: nvidia-cudnn-cu", "=");
}

std::optional<Framework> read_pytorch(const os::Path& folder) {
  const std::string facts = '\n' + text_of(folder / "version.py");
  const std::string cuda = value_after(facts, "\ncuda", "=");
  if (leading_number(cuda) == 0) return std::nullopt;
  return Framework{"PyTorch",
                   value_after(facts, "\n__version__", "="),
                   pinned_cudnn(metadata_of(folder.parent_path(), {"torch"})),
                   cuda,
                   folder,
                   {}};
}

std::optional<Framework> read_tensorflow(const os::Path& folder) {
  const std::string metadata = metadata_of(folder.parent_path(), {"tensorflow_gpu", "tensorflow"});
  const os::Path facts_file = folder / "python" / "platform" / "build_info.py";
  const std::string facts = text_of(facts_file);
  const std::string version = value_after(metadata, "\nVersion", ":");
  const std::pair release(leading_number(version),
                          leading_number(version.substr(version.find('.') + 1)));
  const auto* build = std::ranges::find_if(
      tensorflow_builds, [&](const Build& known) { return known.release <= release; });
  if (build == tensorflow_builds.end() || value_after(facts, "is_cuda_build", ",:=") == "False") {
    return std::nullopt;
  }

  // Its own word first: conda and NVIDIA build it with others. On Windows these say "64_8".
  std::string cudnn = pinned_cudnn(metadata);
  std::string major = value_after(facts, "cudnn_version", ",:=");
  if (major.starts_with("64_")) major.erase(0, 3);
  if (cudnn.empty()) cudnn = build->cudnn;
  if (leading_number(major) != 0 && leading_number(major) != leading_number(cudnn)) cudnn = major;
  std::string cuda = value_after(facts, "cuda_version", ",:=");
  if (cuda.find('.') == std::string::npos) cuda = build->cuda;

  const int level = leading_number(cudnn);
  const Client client{{facts_file, "", {library_name("cudart", leading_number(cuda))}},
                      Linking::by_name,
                      level,
                      front_name(level),
                      {},
                      os::search_path(facts_file)};
  return Framework{"TensorFlow", version, cudnn, cuda, folder, client};
}

struct Known {
  std::array<const char*, 2> folders;  // In site-packages. The first that exists is its own.
  std::optional<Framework> (*read)(const os::Path& folder);
};
constexpr std::array<Known, 2> known_frameworks{{
    {{"torch", "torch"}, &read_pytorch},
    {{"tensorflow_core", "tensorflow"}, &read_tensorflow},
}};

os::Path folder_of(const Known& known, const os::Path& packages) {
  return packages / known.folders[is_there(packages / known.folders[0]) ? 0 : 1];
}

}  // namespace

std::vector<Framework> frameworks_in(const os::Path& packages) {
  std::vector<Framework> found;
  for (const Known& known : known_frameworks) {
    if (auto framework = known.read(folder_of(known, packages))) found.push_back(*framework);
  }
  return found;
}

std::optional<Version> oldest_accepted_by(const os::Path& client) {
  const os::Path packages = package_folder_of(client);
  if (packages.empty()) return std::nullopt;
  for (const Known& known : known_frameworks) {
    const os::Path folder = folder_of(known, packages);
    const auto framework = is_inside(client, folder) ? known.read(folder) : std::nullopt;
    const auto built = framework ? Version::parse(framework->cudnn) : std::nullopt;
    if (built) return Version{built->major, built->minor};
  }
  return std::nullopt;
}

}  // namespace cudnnshim::loader
