#include "loader/choose/gpus.h"

#include <algorithm>
#include <array>

#include "loader/formats/library_file.h"
#include "loader/os/libraries.h"
#include "loader/os/search_path.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

class Nvml {
 public:
  explicit Nvml(os::Module module) : module_(std::move(module)) {}

  template <class... Arguments>
  int status_of(const char* function, Arguments... arguments) const {
    const os::Code code = module_.handle != nullptr ? os::symbol(module_, function) : nullptr;
    return code != nullptr ? reinterpret_cast<int (*)(Arguments...)>(code)(arguments...)
                           : Gpus::no_nvml;
  }

  template <class... Arguments>
  bool succeeds(const char* function, Arguments... arguments) const {
    return status_of(function, arguments...) == 0;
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

// CUDA reads the list up to the first entry that names no GPU.
void keep_visible(Gpus& gpus, const std::vector<std::string>& ids, bool assumes_order) {
  const auto list = os::environment("CUDA_VISIBLE_DEVICES");
  if (!list || gpus.architectures.empty() || list->find("MIG-") != std::string::npos) return;
  const bool is_ordered =
      os::environment("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
      std::ranges::count(gpus.architectures, gpus.architectures[0]) == std::ssize(ids);
  std::vector<int> architectures;
  std::vector<std::string> names;
  bool is_counted = false;
  for (const std::string& entry : split_list(*list, ',')) {
    const bool is_number = entry[0] >= '0' && entry[0] <= '9';
    const auto named = std::ranges::find_if(ids, [&](auto& id) { return id.starts_with(entry); });
    const ptrdiff_t index = is_number ? leading_number(entry) : named - ids.begin();
    if (index >= std::ssize(ids)) break;
    is_counted |= is_number;
    architectures.push_back(gpus.architectures[index]);
    names.push_back(gpus.names[index]);
  }
  gpus.is_order_unknown = is_counted && !is_ordered && names.size() < ids.size();
  if (gpus.is_order_unknown && !assumes_order) return;
  gpus.hidden = static_cast<int>(std::ssize(ids) - std::ssize(names));
  gpus.architectures = std::move(architectures);
  gpus.names = std::move(names);
}

}  // namespace

std::string capability(int architecture) {
  return std::to_string(architecture / 10) + '.' + std::to_string(architecture % 10);
}

bool is_driver_stub(const os::Path& file) {
  constexpr uint64_t largest_stub = 512 << 10;
  std::error_code error;
  if (file.parent_path().filename() == "stubs" ||
      canonical(file, error).parent_path().filename() == "stubs") {
    return true;
  }
  try {
    LibraryFile library(file);
    return library.contents().size() < largest_stub &&
           !library.first_mentioned({"stub library"}).empty();
  } catch (const BadFile&) {
    return false;
  }
}

std::optional<os::Path> driver_library(const std::string& name) {
  os::Places places = os::search_path(os::loaded_libraries().front().file);
  std::ranges::copy_if(os::usual_places(), std::back_inserter(places),
                       [](auto& place) { return place.origin == os::Origin::driver_folder; });
  for (const os::Place& place : places) {
    const os::Path file = place.path / name;
    // Calling a stub of NVML prints a banner into the host's output.
    if (place.origin != os::Origin::working_folder && LibraryFile::try_open(file) &&
        !is_driver_stub(file)) {
      return file;
    }
  }
  return std::nullopt;
}

Gpus query_gpus(bool assumes_order) {
  const auto file = driver_library(os::is_windows ? "nvml.dll" : "libnvidia-ml.so.1");
  const Nvml nvml(file ? os::load(*file) : os::Module{});
  Gpus gpus;
  gpus.nvml_status = nvml.status_of("nvmlInit_v2");
  if (gpus.nvml_status != 0) return gpus;

  // The second form asks the CUDA library, which a compatibility package makes newer than the
  // driver.
  if (int cuda = 0; nvml.succeeds("nvmlSystemGetCudaDriverVersion_v2", &cuda) ||
                    nvml.succeeds("nvmlSystemGetCudaDriverVersion", &cuda)) {
    gpus.cuda_major = cuda / 1000;
    gpus.cuda_minor = cuda % 1000 / 10;
  }
  gpus.driver = nvml.text("nvmlSystemGetDriverVersion");
  std::vector<std::string> ids;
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
    ids.push_back(nvml.text("nvmlDeviceGetUUID", device));
  }
  keep_visible(gpus, ids, assumes_order);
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
