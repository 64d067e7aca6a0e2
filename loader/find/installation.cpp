#include "loader/find/installation.h"

#include <algorithm>

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/resolve/resolve.h"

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
  // An ELF file has no label, but all except the wheels make its name a link to one with the
  // version.
  std::error_code error;
  std::string label = library->label();
  if (label.empty()) label = LibraryName(canonical(file, error)).version;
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

// A wheel's engines do not say their release, so the parts around them speak for them.
bool shows_other_release(const os::Path& folder, Version release) {
  return std::ranges::any_of(required_parts(release.major), [&](std::string_view part) {
    return release_at(folder / part_name(part, release.major), release.major).value_or(release) !=
           release;
  });
}

void find_parts_elsewhere(Installation& installation, Version release, const os::Places& path) {
  const auto is_same_release = [&](const os::Path& file) {
    std::error_code error;
    return release_at(file, release.major).value_or(release) == release &&
           !shows_other_release(file.parent_path(), release) &&
           !shows_other_release(canonical(file, error).parent_path(), release);
  };
  const Disk disk;
  for (const std::string_view part : all_parts(release.major, release)) {
    if (has_entry(installation.file_of(part))) continue;
    for (const os::Place& place : path) {
      const auto file = find_on({place}, part_name(part, release.major), disk);
      if (!file || disk.facts_of(*file).is_shim || !is_same_release(*file)) continue;
      installation.parts_elsewhere.emplace(part, *file);
      break;
    }
  }
}

bool is_jit_edition(const Installation& installation) {
  return installation.major == 9 &&
         std::ranges::all_of(required_parts(9), [&](std::string_view part) {
           const os::Path file = installation.file_of(part);
           return is_there(file) == (file == installation.base || part == jit_part);
         });
}

void inspect_file(Installation& installation, const os::Path& file,
                  const IsAvailable& is_available) {
  LibraryFile library(file);
  if (file != installation.base) {
    reject_shim(library);
    const bool is_told = check_release(installation, file, library);
    if (!is_told && installation.version && !is_same(file.parent_path(), installation.folder()) &&
        shows_other_release(file.parent_path(), *installation.version)) {
      throw BadFile("it is from another release than " + to_text(installation.base),
                    Defect::other_version);
    }
  }
  GpuCode& code = installation.gpu_code;
  if (code.native.empty()) code = gpu_code_of(library);
  // NVIDIA promises later GPUs from cuDNN 9 for CUDA 12 on.
  code.has_last_gpu = installation.major < 9 || code.cuda_major == 11;
  for (const std::string& name : library->needed) {
    const bool is_part = !LibraryName(to_path(name)).part().empty();
    // The driver is the machine's: without one, no other install would do better.
    const bool is_its_own = !is_part && !is_virtual(name) && lower_case(name) != driver_name;
    if (is_its_own && !is_available(name, installation.folder())) {
      throw BadFile("it needs " + name + ", which was not found");
    }
  }
}

}  // namespace

std::optional<Version> release_at(const os::Path& file, int major) {
  const auto library = LibraryFile::try_open(file);
  return library ? release_of(file, *library, major) : std::nullopt;
}

os::Path Installation::file_of(std::string_view part) const {
  const auto elsewhere = parts_elsewhere.find(part);
  return elsewhere != parts_elsewhere.end() ? elsewhere->second : folder() / part_name(part, major);
}

std::string Installation::description() const {
  std::string text = "cuDNN " + (version ? version->text() : std::to_string(major));
  if (gpu_code.cuda_major != 0) text += " for CUDA " + std::to_string(gpu_code.cuda_major);
  return text + " at " + to_text(front);
}

void inspect(Installation& installation, const os::Places& path, const IsAvailable& is_available) {
  installation.version = release_at(installation.base, installation.major);
  if (installation.version) find_parts_elsewhere(installation, *installation.version, path);
  installation.is_jit_edition = is_jit_edition(installation);
  std::vector<os::Path> files{installation.base};
  for (const std::string_view part : required_parts(installation.major)) {
    const os::Path file = installation.file_of(part);
    const bool is_required = !installation.is_jit_edition || part == jit_part;
    if (is_required && file != installation.base) files.push_back(file);
  }
  if (installation.version && !installation.is_jit_edition) {
    // Its engines do not load without the first of these.
    const auto added = added_parts(*installation.version);
    if (!added.empty()) files.push_back(installation.file_of(added.front()));
  }
  for (const auto& [part, file] : installation.parts_elsewhere) {
    if (std::ranges::count(files, file) == 0) files.push_back(file);
  }
  for (const os::Path& file : files) {
    try {
      inspect_file(installation, file, is_available);
    } catch (const BadFile& problem) {
      installation.faults.push_back({file, problem.what(), problem.defect});
    }
  }
}

std::vector<std::string> companions_of(const Installation& installation) {
  std::vector<std::string> names;
  for (const char* stem : {"cublasLt", "cublas", "nvrtc"}) {
    names.push_back(cuda_name(stem, installation.gpu_code.cuda_major));
  }
  std::erase(names, "");
  return names;
}

void reject_shim(LibraryFile& library) {
  if (is_shim(library)) throw BadFile("it is a copy of cudnnshim");
}

bool check_release(const Installation& installation, const os::Path& file, LibraryFile& part) {
  const auto release = release_of(file, part, installation.major);
  if (!release || !installation.version) return false;
  if (*release == *installation.version) return true;
  throw BadFile("it is from cuDNN " + release->text() + ", but " +
                    to_text(installation.base.filename()) + " is from " +
                    installation.version->text(),
                Defect::other_version);
}

std::string find_missing_cublas(const Installation& installation, const IsAvailable& is_available) {
  // Earlier builds link cuBLAS, and the JIT edition does without.
  const int cuda = installation.gpu_code.cuda_major;
  if (installation.major < 8 || cuda < 11 || installation.is_jit_edition) return {};
  std::vector<std::string> names{library_name("cublasLt", cuda)};
  if (installation.major == 8) names.push_back(library_name("cublas", cuda));
  for (const std::string& name : names) {
    if (!is_available(name, installation.folder())) return name;
  }
  return {};
}

}  // namespace cudnnshim::loader
