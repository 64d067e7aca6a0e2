// The programs that can fetch a wheel.
#pragma once

#include "loader/choose/package.h"
#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

using loader::Package;

struct WheelInstaller {
  // The arguments that unpack one wheel into a folder, less the wheel's spec.
  [[nodiscard]] std::vector<std::string> arguments_for(const os::Path& folder) const;

  os::Path program;
  std::vector<std::string> install;  // Its first arguments.
  bool is_uv = false;
};

// The target's own comes first, since it has that environment's settings.
std::vector<WheelInstaller> wheel_installers(const Target& target);

bool has_own_pip(const Target& target);

}  // namespace cudnnshim::cli
