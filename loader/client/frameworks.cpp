#include "loader/cli/frameworks.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <regex>

#include "loader/folders.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::cli {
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

// The first group of the first line that matches.
std::string first_match(const os::Path& file, const char* pattern) {
  const std::regex expression(pattern);
  std::ifstream stream(file);
  std::smatch match;
  for (std::string line; std::getline(stream, line);) {
    line.resize(std::min<size_t>(line.size(), 1000));  // std::regex recurses for each character.
    if (std::regex_search(line, match, expression)) return match[1];
  }
  return {};
}

os::Path metadata_of(const os::Path& packages, std::initializer_list<const char*> names) {
  for (const std::string name : names) {
    for (const os::Path& folder : entries_of(packages, name + '-')) return folder / "METADATA";
  }
  return {};
}

std::string pinned_cudnn(const os::Path& metadata) {
  return first_match(metadata, R"(^Requires-Dist: nvidia-cudnn-cu\d+ *\(?== *([\d.]+))");
}

void add_pytorch(const os::Path& packages, Target& target) {
  const os::Path facts = packages / "torch" / "version.py";
  Framework torch{"PyTorch", first_match(facts, R"(^__version__.*= *['"]([^'"]+))"),
                  pinned_cudnn(metadata_of(packages, {"torch"})),
                  first_match(facts, R"(^cuda\b.*= *['"]([\d.]+))"), packages / "torch"};
  if (torch.cuda.empty()) return;  // There is none, or it is built for the CPU.
  for (const Client& client : target.clients) {
    const bool is_its = client.level != 0 && is_inside(client.library.file, torch.folder);
    if (torch.cudnn.empty() && is_its) torch.cudnn = std::to_string(client.level);
  }
  target.frameworks.push_back(torch);
}

void add_tensorflow(const os::Path& packages, Target& target) {
  const os::Path metadata = metadata_of(packages, {"tensorflow_gpu", "tensorflow"});
  Framework flow{
      "TensorFlow", first_match(metadata, R"(^Version: (\S+))"), pinned_cudnn(metadata), "",
      packages / (is_there(packages / "tensorflow_core") ? "tensorflow_core" : "tensorflow")};
  const os::Path facts = flow.folder / "python" / "platform" / "build_info.py";
  const bool is_for_cpu = !first_match(facts, R"(is_cuda_build\W+(False))").empty();
  if (flow.version.empty() || is_for_cpu) return;

  const std::pair release(leading_number(flow.version),
                          leading_number(flow.version.substr(flow.version.find('.') + 1)));
  const auto* build = std::ranges::find_if(
      tensorflow_builds, [&](const Build& known) { return known.release <= release; });
  if (build == tensorflow_builds.end()) return;
  // Its own word first: conda and NVIDIA build it with others. On Windows these say "64_8".
  const std::string major = first_match(facts, R"(cudnn_version\w*\W+(?:64_)?(\d+))");
  if (flow.cudnn.empty()) flow.cudnn = build->cudnn;
  if (!major.empty() && leading_number(major) != leading_number(flow.cudnn)) flow.cudnn = major;
  flow.cuda = first_match(facts, R"(cuda_version\w*\W+(\d+\.[\d.]+))");
  if (flow.cuda.empty()) flow.cuda = build->cuda;
  target.frameworks.push_back(flow);

  // It puts cuDNN's name together when it runs, so its binaries do not tell.
  const int level = leading_number(flow.cudnn);
  const std::string runtime = loader::library_name("cudart", leading_number(flow.cuda));
  target.clients.push_back({{facts, "", {runtime}},
                            Linking::by_name,
                            level,
                            loader::front_name(level),
                            {},
                            os::search_path(facts),
                            false});
}

}  // namespace

void add_frameworks(const os::Path& packages, Target& target) {
  add_pytorch(packages, target);
  add_tensorflow(packages, target);
}

}  // namespace cudnnshim::cli
