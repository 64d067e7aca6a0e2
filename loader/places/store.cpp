#include "loader/places/store.h"

#include <algorithm>
#include <climits>

#include "loader/formats/version.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {

os::Path store_folder() {
  const os::Path named = to_path(unwrapped(os::environment(store_variable).value_or("")));
  const os::Path home = with_home("~");
  if (named.empty() && (home.is_relative() || is_open_to_strangers(home))) return {};
  const os::Path folder = named.empty() ? home / ".cudnnshim" : from_start(with_home(named));
  return is_open_to_strangers(folder) ? os::Path() : (folder / "").lexically_normal().parent_path();
}

std::vector<os::Path> store_entries() {
  const os::Path store = store_folder();
  std::vector<os::Path> entries =
      store.empty() ? std::vector<os::Path>{} : entries_of(store, store_entry_start);
  std::erase_if(entries, [](const os::Path& entry) {
    return !is_there(entry / "nvidia") || is_open_to_strangers(entry);
  });
  // The newest release first, but after those whose names tell none, so that an older one that is
  // fetched for a trial changes no choice.
  const auto release_of = [](const os::Path& entry) {
    const std::string name = to_text(entry.filename());
    const size_t dash = name.find('-', name.rfind("-cu") + 1);
    return Version::parse(name.substr(dash + 1)).value_or(Version{INT_MAX});
  };
  std::ranges::stable_sort(entries, std::greater{}, release_of);
  return entries;
}

}  // namespace cudnnshim::loader
