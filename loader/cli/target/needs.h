// The first step: for each client, what it needs and accepts, and how it is started.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

// It points into its target.
struct ClientNeeds {
  [[nodiscard]] std::optional<loader::Accepted> accepted() const {
    return framework != nullptr ? framework->accepted : std::nullopt;
  }
  [[nodiscard]] int cuda_major() const;

  const Client* client;
  const loader::Framework* framework;
  loader::Start start{};
  bool is_in_python = false;
  bool is_in_program = false;  // A program links it, so nothing can be loaded before it.
  // Its package has code that loads libraries, which only a run can follow.
  bool may_help_itself = false;
  bool has_shim_preloaded = false;  // Which takes the calls that are meant for a bundled front.
};

std::vector<ClientNeeds> needs_of(const Target& target);

}  // namespace cudnnshim::cli
