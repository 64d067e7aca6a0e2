#include "loader/choose/package.h"

#include <algorithm>

#include "loader/formats/names.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::loader {

std::optional<Package> Package::with(const std::string& name, int clients_cuda, const Gpus& gpus) {
  const CudaLibrary* library = cuda_library(name);
  if (library == nullptr) return std::nullopt;
  const auto has_it = [&](int cuda) {
    const std::string own = library->name_in(cuda);
    return LibraryName(to_path(name)).is_bare() ? cuda == clients_cuda && !own.empty()
                                                : name_key(own) == name_key(name);
  };
  for (const int cuda : {clients_cuda, fitting_release(gpus).cuda_major, 12, 11, 13}) {
    if (has_it(cuda)) return Package{library, cuda};
  }
  return std::nullopt;
}

std::string Package::title() const {
  return std::string(library != nullptr ? library->title : "cuDNN") + " for CUDA " +
         std::to_string(cuda_major);
}

bool Package::has_wheel() const {
  if (library == nullptr) return loader::has_wheel(cuda_major, preferred);
  return !(os::is_on_arm && library->is_apart && cuda_major == CudaLibrary::first_cuda);
}

uintmax_t Package::download_size() const {
  return uintmax_t{1'000'000} * (library != nullptr
                                     ? library->megabytes.at(cuda_major - CudaLibrary::first_cuda)
                                     : download_megabytes(cuda_major, preferred));
}

std::string Package::name() const {
  return std::string(store_entry_start).append(library != nullptr ? library->wheel : "cudnn") +
         "-cu" + std::to_string(cuda_major);
}

std::string Package::spec(Releases releases) const {
  if (!pinned.empty()) {
    const std::string any = library->package_in(cuda_major);
    return any.substr(0, any.find('~')) + "==" + pinned;
  }
  return library != nullptr ? library->package_in(cuda_major)
                            : "nvidia-cudnn-cu" + std::to_string(cuda_major) + releases.text();
}

std::string Package::entry_name() const {
  const auto bound = [](const char* word, Version version) {
    return version.major != 0 ? word + version.text() : "";
  };
  return name() + bound("-from-", allowed.oldest) + bound("-below-", allowed.end);
}

std::optional<Package> Package::of_entry(const std::string& name) {
  const auto after = [&](const std::string& word) {
    const size_t at = name.rfind(word);
    const std::string rest = at != std::string::npos ? name.substr(at + word.size()) : "";
    return rest.substr(0, rest.find('-'));
  };
  const auto bound = [&](const char* word) {
    return Version::parse(after(word)).value_or(Version{});
  };
  const int cuda = leading_number(after("-cu"));
  const Package cudnn{nullptr, cuda};
  const std::string release = after("-");
  if (Package{nullptr, cuda, {}, {bound("-from-"), bound("-below-")}}.entry_name() == name ||
      (Version::parse(release) && cudnn.name() + '-' + release == name)) {
    return cudnn;
  }
  for (const CudaLibrary& each : cuda_libraries()) {
    const Package other{&each, cuda};
    const bool is_numbered = release.find_first_not_of("0123456789.") == std::string::npos &&
                             release.find('.') != std::string::npos &&
                             other.name() + '-' + release == name;
    if (!each.wheel.empty() && (is_numbered || other.name() == name)) return other;
  }
  return std::nullopt;
}

os::Path Package::entry() const {
  const os::Path store = store_folder();
  return store.empty() ? store : store / entry_name();
}

os::Path Package::folder() const {
  const os::Path nvidia = "nvidia";
  return library != nullptr ? nvidia / library->wheel_folder_in(cuda_major)
                            : nvidia / "cudnn" / os::library_folder;
}

}  // namespace cudnnshim::loader
