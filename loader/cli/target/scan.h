// Reads a target's files for the clients among them.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

class Scanner {
 public:
  Scanner(Target& target, Reading reading) : target_(target), reading_(reading) {}

  // The frameworks come before their files, and finish() after all.
  void add_frameworks(const os::Path& packages);
  // Throws UsageError for a folder of so many files that it must have been named by mistake.
  void add_folder(const os::Path& folder);
  // A folder of sys.path, less the packages that an earlier one hides.
  void add_packages(const os::Path& folder);
  // A folder of sources, less its builds and environments.
  void add_project(const os::Path& folder);
  void add_file(const os::Path& file);
  void finish();

 private:
  enum class Folder { any, packages, project };

  void walk(const os::Path& folder, Folder kind, int depth);
  [[nodiscard]] bool is_left_out(const os::Path& folder, Folder kind, int depth) const;
  [[nodiscard]] Client needs_of(const os::Path& file, loader::LibraryFile& library) const;
  void add_what_it_opens(loader::Framework& framework);
  void add_those_without_cudnn();

  Target& target_;
  Reading reading_;

  std::set<os::Path> walked_;
  std::set<std::string> packages_;
  std::vector<Client> without_cudnn_;  // But with others of NVIDIA's libraries.
  int count_ = 0;
};

bool is_environment(const os::Path& folder);

}  // namespace cudnnshim::cli
