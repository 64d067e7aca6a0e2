// The only code that changes a target. Each step is a rename to a free name, so all can be taken
// back until the end, and a kill at any point loses nothing.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "loader/cli/install/wanted.h"

namespace cudnnshim::cli {

// Throws, with what to do, if this user may add nothing to it, or to the nearest that exists.
void require_writable(os::Path folder);

// The steps throw when they fail. In a dry run they do nothing.
class Changes {
 public:
  Changes(const Traces& traces, bool is_dry_run) : traces_(traces), is_dry_run_(is_dry_run) {}
  Changes(const Changes&) = delete;
  Changes& operator=(const Changes&) = delete;
  // Takes back all that was not committed.
  ~Changes();

  // In place of a file that may be deleted, or of none. It never writes into a file that exists,
  // which may be a link into a package cache.
  void write(const os::Path& file, const std::string& contents);
  // Makes it under a name of its own, and returns that. An edit needs `patchelf`.
  os::Path prepare(const WantedFile& wanted, const os::Path& patchelf = {});
  // So that a program is never missing, not even after a kill. The old file gets the name `kept`,
  // or with none is deleted.
  void exchange(const os::Path& prepared, const os::Path& file, os::Path kept);
  void make_folder(const os::Path& folder);
  // If it is empty in the end.
  void remove_folder(const os::Path& folder);
  void move(const os::Path& from, const os::Path& to);
  // Of a file that may be deleted, or of none.
  void remove(const os::Path& file);

  void commit();

 private:
  [[nodiscard]] os::Path unfinished_name(const os::Path& file) const;

  const Traces& traces_;
  bool is_dry_run_;
  std::vector<std::pair<os::Path, os::Path>> moves_;
  std::vector<os::Path> written_;
  std::vector<os::Path> removed_;
  std::vector<os::Path> made_folders_;
  std::vector<os::Path> removed_folders_;
};

}  // namespace cudnnshim::cli
