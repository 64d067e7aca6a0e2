#include "loader/choose/gpus.h"

#include <algorithm>
#include <array>

#include "loader/formats/library_file.h"
#include "loader/os/search_path.h"
#include "loader/os/text.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::loader {
namespace {

template <class... Arguments>
std::string nvml_text(const Driver& nvml, const char* function, Arguments... arguments) {
  std::array<char, 128> text{};
  return nvml.succeeds(function, arguments..., text.data(), unsigned{text.size() - 1}) ? text.data()
                                                                                       : "";
}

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
  const Disk disk;
  for (const os::Place& place : places) {
    // No driver is in a folder for one kind of processor, and a path can have hundreds of places.
    const bool may_have_it = place.origin == os::Origin::loader_cache ||
                             (place.origin != os::Origin::working_folder &&
                              os::entry_at(place.path / name).kind != os::Entry::Kind::none);
    auto file = may_have_it ? find_on({place}, name, disk) : std::nullopt;
    // Calling a stub of NVML prints a banner into the host's output.
    if (file && !is_driver_stub(*file)) return file;
  }
  return std::nullopt;
}

Gpus query_gpus(bool assumes_order) {
  const auto file = driver_library(os::nvml_name);
  const Driver nvml(file ? os::load(*file) : os::Module{});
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
  gpus.driver = nvml_text(nvml, "nvmlSystemGetDriverVersion");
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
    gpus.names.push_back(nvml_text(nvml, "nvmlDeviceGetName", device));
    ids.push_back(nvml_text(nvml, "nvmlDeviceGetUUID", device));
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
  // Up to Hopper, an older cuDNN gets by on its PTX.
  constexpr int first_blackwell = 100;
  if (are_known && code.has_last_gpu && *code.native.rbegin() < first_blackwell &&
      std::ranges::min(gpus.architectures) >= first_blackwell) {
    return Fit::gpu_too_new;
  }
  if (gpus.cuda_major != 0 && code.cuda_major > gpus.cuda_major) return Fit::driver_too_old;
  return !are_known || std::ranges::all_of(gpus.architectures, is_native) ? Fit::native
                                                                          : Fit::partly;
}

}  // namespace cudnnshim::loader
