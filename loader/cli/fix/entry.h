// One entry of the store. The store's folder may have other things, and so may an entry, so a file
// is ours only if the entry has a name that we give and its list of installed files has that file.
#pragma once

#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::cli {

// Of all files there. Links are not followed.
uintmax_t size_below(const os::Path& folder);

class StoreEntry {
 public:
  explicit StoreEntry(os::Path folder);

  // For what did not come from a wheel: lists all that a new folder has, as pip does.
  static void record(const os::Path& folder, const std::string& version);

  [[nodiscard]] bool has_own_files() const { return !own_.empty(); }
  // No library that it lists is missing or changed.
  [[nodiscard]] bool is_whole() const { return has_own_files() && libraries_lacking_ <= 0; }
  [[nodiscard]] std::string version() const;

  // Deletes what is ours, or moves it to `rubbish`, a free name. Returns the files that stay.
  [[nodiscard]] std::vector<os::Path> take_out(const os::Path& rubbish) const;
  // In place of what is ours. Another's file stays, under a free name if it is in the way.
  void replace_with(const os::Path& fetched, const os::Path& rubbish) const;

 private:
  os::Path folder_;
  os::Path record_folder_;
  std::vector<os::Path> own_, foreign_;
  std::ptrdiff_t libraries_lacking_ = 0;
};

}  // namespace cudnnshim::cli
