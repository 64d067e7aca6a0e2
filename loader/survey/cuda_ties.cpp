#include "loader/survey/cuda_ties.h"

#include <algorithm>

#include "loader/formats/library_file.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/places.h"

namespace cudnnshim::loader {
namespace {

// Each calls functions that came with its own minor of CUDA 12 to the library that it links.
struct TiedLibrary {
  std::string_view wheel, links;
  std::array<std::string_view, 9> by_minor;
};
constexpr std::array<TiedLibrary, 2> tied_libraries{{
    {"cusolver",
     "cublas",
     {"11.4.3.1", "11.4.5.107", "11.5.2.141", "11.5.4.101", "11.6.1.9", "11.6.3.83", "11.7.1.2", "",
      "11.7.3.90"}},
    {"cusparse",
     "nvjitlink",
     {"12.0.1.140", "12.1.0.106", "12.1.2.141", "12.2.0.103", "12.3.1.170", "12.5.1.3", "12.5.4.2",
      "", "12.5.8.93"}},
}};

// A function starts with its library's stem, but cublasLtCreate is not of libcublas.
bool lacks_functions_for(const os::Path& file, const os::Path& user) {
  const CudaLibrary* row = cuda_library(to_text(file.filename()));
  const auto library = LibraryFile::try_open(file);
  const auto linker = LibraryFile::try_open(user);
  if (row == nullptr || !library || !linker) return false;
  // TensorFlow opens it by name, and links functions of the same names from its own library.
  const std::string key = name_key(to_text(file.filename()));
  if (std::ranges::none_of((*linker)->needed, [&](auto& name) { return name_key(name) == key; }))
    return false;
  std::vector<std::string> longer_stems;
  for (const auto* needed : {&(*linker)->needed, &(*library)->needed}) {
    for (const std::string& name : *needed)
      longer_stems.push_back(LibraryName(to_path(name.substr(0, name.find('-')))).stem);
  }
  std::erase_if(longer_stems, [&](auto& stem) { return stem.size() <= row->stem.size(); });
  for (const std::string start : {"", "__"}) {
    for (const std::string& function : (*linker)->imports(start + std::string(row->stem))) {
      const std::string plain = lower_case(function.substr(start.size()));
      const auto is_its = [&](const std::string& stem) { return plain.starts_with(stem); };
      if (std::ranges::none_of(longer_stems, is_its) && !(*library)->exported(function))
        return true;
    }
  }
  return false;
}

}  // namespace

bool goes_with(const os::Path& file, const os::Path& asker, const Python& python) {
  try {
    const std::vector<os::Path> wheels = wheel_folders(python);
    const auto is_lacking_in_wheels = [&](const std::string& name) {
      const auto has_it = [&](const os::Path& folder) { return is_there(folder / to_path(name)); };
      const auto folder = std::ranges::find_if(wheels, has_it);
      return folder != wheels.end() && lacks_functions_for(*folder / to_path(name), file);
    };
    return !lacks_functions_for(file, asker) &&
           std::ranges::none_of(LibraryFile(file)->needed, is_lacking_in_wheels);
  } catch (const BadFile&) {
    return true;  // Nothing is known against it.
  }
}

std::string release_beside_wheels(const CudaLibrary& library, int cuda_major,
                                  const Python& python) {
  const auto* tied = std::ranges::find(tied_libraries, library.wheel, &TiedLibrary::wheel);
  if (tied == tied_libraries.end() || cuda_major != 12) return {};
  const std::string start = "nvidia_" + std::string(tied->links) + "_cu12-12.";
  for (const os::Path& packages : python.package_folders) {
    for (const os::Path& record : entries_of(packages, start)) {
      const size_t minor = leading_number(to_text(record.filename()).substr(start.size()));
      if (minor < tied->by_minor.size()) return std::string(tied->by_minor.at(minor));
    }
  }
  return {};
}

}  // namespace cudnnshim::loader
