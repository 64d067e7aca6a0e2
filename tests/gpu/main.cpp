// Runs the GPU tests. With CUDNNSHIM_TEST_COVERAGE set to a file, a run that passes writes the
// lines of symbols/data/gpu_checked.txt there.
#define DOCTEST_CONFIG_IMPLEMENT
#include <fstream>
#include <iostream>
#include <map>

#include "loader/cli/selftest/checks/device.h"

namespace {

void write_coverage(const std::string& file) {
  std::map<std::string_view, std::string> levels;
  for (int level = 4; level <= 9; ++level) {
    for (const std::string_view name : cudnnshim::test::Cudnn::at(level).succeeded) {
      levels[name] += (levels[name].empty() ? "" : ",") + std::to_string(level);
    }
  }
  std::ofstream out(file);
  out << "# Functions that the GPU tests called with success on cuDNN 9. See docs/testing.md.\n";
  for (const auto& [name, list] : levels) out << list << ' ' << name << '\n';
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  constexpr int skipped = 77;
  if (!cudnnshim::test::open_gpu()) {
    std::cout << "skipped: this machine has no NVIDIA GPU\n";
    return skipped;
  }
  const int result = doctest::Context(argc, argv).run();
  const auto coverage = cudnnshim::os::environment("CUDNNSHIM_TEST_COVERAGE");
  if (result == 0 && coverage) write_coverage(*coverage);
  return result;
}
