// A library that can be fetched from NVIDIA.
#pragma once

#include <optional>
#include <string>

#include "loader/choose/advice.h"
#include "loader/formats/cuda_libraries.h"

namespace cudnnshim::loader {

struct Package {
  static Package of(const Fitting& cudnn) {
    return {nullptr, cudnn.cuda_major, cudnn.sound, cudnn.allowed};
  }
  // The one that has a file of that name, for the client's CUDA if several have.
  static std::optional<Package> with(const std::string& name, int clients_cuda, const Gpus& gpus);

  [[nodiscard]] std::string title() const;
  // For pip.
  [[nodiscard]] std::string spec(Releases releases) const;
  [[nodiscard]] std::string spec() const { return spec(preferred); }

  [[nodiscard]] bool has_wheel() const;
  // Roughly, in bytes. Unpacked it is larger.
  [[nodiscard]] uintmax_t download_size() const;
  [[nodiscard]] uintmax_t unpacked_size() const { return download_size() * 8 / 5; }

  // Its place in the store while its release is not known, and the folder of its libraries below
  // that or below site-packages.
  [[nodiscard]] os::Path entry() const;
  [[nodiscard]] os::Path folder() const;

  // What it is good for: any other has the same name and requirements.
  bool operator==(const Package& other) const { return entry_name() == other.entry_name(); }
  [[nodiscard]] std::string entry_name() const;
  // "nvidia-cudnn-cu12", which any entry of it starts with.
  [[nodiscard]] std::string name() const;
  // With no bounds. Nothing for a name that we do not give.
  static std::optional<Package> of_entry(const std::string& name);

  const CudaLibrary* library;  // Null for cuDNN.
  int cuda_major;
  Releases preferred{}, allowed{};  // Of cuDNN.
  std::string pinned{};             // The one version to take, of another library.
};

}  // namespace cudnnshim::loader
