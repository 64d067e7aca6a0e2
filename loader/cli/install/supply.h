// Gives one client the libraries that it would not find: by a link on its search path, or by
// having its Python load them just before it.
#pragma once

#include <algorithm>

#include "loader/cli/install/reach.h"
#include "loader/cli/install/wanted.h"
#include "loader/cli/target/outlook.h"

namespace cudnnshim::cli {

struct Supplier {
  // Its parts and its bare name. `home` has the client's copy of the shim.
  void add_other_names_of_cudnn(const os::Path& home);
  // The shim finds those of cuDNN itself.
  void add_companions(bool has_shim);
  // Those that the shim must be told of, to find its cuDNN and that one's libraries whoever starts
  // the program, with whatever variables.
  [[nodiscard]] std::vector<os::Path> folders_to_note() const;

  void add_alias(const os::Path& home, const std::string& name);
  void add_with_its_needs(const std::string& name, const os::Path& file, const os::Path& folder);
  void add_spare_parts(const loader::Installation& todays);
  void preload(const os::Path& file, bool is_spare = false);
  [[nodiscard]] std::optional<os::Path> locate(const std::string& name,
                                               const os::Path& beside) const;

  const Target& target;
  const ClientNeeds& needs;
  const Today& today;
  const Reach& reach;
  const Outlook& outlook;
  WantedFiles& files;
  std::vector<std::string>& notes;
  std::set<std::string> added{};
};

std::string out_of_reach(const os::Path& client, const std::string& name, const os::Path& root);

template <class Value>
void add_once(std::vector<Value>& values, const Value& value) {
  if (std::ranges::count(values, value) == 0) values.push_back(value);
}

}  // namespace cudnnshim::cli
