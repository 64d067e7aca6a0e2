#include "loader/choose/gpus.h"

#include <algorithm>
#include <array>

#include "loader/formats/library_file.h"
#include "loader/os/libraries.h"
#include "loader/os/search_path.h"

namespace cudnnshim::loader {
namespace {

class Nvml {
 public:
  explicit Nvml(os::Module module) : module_(std::move(module)) {}

  template <class... Arguments>
  bool succeeds(const char* function, Arguments... arguments) const {
    const os::Code code = module_.handle != nullptr ? os::symbol(module_, function) : nullptr;
    return code != nullptr && reinterpret_cast<int (*)(Arguments...)>(code)(arguments...) == 0;
  }

  template <class... Arguments>
  std::string text(const char* function, Arguments... arguments) const {
    std::array<char, 128> answer{};
    return succeeds(function, arguments..., answer.data(), unsigned{answer.size() - 1})
               ? answer.data()
               : "";
  }

 private:
  os::Module module_;
};

// Calling a stub of NVML prints a banner into the host's output.
bool is_stub(const os::Path& file, LibraryFile& library) {
  constexpr uint64_t largest_stub = 512 << 10;
  std::error_code error;
  return file.parent_path().filename() == "stubs" ||
         canonical(file, error).parent_path().filename() == "stubs" ||
         (library.contents().size() < largest_stub &&
          !library.first_mentioned({"stub library"}).empty());
}

}  // namespace

std::string capability(int architecture) {
  return std::to_string(architecture / 10) + '.' + std::to_string(architecture % 10);
}

std::optional<os::Path> driver_library(const std::string& name) {
  os::Places places = os::search_path(os::loaded_libraries().front().file);
  std::ranges::copy_if(os::usual_places(), std::back_inserter(places),
                       [](auto& place) { return place.origin == os::Origin::driver_folder; });
  for (const os::Place& place : places) {
    const os::Path file = place.path / name;
    const auto library = LibraryFile::try_open(file);
    try {
      if (library && place.origin != os::Origin::working_folder && !is_stub(file, *library)) {
        return file;
      }
    } catch (const BadFile&) {
      continue;
    }
  }
  return std::nullopt;
}

Gpus query_gpus() {
  const auto file = driver_library(os::is_windows ? "nvml.dll" : "libnvidia-ml.so.1");
  const Nvml nvml(file ? os::load(*file) : os::Module{});
  if (!nvml.succeeds("nvmlInit_v2")) return {};

  Gpus gpus;
  // The second form asks the CUDA library, which a compatibility package makes newer than the
  // driver.
  if (int cuda = 0; nvml.succeeds("nvmlSystemGetCudaDriverVersion_v2", &cuda) ||
                    nvml.succeeds("nvmlSystemGetCudaDriverVersion", &cuda)) {
    gpus.cuda_major = cuda / 1000;
    gpus.cuda_minor = cuda % 1000 / 10;
  }
  gpus.driver = nvml.text("nvmlSystemGetDriverVersion");
  unsigned count = 0;
  nvml.succeeds("nvmlDeviceGetCount_v2", &count);
  for (unsigned i = 0; i < count; ++i) {
    void* device = nullptr;
    int major = 0;
    int minor = 0;
    if (!nvml.succeeds("nvmlDeviceGetHandleByIndex_v2", i, &device) ||
        !nvml.succeeds("nvmlDeviceGetCudaComputeCapability", device, &major, &minor)) {
      gpus.architectures.clear();  // The unknown one may be the one that fits.
      break;
    }
    gpus.architectures.push_back(major * 10 + minor);
    gpus.names.push_back(nvml.text("nvmlDeviceGetName", device));
  }
  nvml.succeeds("nvmlShutdown");
  return gpus;
}

Fit fit_of(const GpuCode& code, const Gpus& gpus) {
  const bool are_known = !code.native.empty() && !gpus.architectures.empty();
  const auto is_too_old = [&](int gpu) {
    return gpu < *code.native.begin() && (code.portable.empty() || gpu < *code.portable.begin());
  };
  const auto is_native = [&](int gpu) {
    return std::ranges::any_of(code.native,
                               [&](int built) { return built / 10 == gpu / 10 && built <= gpu; });
  };
  if (are_known && std::ranges::all_of(gpus.architectures, is_too_old)) return Fit::gpu_too_old;
  if (gpus.cuda_major != 0 && code.cuda_major > gpus.cuda_major) return Fit::driver_too_old;
  return !are_known || std::ranges::all_of(gpus.architectures, is_native) ? Fit::native
                                                                          : Fit::partly;
}

}  // namespace cudnnshim::loader
