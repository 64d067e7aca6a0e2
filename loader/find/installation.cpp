#include "loader/install.h"

#include <algorithm>

#include "loader/dependencies.h"
#include "loader/folders.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::loader {
namespace {

// Parts that other parts need export their release for them to check, a byte for each number.
std::optional<Version> exported_release(const std::string& part, LibraryFile& library) {
  for (const char* ending : {"_version", "_infer_version"}) {
    if (const auto address = library->exported("cudnn_" + part + ending)) {
      const auto packed = library.contents().number<int32_t>(library->offset_of(*address));
      return Version{packed >> 16, packed >> 8 & 0xFF, packed & 0xFF};
    }
  }
  return std::nullopt;
}

std::optional<Version> labelled_release(const os::Path& file, LibraryFile& library) {
  // On Linux, all but the wheels make the name a link to one with the whole version.
  std::error_code error;
  const std::string label =
      os::is_windows ? library->label() : LibraryName(canonical(file, error)).version;
  return std::ranges::count(label, '.') >= 2 ? Version::parse(label) : std::nullopt;
}

std::optional<Version> release_of(const os::Path& file, LibraryFile& library, int major) {
  try {
    auto release = exported_release(LibraryName(file).part(), library);
    if (!release) release = labelled_release(file, library);
    return release && release->major == major ? release : std::nullopt;
  } catch (const BadFile&) {
    return std::nullopt;
  }
}

GpuCode gpu_code_of(LibraryFile& library) {
  try {
    const auto section = library->section(".nv_fatbin");
    return section ? read_fatbin(library.contents(), *section) : GpuCode{};
  } catch (const BadFile&) {
    return {};
  }
}

bool is_jit_edition(const Install& install) {
  return install.major == 9 && std::ranges::all_of(required_parts(9), [&](std::string_view part) {
           const os::Path file = install.file_of(part);
           return is_there(file) == (file == install.base || part == jit_part);
         });
}

void inspect_file(Install& install, const os::Path& file, const IsAvailable& is_available) {
  LibraryFile library(file);
  if (file == install.base) {
    install.version = release_of(file, library, install.major);
  } else {
    reject_shim(library);
    check_release(install, file, library);
  }
  if (install.gpu_code.native.empty()) install.gpu_code = gpu_code_of(library);
  for (const std::string& name : library->needed) {
    const bool is_part = !LibraryName(to_path(name)).part().empty();
    // The driver is the machine's: without one, no other install would do better.
    const bool is_installs = !is_part && !is_virtual(name) && lower_case(name) != driver_name;
    if (is_installs && !is_available(name, install.folder())) {
      throw BadFile("it needs " + name + ", which was not found");
    }
  }
}

}  // namespace

os::Path Install::file_of(std::string_view part) const { return folder() / part_name(part, major); }

std::string Install::description() const {
  std::string text = "cuDNN " + (version ? version->text() : std::to_string(major));
  if (gpu_code.cuda_major != 0) text += " for CUDA " + std::to_string(gpu_code.cuda_major);
  return text + " at " + to_text(front);
}

void inspect(Install& install, const IsAvailable& is_available) {
  install.is_jit_edition = is_jit_edition(install);
  std::vector<os::Path> files{install.base};
  for (const std::string_view part : required_parts(install.major)) {
    const os::Path file = install.file_of(part);
    const bool is_required = !install.is_jit_edition || part == jit_part;
    if (is_required && file != install.base) files.push_back(file);
  }
  for (const os::Path& file : files) {
    try {
      inspect_file(install, file, is_available);
    } catch (const BadFile& problem) {
      install.faults.push_back({file, problem.what()});
    }
  }
  install.missing_cublas = find_missing_cublas(install, is_available);
}

void reject_shim(LibraryFile& library) {
  if (library->exported(shim_mark)) throw BadFile("it is a copy of cudnnshim");
}

bool check_release(const Install& install, const os::Path& file, LibraryFile& part) {
  const auto release = release_of(file, part, install.major);
  if (!release || !install.version) return false;
  if (*release == *install.version) return true;
  throw BadFile("it is of cuDNN " + release->text() + ", and " + to_text(install.base.filename()) +
                " is of " + install.version->text());
}

std::string find_missing_cublas(const Install& install, const IsAvailable& is_available) {
  // Earlier builds link cuBLAS, and the JIT edition does without.
  const int cuda = install.gpu_code.cuda_major;
  if (install.major < 8 || cuda < 11 || install.is_jit_edition) return {};
  std::vector<std::string> names{library_name("cublasLt", cuda)};
  if (install.major == 8) names.push_back(library_name("cublas", cuda));
  for (const std::string& name : names) {
    if (!is_available(name, install.folder())) return name;
  }
  return {};
}

}  // namespace cudnnshim::loader
