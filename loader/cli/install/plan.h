// Which files give a target's clients the shim, and the libraries that they lack.
#pragma once

#include "loader/choose/gpus.h"
#include "loader/cli/install/wanted.h"
#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct Wish {
  bool wants_shim = true;         // Or else only the other libraries.
  std::vector<os::Path> cudnn{};  // To be remembered.
  bool operator==(const Wish&) const = default;
};

struct InstallRequest {
  loader::Gpus gpus;
  std::optional<Wish> for_all;
  std::map<const Client*, Wish> for_each{};
};

struct InstallPlan {
  std::vector<WantedFile> files;
  std::vector<std::string> notes;  // On what it leaves undone.
};

// Throws when a client cannot be given the shim.
InstallPlan plan_install(const Target& target, const Traces& traces, const InstallRequest& request);

// Whether a plain `install` could give every client the shim.
bool can_install(const Target& target, const loader::Gpus& gpus);

}  // namespace cudnnshim::cli
