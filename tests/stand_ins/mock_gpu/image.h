// The code that a client loads: a fat binary, one ELF file of machine code, or PTX.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tests/stand_ins/mock_gpu/driver.h"

namespace mock {

class Image {
 public:
  // Takes the machine code that the GPU can run, or else PTX that the driver could compile for it.
  explicit Image(const void* bytes);

  // Why there is no such code.
  [[nodiscard]] Result status() const { return status_; }

  // The size of each of a kernel's parameters. PTX is not compiled, so it tells nothing.
  std::optional<std::vector<size_t>> parameters_of(const std::string& kernel);

  struct Code;

 private:
  void consider(const Code& code);
  void read_fat_binary(const char* bytes);

  // NVIDIA's libraries keep what they have loaded, but a compiler's output is freed at once.
  struct MachineCode {
    std::string_view packed;
    uint64_t flags;
    size_t size;
    std::string unpacked;
  };

  Result status_ = no_binary_for_gpu;
  std::vector<MachineCode> machine_code_;
};

}  // namespace mock
