// A diagnosis in the making, and what its checks share.
#pragma once

#include "loader/cli/doctor/cure.h"
#include "loader/cli/doctor/diagnosis.h"

namespace cudnnshim::cli {

cause::NoUsableCudnn nothing_usable(const Outlook& outlook);

class Examination {
 public:
  struct Trial {
    Tried tried = Tried::no;
    std::optional<cause::FailedTrial> failure{};
  };

  Examination(const Target& target, const Machine& machine, const DoctorOptions& options)
      : found{target, machine},
        cures(target, machine.gpus, options.spares_packages),
        outlooks(machine.gpus),
        options_(options) {}

  // One cause is one finding: one of the same kind about the same `subject` takes this one in.
  void add(Finding finding, const std::string& subject = {});
  // `level` is the client's, or 0.
  void add_notes_on(const loader::Installation& cudnn, int level);
  void check_stub(const os::Path& driver, bool is_known_stub, const ClientNeeds* client);
  [[nodiscard]] Severity of_machine() const;

  // Level 0 is that of the newest cuDNN there is. `only` stands for CUDNNSHIM_PATH.
  const Outlook& outlook(int level, const loader::Host& host, std::vector<os::Path> only);
  // Each is tried once, and only a whole one.
  const Trial& trial_of(const loader::Installation& cudnn, const Outlook& outlook);

  Diagnosis found;
  Cures cures;
  Outlooks outlooks;

 private:
  const DoctorOptions& options_;
  std::map<std::string, size_t> finding_numbers_;
  std::map<std::string, Trial> trials_;
};

// Adds the client, and all that is wrong for it.
void check_client(Examination& exam, ClientNeeds needs);

}  // namespace cudnnshim::cli
