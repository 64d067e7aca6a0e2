// The third step, for good: which files make a target's supplies true, and which are no longer
// needed.
#pragma once

#include <deque>
#include <set>

#include "loader/cli/install/import_hook.h"
#include "loader/cli/install/route.h"
#include "loader/cli/install/wanted.h"

namespace cudnnshim::cli {

struct InstallPlan {
  [[nodiscard]] bool changes_anything() const;

  std::vector<WantedFile> files;
  std::vector<os::Path> obsolete;  // What an earlier install has left, and nothing needs.
  std::vector<std::string> notes;  // On what it leaves undone.
};

class InstallPlanner {
 public:
  // As for route_for().
  InstallPlanner(const Target& target, const Traces& traces, bool is_everywhere);

  // Every client must be seen, so that what it uses stays.
  void see(const ClientSupplies& client);
  void deliver(const ClientSupplies& client, const Route& route);
  void replace(const os::Path& file, const os::Path& source) { files_.add_library(file, source); }
  // For one that fails and cannot be helped now, which an earlier repair may serve.
  void keep_all() { knows_all_clients_ = false; }
  // For a program that opens the target's cuDNN by its full path.
  void replace_all_fronts(const std::vector<os::Path>& pinned);

  InstallPlan take();

 private:
  // Returns their folders. Once for each name, whatever the number of clients.
  std::vector<os::Path> replace_fronts(const std::string& name, int level);
  void add_shim(const os::Path& file, int level);
  void note_choice(const os::Path& home, const ClientSupplies& client);
  void add_hook(const ClientSupplies& client, const Route& route);
  void upgrade_start_up_files();
  [[nodiscard]] bool is_in_use(const Trace& trace, const std::set<os::Path>& led_to) const;

  const Target& target_;
  const Traces& traces_;
  bool is_everywhere_;
  bool knows_all_clients_;
  WantedFiles files_;
  InstallPlan plan_;
  std::map<std::string, std::vector<os::Path>> fronts_;  // By name, until they are replaced.
  std::set<std::pair<os::Path, int>> told_;
  std::map<std::pair<os::Path, std::string>, ImportHook> hooks_;  // By site-packages and package.
  std::set<std::string> reached_, names_reached_;                 // By path_key().
  std::set<os::Path> folders_in_use_, folders_in_doubt_;
  std::set<int> levels_;
};

}  // namespace cudnnshim::cli
