#include "loader/cli/doctor/machine.h"

#include <cstdio>

#include "loader/cli/target/target.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

constexpr int nvml_mismatch = 18;

// "8.6" as 8 and 6, and "12" as 12 and -1.
std::optional<std::pair<int, int>> typed_numbers(std::string_view typed) {
  std::string text = lower_case(typed);
  for (const std::string_view start : {"sm_", "sm", "compute_", "cuda", "cu", " "}) {
    if (text.starts_with(start)) text.erase(0, start.size());
  }
  if (leading_number(text) <= 0 || text.find_first_not_of("0123456789.") != std::string::npos) {
    return std::nullopt;
  }
  const size_t dot = text.find('.');
  return {
      {leading_number(text), dot != std::string::npos ? leading_number(text.substr(dot + 1)) : -1}};
}

loader::Gpus named_gpus(const DoctorOptions& options) {
  loader::Gpus gpus;
  for (const std::string& each : split_list(options.gpu, ',')) {
    const auto [major, minor] = typed_numbers(each).value_or(std::pair(0, 0));
    const int architecture = minor >= 0 ? major * 10 + minor : major < 20 ? major * 10 : major;
    if (architecture < 20 || architecture >= 200 || minor > 9) {
      throw UsageError("--gpu takes a compute capability such as 8.6, not " + each);
    }
    gpus.architectures.push_back(architecture);
    gpus.names.emplace_back("given with --gpu");
  }
  if (options.driver.empty()) return gpus;
  const auto [major, minor] = typed_numbers(unwrapped(options.driver)).value_or(std::pair(0, 0));
  if (major < 7 || major >= 50) {
    throw UsageError("--driver takes the CUDA version that nvidia-smi shows, such as 12.4, not " +
                     options.driver);
  }
  gpus.cuda_major = major;
  gpus.cuda_minor = std::max(minor, 0);
  return gpus;
}

void ask_driver(Machine& machine, std::chrono::seconds limit) {
  const os::Finished child = os::run_self({driver_child_command}, limit);
  machine.ending =
      child.timed_out ? "no answer in " + std::to_string(limit.count()) + " s" : child.ending;
  loader::Gpus told;
  for (const std::string& line : split_list(child.output, '\n')) {
    const std::string rest = line.substr(line.find(' ') + 1);
    const int number = leading_number(rest);
    if (line.starts_with("status ")) machine.status = number;
    if (line.starts_with("cuda ")) {
      told.cuda_major = number / 1000;
      told.cuda_minor = number % 1000 / 10;
    }
    if (line.starts_with("gpu ")) {
      told.architectures.push_back(number);
      told.names.push_back(rest.substr(rest.find(' ') + 1));
    }
  }
  loader::Gpus& gpus = machine.gpus;
  if (told.architectures.empty() || (gpus.nvml_status == 0 && !gpus.is_order_unknown)) return;
  told.nvml_status = gpus.nvml_status;
  told.driver = gpus.driver;
  gpus = told;
}

}  // namespace

bool Machine::can_compute() const {
  const auto first = loader::find_on(loader::path_of_any_program(), loader::driver_name);
  return !is_another && !gpus.architectures.empty() && !driver.empty() && status == 0 &&
         ending.empty() && !loader::is_driver_stub(first.value_or(""));
}

Machine examine_machine(const DoctorOptions& options) {
  if (!options.gpu.empty() || !options.driver.empty()) return {named_gpus(options), true, {}};
  Machine machine{loader::query_gpus(true), false,
                  loader::driver_library(loader::driver_name).value_or("")};
  // Starting CUDA takes as long as the test of the GPU.
  const bool is_all_known = machine.gpus.nvml_status == 0 && !machine.gpus.is_order_unknown;
  if (!machine.driver.empty() && !options.only_inspects &&
      !(options.skips_gpu_test && is_all_known)) {
    ask_driver(machine, std::chrono::seconds(options.seconds));
  }
  const bool has_cuda_started = machine.status == 0 && !machine.gpus.architectures.empty();
  if (machine.gpus.nvml_status == nvml_mismatch && !has_cuda_started)
    machine.status = driver_mismatch;
  return machine;
}

void print_drivers_answers() {
  const auto driver = loader::Driver::load_cuda();
  std::printf("\nstatus %d\n", std::max(0, driver.status_of("cuInit", 0U)));
  if (int version = 0; driver.succeeds("cuDriverGetVersion", &version))
    std::printf("cuda %d\n", version);
  int count = 0;
  driver.succeeds("cuDeviceGetCount", &count);
  for (int i = 0, device = 0; i < count && driver.succeeds("cuDeviceGet", &device, i); ++i)
    std::printf("gpu %d %s\n", driver.architecture_of(device), driver.name_of(device).c_str());
}

}  // namespace cudnnshim::cli
