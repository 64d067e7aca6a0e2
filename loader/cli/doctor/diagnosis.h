// From the loader's report on one level, to causes and their fixes.
#pragma once

#include <chrono>

#include "loader/cli/findings.h"
#include "loader/cli/target.h"
#include "loader/gpu.h"
#include "loader/report.h"

namespace cudnnshim::cli {

// What the library would see and choose in a process of that client, or of none.
struct Survey {
  Survey(const Target& target, const Client* client, int level);

  [[nodiscard]] const loader::Install* chosen() const {
    return report.candidates.empty() ? nullptr : &report.candidates.front().install;
  }

  int level;
  loader::Surroundings surroundings;
  loader::Dependencies dependencies;
  loader::Report report;
};

class Diagnosis {
 public:
  Diagnosis(const Target& target, const loader::Gpus& gpus, Findings& findings)
      : target_(target), gpus_(gpus), findings_(findings) {}

  // Returns whether the backend is fit to be tried.
  bool check_backend(const Survey& survey);
  // What would go wrong for a program that used the backend without the shim.
  void check_hazards(const Survey& survey);
  // Returns whether the shim is in front of it.
  bool check_client(const Client& client, const Survey& survey);
  void check_record();
  // In a child process. Returns what was confirmed, or nothing.
  std::string confirm(const Survey& survey, bool on_gpu, std::chrono::seconds limit);

 private:
  [[nodiscard]] std::string pip() const;
  [[nodiscard]] std::string get_fitting() const;
  [[nodiscard]] std::string get_again(const loader::Install& install) const;
  [[nodiscard]] std::string put_in_front() const;
  [[nodiscard]] bool is_installed_for(const Client& client) const;
  void check_zlib(const Survey& survey);

  const Target& target_;
  const loader::Gpus& gpus_;
  Findings& findings_;
};

}  // namespace cudnnshim::cli
