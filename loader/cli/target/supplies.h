// Resolves and decides for each client of a target. `doctor` prints the result; `fix`, `install`
// and `run` deliver it.
#pragma once

#include <functional>

#include "loader/cli/target/loading.h"
#include "loader/survey/supplier.h"

namespace cudnnshim::cli {

using loader::Policy;
using loader::Supply;

struct ClientSupplies {
  // The real cuDNN that it will run on, where that is on the machine.
  [[nodiscard]] const loader::Installation* chosen() const;
  [[nodiscard]] bool gets_shim() const;

  Start start;
  Loading today;
  loader::Needs needs{};
  loader::NewerFunction newer{};
  std::optional<loader::Wish> wish{};
  Supply cudnn{};
  std::vector<Supply> others{};  // Each after the one that asks for it.
  bool is_cuda_too_new = false;  // For the GPU or the driver, so that no library can help.

  // What its shim must be told, to find all this whoever starts the program, with whatever
  // variables.
  std::vector<os::Path> pinned{};  // Where it would not make that choice by itself.
  std::vector<os::Path> folders{};
  loader::Remembered noted{};                  // What it has been told so far.
  std::vector<std::string> dropped{};          // As in a Survey.
  std::vector<loader::Problem> passed_over{};  // By a shim that finds nothing.
};

class SupplyPlanner {
 public:
  // `named` stands for CUDNNSHIM_PATH.
  SupplyPlanner(const Target& target, const loader::Gpus& gpus, Policy policy,
                std::vector<os::Path> named);

  [[nodiscard]] ClientSupplies plan(size_t client) const;

  Policy policy;

  bool follows_earlier_repair = false;
  // A shim that these get by themselves must be one that knows where the store is.
  std::set<os::Path> fetched_for;
  std::vector<loader::Wish> wishes;
  std::vector<loader::Package> coming;  // As in a Situation.
  // Hears of the shim's choice for each client.
  std::function<void(const loader::Survey&, const loader::Host&)> on_survey;
  // Loads it in a child, and says whether that has failed.
  std::function<bool(const loader::Installation&, const loader::Host&)> fails_trial;
  // Loads it in a child through its own front, and gives the request of its own that it died of.
  std::function<std::optional<loader::Request>(const Loading&)> fatal_request;
  loader::Disk files;

 private:
  [[nodiscard]] Supply cudnn_under(const Policy& under, const ClientSupplies& client) const;
  [[nodiscard]] loader::Host host_for(const ClientSupplies& client, loader::Remembered noted) const;
  [[nodiscard]] loader::Installation judged(loader::Installation cudnn,
                                            const ClientSupplies& client) const;
  void plan_others(ClientSupplies& client, const loader::Host& host) const;

  const Target& target_;
  const loader::Gpus& gpus_;

  std::vector<os::Path> named_;
};

}  // namespace cudnnshim::cli
