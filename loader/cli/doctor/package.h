// A library that can be fetched from NVIDIA, and the programs that can fetch its wheel.
#pragma once

#include "loader/choose/advice.h"
#include "loader/cli/target/target.h"
#include "loader/formats/cuda_libraries.h"

namespace cudnnshim::cli {

struct Package {
  static Package of(const loader::Fitting& cudnn) {
    return {nullptr, cudnn.cuda_major, cudnn.sound, cudnn.allowed};
  }

  [[nodiscard]] std::string title() const;
  // For pip.
  [[nodiscard]] std::string spec(loader::Releases releases) const;
  [[nodiscard]] std::string spec() const { return spec(preferred); }
  // Its place in the store, and the folder of its libraries below that or below site-packages.
  [[nodiscard]] os::Path entry() const;
  [[nodiscard]] os::Path folder() const;
  // What it is good for: any other has the same name and requirements.
  bool operator==(const Package& other) const { return entry_name() == other.entry_name(); }
  [[nodiscard]] std::string entry_name() const;

  const loader::CudaLibrary* library;  // Null for cuDNN.
  int cuda_major;
  loader::Releases preferred{}, allowed{};  // Of cuDNN.
};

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
