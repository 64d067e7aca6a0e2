// The fourth step: which actions close a gap.
#pragma once

#include "loader/cli/doctor/actions.h"
#include "loader/cli/doctor/today.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/loader.h"
#include "loader/places/companions.h"

namespace cudnnshim::cli {

// One client, with what the shim would find for it.
struct Patient {
  const ClientNeeds& needs;
  const Today& today;
  const loader::Survey& survey;
  const loader::Companions& companions;
};

class Cures {
 public:
  Cures(const Target& target, const loader::Gpus& gpus) : target_(target), gpus_(gpus) {}

  // `usable` has those of the survey's that would serve the client through the shim, best first.
  Plan for_cudnn(const Patient& patient, const std::vector<const loader::Installation*>& usable);
  Plan for_library(const Patient& patient, const loader::Gap& gap);
  // A fitting file of that name, wherever the machine has one.
  [[nodiscard]] std::optional<os::Path> locate(const Patient& patient,
                                               const std::string& name) const;
  // For a file that must not be found first.
  static Plan out_of_the_way(const os::Path& file);

  Plan shim_in_front(const Patient* patient);
  // For the machine, and no client in particular.
  [[nodiscard]] Plan fitting_cudnn() const;
  [[nodiscard]] Plan same_cudnn_again(const loader::Installation& cudnn) const;
  static Plan package_of(const loader::CudaLibrary& library, int cuda_major,
                         const os::Path& into = {});

 private:
  Plan serve(const Patient& patient, const os::Path& folder, int major, bool is_chosen);
  Plan fetch_cudnn(const Patient& patient);
  [[nodiscard]] Plan get_cudnn_wheel(const std::string& spec, int cuda_major) const;
  [[nodiscard]] os::Path wheels_folder(const Patient& patient) const;
  bool can_install();

  const Target& target_;
  const loader::Gpus& gpus_;
  std::optional<bool> can_install_;
};

}  // namespace cudnnshim::cli
