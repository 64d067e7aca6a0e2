// `kernels_of GPU CUDA FILE...`, as in `86 12040`, prints what becomes of each ELF or PE file's
// kernels.
#include <iostream>

#include "loader/formats/fatbin.h"

int main(int count, char** arguments) try {
  using namespace cudnnshim::loader;
  const int cuda = std::stoi(arguments[2]);
  const GpuAndDriver machine{std::stoi(arguments[1]), cuda / 1000, cuda % 1000 / 10};
  for (int i = 3; i < count; ++i) {
    std::optional<Kernels> kernels;
    if (std::string_view(arguments[i]).ends_with(".dll")) {
      std::ifstream stream(arguments[i], std::ios::binary);
      BoundedFile file(stream);
      kernels = judge_fatbin(file, read_pe(file)->section(".nv_fatbin").value_or(Range{}), machine);
    } else if (const auto library = LibraryFile::try_open(arguments[i])) {
      kernels = judge_kernels(*library, machine);
    }
    constexpr std::array names{"native", "jit", "none"};
    std::cout << (kernels ? names[static_cast<size_t>(kernels->run)] : "-") << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
