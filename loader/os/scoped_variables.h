// Variables for the programs that are started meanwhile.
#pragma once

#include <map>

#include "loader/os/command.h"

namespace cudnnshim::os {

class ScopedVariables {
 public:
  explicit ScopedVariables(const std::map<std::string, std::string>& wanted) {
    for (const auto& [name, value] : wanted) {
      before_[name] = environment(name.c_str());
      set_variable(name.c_str(), value);
    }
  }
  ScopedVariables(const ScopedVariables&) = delete;
  ScopedVariables& operator=(const ScopedVariables&) = delete;
  ~ScopedVariables() {
    for (const auto& [name, value] : before_)
      value ? set_variable(name.c_str(), *value) : unset_variable(name.c_str());
  }

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

}  // namespace cudnnshim::os
