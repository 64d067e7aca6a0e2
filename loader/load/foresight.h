// What a file will lack when it is loaded, for those who cannot answer at the moment of asking.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "loader/load/supplier.h"

namespace cudnnshim::loader {

struct Supply {
  Request request;
  os::Path file;
  bool is_lacking = true;  // Or the system has it, but a supplied library needs it first.
};

class Foresight {
 public:
  // `path` is where the system looks for what the program needs.
  Foresight(const Supplier& process, os::Places path) : process_(process), path_(std::move(path)) {}

  // With all that it links. `reads_strings` also finds what they open.
  void add_file(const os::Path& file, bool reads_strings);
  // The names that `asker` tries in turn for one library.
  void add_opened(const Names& names, const os::Path& asker);

  // Each comes after those that it needs.
  std::vector<Supply> supplies;
  // The levels of the fronts that are linked under a hashed name.
  std::set<int> bundled_levels;

 private:
  [[nodiscard]] bool is_settled(const std::string& name) const;
  [[nodiscard]] os::Places path_of(const os::Path& file, LibraryFile& library) const;
  void add_first_of(const Names& names, Request request);
  void add_supply(Supply supply);

  const Supplier& process_;
  os::Places path_;
  std::map<std::string, os::Path> resolved_;
  std::set<std::string> supplied_;
};

}  // namespace cudnnshim::loader
