// What a framework did when it was tried in a child of the target's Python.
#pragma once

#include <chrono>
#include <memory>
#include <set>

#include "loader/os/command.h"
#include "loader/resolve/resolve.h"

namespace cudnnshim::cli {

struct Probe {
  enum class Outcome {
    gave_up,  // For a reason of its own, which says nothing of the GPU's libraries.
    failed,
    crashed,
    hung,
    for_cpu,
    loaded,
    ran,  // A convolution on the GPU.
  };

  [[nodiscard]] bool has_failed() const {
    return outcome == Outcome::failed || outcome == Outcome::crashed || outcome == Outcome::hung;
  }

  Outcome outcome = Outcome::gave_up;
  bool was_imported = false;
  bool did_without_cudnn = false;
  bool has_shown_needs = false;  // That no file tells.
  std::string error{};           // Its exception.
  std::string last_words{};      // Of its log.
  std::string ending{};          // As in os::Finished.
  std::chrono::seconds limit{};
  std::shared_ptr<const loader::FilesByName> seen{};
  std::set<os::Path> loaded{};  // Canonical.
  // On the search path, and it works without them.
  std::vector<os::Path> harmful_folders{};
};

}  // namespace cudnnshim::cli
