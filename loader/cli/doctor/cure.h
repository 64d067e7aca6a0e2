// The fourth step: which actions close a gap.
#pragma once

#include "loader/cli/doctor/actions.h"
#include "loader/cli/install/reach.h"
#include "loader/cli/target/outlook.h"

namespace cudnnshim::cli {

// One client, with what the shim would find for it.
struct Patient {
  const ClientNeeds& needs;
  const Today& today;
  const Outlook& outlook;
  Reach reach;
};

// The cuDNN to fetch for a client.
loader::Fitting fitting_for(const ClientNeeds& needs, int level, const loader::Gpus& gpus,
                            Version oldest = {});

class Cures {
 public:
  // With `spares_packages`, nothing is installed into a Python: all that is fetched goes to the
  // store.
  Cures(const Target& target, const loader::Gpus& gpus, bool spares_packages);

  [[nodiscard]] Patient patient(const ClientNeeds& needs, const Today& today,
                                const Outlook& outlook) const {
    return {needs, today, outlook, {target_, root_, needs, today}};
  }

  // `usable` has those that would serve the client through the shim, best first.
  Plan for_cudnn(const Patient& patient, const std::vector<const loader::Installation*>& usable);
  Plan for_library(const Patient& patient, const loader::Gap& gap);
  // For a file that must not be found first.
  static Plan out_of_the_way(const os::Path& file);

  Plan shim_in_front(const Patient* patient);
  // For the machine, and no client in particular.
  [[nodiscard]] Plan fitting_cudnn() const;
  [[nodiscard]] Plan same_cudnn_again(const loader::Installation& cudnn) const;
  [[nodiscard]] Plan get(const Package& package) const { return get(package, own_packages()); }

 private:
  Plan serve(const Patient& patient, const os::Path& folder, int major, bool is_chosen);
  Plan fetch_cudnn(const Patient& patient);
  std::optional<os::Path> have(const Patient& patient, const std::string& name,
                               const os::Path& broken, Plan& plan, int depth = 0);
  [[nodiscard]] std::optional<Package> package_with(const std::string& name,
                                                    int clients_cuda) const;
  [[nodiscard]] Plan get(const Package& package, const os::Path& packages) const;
  [[nodiscard]] os::Path own_packages() const;
  [[nodiscard]] os::Path packages_for(const Patient& patient, const Package& package) const;
  Plan install(os::Path cudnn = {}, bool wants_shim = true);
  [[nodiscard]] Plan run(const Patient& patient) const;

  const Target& target_;
  const loader::Gpus& gpus_;
  bool spares_packages_;
  os::Path root_;
  std::optional<bool> installs_whole_;
};

}  // namespace cudnnshim::cli
