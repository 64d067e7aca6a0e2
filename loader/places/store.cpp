#include "loader/places/store.h"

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
  return entries;
}

}  // namespace cudnnshim::loader
