// The steps by which someone can do by hand what `fix` would do.
#pragma once

#include <optional>

#include "loader/cli/doctor/actions.h"
#include "loader/cli/install/route.h"

namespace cudnnshim::cli {

class Adviser {
 public:
  // With `spares_packages`, nothing is installed into a Python: all goes to the store.
  Adviser(const Target& target, const loader::Gpus& gpus, bool spares_packages)
      : target_(target), gpus_(gpus), spares_packages_(spares_packages) {}

  // For some of a client's supplies. Empty if one of them is blocked.
  Steps for_supplies(const ClientSupplies& client, const Route& route,
                     const std::vector<const Supply*>& some);

  // For a file that must not be found first.
  static Steps out_of_the_way(const os::Path& file);

  // A build of it that fits the GPU and the driver, if one is known.
  [[nodiscard]] Steps other_build(const loader::Framework& framework) const;

  // For the machine, and no client in particular.
  [[nodiscard]] Steps fitting_cudnn() const;
  [[nodiscard]] Steps same_cudnn_again(const loader::Installation& cudnn) const;
  [[nodiscard]] Steps get(const Package& package) const {
    return get(package, unless_refused(own_packages(), package));
  }

 private:
  [[nodiscard]] Steps mended_in_place(const ClientSupplies& client) const;
  [[nodiscard]] Steps get(const Package& package, const os::Path& packages) const;
  [[nodiscard]] os::Path own_packages() const;
  [[nodiscard]] os::Path packages_for(const Start& start, const Package& package) const;
  [[nodiscard]] os::Path unless_refused(const os::Path& packages, const Package& package) const;
  Steps delivery(const ClientSupplies& client, const Route& route, const os::Path& pinned);

  const Target& target_;
  const loader::Gpus& gpus_;
  bool spares_packages_;
  std::optional<bool> can_install_;
  std::optional<Package> pythons_cudnn_;  // A second wheel would overwrite it.
};

}  // namespace cudnnshim::cli
