// A diagnosis in the making, and what its checks share.
#pragma once

#include <map>

#include "loader/cli/doctor/advice.h"
#include "loader/cli/doctor/diagnosis.h"

namespace cudnnshim::cli {

class Examination {
 public:
  struct Trial {
    Tried tried = Tried::no;
    std::optional<cause::FailedTrial> failure{};
  };

  Examination(const Target& target, const Machine& machine, const DoctorOptions& options);

  // One cause is one finding: one of the same kind about the same `subject` takes this one in.
  void add(Finding finding, const std::string& subject = {});

  [[nodiscard]] cause::ComputesWrongly known_faults_of(const loader::Installation& cudnn) const;
  void check_stub(const os::Path& driver, bool is_known_stub, const Start* client);
  [[nodiscard]] Severity of_machine() const;

  // Once for each level.
  void note_choice(const loader::Survey& survey, const loader::Host& host);
  // Each is tried once, and only a whole one. With no host, only an earlier trial is given.
  const Trial& trial_of(const loader::Installation& cudnn, const loader::Host* host = nullptr);

  const DoctorOptions& options;
  Diagnosis found;
  std::vector<os::Path> named;  // CUDNNSHIM_PATH, or the cuDNN that is the target.
  os::Path root;
  Adviser adviser;
  SupplyPlanner planner;

 private:
  std::optional<loader::Request> fatal_request(const Loading& today);

  std::map<std::tuple<size_t, Severity, cause::Plain, std::string>, size_t> finding_numbers_;
  std::map<std::vector<os::Path>, Trial> trials_;
  std::map<os::Path, std::optional<loader::Request>> fatal_requests_;  // By front.
};

// Adds the client with that index, and all that is wrong for it.
void check_client(Examination& exam, size_t index);

// Whether the GPU runs the kernels of the clients and their libraries.
void check_kernels(Examination& exam);
// The same for one cuDNN, which is found to fit or not by other checks.
void note_kernels(Examination& exam, const loader::Installation& cudnn);

// What the frameworks' probes have shown beyond that, and the builds for the CPU.
void check_frameworks(Examination& exam);
// Two releases in one process.
void check_clashes(Examination& exam);

// What an earlier `install` or `fix` has left. It comes after the clients.
void check_repair(Examination& exam);

}  // namespace cudnnshim::cli
