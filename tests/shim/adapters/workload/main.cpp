// workload LIBRARY LEVEL WRITTEN_FOR FAMILY FIRST_SEED COUNT
// LEVEL is the library's. Where it is 9 and WRITTEN_FOR is less, the calls are ported by hand.
#include <array>
#include <cstdlib>
#include <map>

#include "tests/shim/adapters/workload/trial.h"

namespace cudnnshim::test {
namespace {

// cuDNN leaves parts of its kernels' arguments unset. With the heap's filling on the stack too,
// two runs with different fillings show which.
void fill_stack() {
  static const char* const filling = std::getenv("MALLOC_PERTURB_");
  if (filling == nullptr) return;
  std::array<char, 1 << 17> stack;
  stack.fill(static_cast<char>(std::atoi(filling)));
  asm volatile("" : : "r"(stack.data()) : "memory");
}

char* device_memory() {
  const os::Module driver = os::load("libcuda.so.1");
  const auto call = [&](const char* name, auto... arguments) {
    const auto code = reinterpret_cast<int (*)(decltype(arguments)...)>(os::symbol(driver, name));
    if (code(arguments...) != 0) throw std::runtime_error(name);
  };
  void* context = nullptr;
  char* memory = nullptr;
  call("cuInit", 0);
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxSetCurrent", context);
  call("cuMemAlloc_v2", &memory, 33 * Device::buffer_size);
  return memory;
}

}  // namespace
}  // namespace cudnnshim::test

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace cudnnshim::test;
  const std::map<std::string, void (*)(Trial&)> families{{"convolutions", convolutions},
                                                         {"graphs", graph_convolutions},
                                                         {"layers", layers},
                                                         {"rnns", recurrent_networks},
                                                         {"sequences", sequence_layers}};
  Cudnn cudnn(argv[1], std::stoi(argv[2]));
  cudnn.before_each_call = fill_stack;
  Device device{nullptr, device_memory()};
  if (!Trial::report("create", cudnn.cudnnCreate(&device.handle))) return 1;
  const int first = std::stoi(argv[5]);
  for (int seed = first; seed < first + std::stoi(argv[6]); ++seed) {
    Trial trial(cudnn, device, std::stoi(argv[3]), seed);
    trial.fact("seed", seed);
    families.at(argv[4])(trial);
  }
}
