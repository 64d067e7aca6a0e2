// For each client, the process that it runs in: how it is started, and what it asks for.
#pragma once

#include <optional>

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

// It points into its target.
struct Start {
  [[nodiscard]] std::optional<loader::Accepted> accepted() const {
    return framework != nullptr ? framework->accepted : std::nullopt;
  }
  [[nodiscard]] int cuda_major() const;
  // Its framework loads it only on request.
  [[nodiscard]] bool is_optional() const {
    return framework != nullptr && framework->is_optional(client->library.file);
  }
  [[nodiscard]] bool has_run() const {
    return probe != nullptr && probe->outcome == Probe::Outcome::ran;
  }
  // The file that is started or opened, and so brings the client.
  [[nodiscard]] const os::Path& entry() const {
    return process.entries.empty() ? process.program : process.entries.back();
  }

  const Client* client;
  const loader::Framework* framework;
  const Probe* probe = nullptr;  // In which it was loaded, or else its framework's.
  loader::Process process{};
  bool is_in_python = false;
  bool is_in_program = false;  // A program links it, so nothing can be loaded before it.
  // Its package has code that loads libraries, which only a run can follow.
  bool may_help_itself = false;
  bool has_shim_preloaded = false;  // Which takes the calls that are meant for a bundled front.
};

// Of the client with that index. An earlier release's start-up files can be left out.
Start start_of(const Target& target, size_t index, const loader::Files& files,
               bool follows_earlier_repair);

}  // namespace cudnnshim::cli
