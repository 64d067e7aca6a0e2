#include "loader/cli/fix/pins.h"

#include "loader/cli/fix/entry.h"
#include "loader/cli/install/root.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {

namespace {

// Each calls functions that came with its own minor of CUDA 12 to the library that it links.
struct TiedLibrary {
  std::string_view wheel, links;
  std::array<std::string_view, 9> by_minor;
};
constexpr std::array<TiedLibrary, 2> tied_libraries{{
    {"cusolver",
     "cublas",
     {"11.4.3.1", "11.4.5.107", "11.5.2.141", "11.5.4.101", "11.6.1.9", "11.6.3.83", "11.7.1.2", "",
      "11.7.3.90"}},
    {"cusparse",
     "nvjitlink",
     {"12.0.1.140", "12.1.0.106", "12.1.2.141", "12.2.0.103", "12.3.1.170", "12.5.1.3", "12.5.4.2",
      "", "12.5.8.93"}},
}};

}  // namespace

std::string release_beside_wheels(const Package& package, const Target& target) {
  for (const TiedLibrary& tied : tied_libraries) {
    if (package.library == nullptr || package.library->wheel != tied.wheel ||
        package.cuda_major != 12)
      continue;
    const std::string start = "nvidia_" + std::string(tied.links) + "_cu12-12.";
    for (const os::Path& packages : target.python.package_folders) {
      for (const os::Path& record : entries_of(packages, start)) {
        const size_t minor = leading_number(to_text(record.filename()).substr(start.size()));
        if (minor < tied.by_minor.size()) return std::string(tied.by_minor.at(minor));
      }
    }
  }
  return {};
}

Package pinned_package(const std::string& typed) {
  const std::vector<std::string> words = split_list(lower_case(unwrapped(typed)), '=');
  std::optional<Package> package = words.size() == 2 ? Package::of_entry(words[0]) : std::nullopt;
  if (package && package->library != nullptr &&
      words[1].find_first_not_of("0123456789.") == std::string::npos) {
    package->pinned = words[1];
    return *package;
  }
  if (const auto releases = package && package->library == nullptr
                                ? loader::Releases::parse(words[1])
                                : std::nullopt) {
    package->preferred = package->allowed = *releases;
    return *package;
  }
  throw UsageError(
      "--pin takes a library as `cudnnshim store` names it, and a version, such as "
      "nvidia-cublas-cu12==12.9.1.4, not " +
      typed);
}

std::set<std::string> pins_for(const Diagnosis& diagnosis) {
  std::set<std::string> pins;
  std::vector<os::Path> used;
  const os::Path root = install_root(diagnosis.target);
  for (const ExaminedClient& client : diagnosis.clients) {
    const loader::Installation* cudnn = client.gets_shim() ? client.chosen() : nullptr;
    if (cudnn != nullptr && cudnn->version &&
        cudnn->gpu_code.cuda_major >= loader::CudaLibrary::first_cuda &&
        !is_within(cudnn->folder(), root))
      pins.insert(Package{nullptr, cudnn->gpu_code.cuda_major}.name() +
                  "==" + cudnn->version->text());
    for (const auto* paths : {&client.folders, &client.today.libraries})
      std::ranges::copy(*paths, std::back_inserter(used));
    for (const Supply& each : client.others) used.push_back(each.file);
  }
  std::error_code error;
  for (os::Path& each : used) each = weakly_canonical(each, error);
  for (const os::Path& entry : loader::store_entries()) {
    const auto package = Package::of_entry(to_text(entry.filename()));
    const os::Path real = canonical(entry);
    if (package && package->library != nullptr &&
        std::ranges::any_of(used, [&](const os::Path& each) { return is_inside(each, real); })) {
      if (const std::string version = StoreEntry(entry).version(); !version.empty())
        pins.insert(package->name() + "==" + version);
    }
  }
  return pins;
}

}  // namespace cudnnshim::cli
