#include "loader/cli/fix/pins.h"

#include "loader/cli/fix/entry.h"
#include "loader/cli/install/root.h"
#include "loader/cli/install/store_users.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {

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
  for (const os::Path& entry : store_entries_with(std::move(used))) {
    const auto package = Package::of_entry(to_text(entry.filename()));
    if (!package || package->library == nullptr) continue;
    if (const std::string version = StoreEntry(entry).version(); !version.empty())
      pins.insert(package->name() + "==" + version);
  }
  return pins;
}

}  // namespace cudnnshim::cli
