// The store's lock, and a folder in it for what is not yet an entry.
#pragma once

#include <string>
#include <string_view>

#include "loader/os/lock.h"

namespace cudnnshim::cli {

inline constexpr std::string_view scratch_start = ".cudnnshim-unfinished-";

class Scratch {
 public:
  // If one was kept for that purpose, it is that one. Those that were not kept are deleted.
  explicit Scratch(const os::Path& store, std::string purpose = {});
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // For the next command with this purpose. Otherwise the folder is gone afterwards.
  void keep();
  void delete_all_others() const;

  os::Path folder;

 private:
  std::string purpose_;
  bool is_kept_ = false;
  os::FolderLock lock_;
};

}  // namespace cudnnshim::cli
