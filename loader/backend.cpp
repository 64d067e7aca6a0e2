#include "loader/backend.h"

#include <algorithm>

#include "loader/library_file.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::loader {
namespace {

namespace fs = std::filesystem;

// Linux finds a part's dependencies by itself, except a zlib that only lies beside cuDNN, as in a
// conda environment. Windows is told not to use PATH, which would bring the working folder along.
void preload(const std::string& name, const os::Path& install_folder) {
  const bool is_zlib = name.starts_with("libz.") || lower_case(name).starts_with("zlib");
  if (!(is_zlib || os::is_windows) || os::loaded(name).handle != nullptr) return;

  std::vector<os::Place> places{{install_folder, {}}, {os::own_folder(), {}}};
  if (os::is_windows) std::ranges::copy(os::search_path(), std::back_inserter(places));
  for (const os::Place& place : places) {
    std::error_code error;
    const os::Path file = fs::absolute(place.path / to_path(name), error);
    try {
      read_library(file);
    } catch (const BadFile&) {
      continue;
    }
    if (os::load(file).handle != nullptr) return;
  }
}

std::string with_missing_names(std::string error, const LibraryFile& part) {
  if (!os::is_windows) return error;  // glibc's message names the file already.
  for (const std::string& name : part.needed) {
    const bool is_virtual = lower_case(name).starts_with("api-ms-");
    if (!is_virtual && os::loaded(name).handle == nullptr) error += "; " + name + " was not found";
  }
  return error;
}

}  // namespace

std::optional<Backend> Backend::load(const Request& request, Report& report) {
  for (const Install& install : find_installs(request, report)) {
    try {
      return Backend(install);
    } catch (const BadFile& problem) {
      report.passed_over.push_back({install.front, problem.what()});
    }
  }
  return std::nullopt;
}

Backend::Backend(Install install) : install_(std::move(install)) {
  adopt_loaded_install();
  const os::Module* base = load_part(install_.base);
  if (base == nullptr) {
    throw BadFile(to_text(install_.base.filename()) + ": " + failed_parts_.back().reason);
  }
  const os::Code get_version = os::symbol(*base, "cudnnGetVersion");
  if (get_version == nullptr) throw BadFile("it has no cudnnGetVersion");
  version_ = reinterpret_cast<size_t (*)()>(get_version)();
  load_other_parts();
}

// Parts find each other by name, so two installs of one major cannot share a process.
void Backend::adopt_loaded_install() {
  if (install_.base == install_.front) return;
  const os::Module loaded = os::loaded(base_name(install_.major));
  if (loaded.handle == nullptr) return;
  std::error_code error;
  const os::Path base = fs::absolute(os::path_of(loaded), error);
  if (fs::equivalent(base, install_.base, error)) return;
  displaced_ = install_.front;
  install_ = {base.parent_path() / front_name(install_.major), base, install_.major,
              "already loaded"};
}

// All of them now: cuDNN asks for some by name later, and must then get these very files.
void Backend::load_other_parts() {
  std::error_code error;
  for (fs::directory_iterator entry(install_.base.parent_path(), error), end;
       !error && entry != end; entry.increment(error)) {
    if (is_part_name(to_text(entry->path().filename()), install_.major)) load_part(entry->path());
  }
}

// NOLINTNEXTLINE(misc-no-recursion): each file is entered once.
const os::Module* Backend::load_part(const os::Path& file) {
  const auto [entry, is_new] = parts_.try_emplace(file);
  os::Module& module = entry->second;
  if (is_new) {
    try {
      const LibraryFile part = read_library(file);
      for (const std::string& name : part.needed) {
        if (!is_part_name(name, install_.major)) {
          preload(name, file.parent_path());
        } else if (load_part(file.parent_path() / to_path(name)) == nullptr) {
          throw BadFile("it needs " + name + ", which did not load");
        }
      }
      module = os::load(file);
      if (module.handle == nullptr) throw BadFile(with_missing_names(module.error, part));
    } catch (const BadFile& problem) {
      failed_parts_.push_back({file, problem.what()});
    }
  }
  return module.handle != nullptr ? &module : nullptr;
}

os::Code Backend::find(const char* function) const {
  for (const auto& [file, module] : parts_) {
    if (module.handle == nullptr) continue;
    if (const os::Code code = os::symbol(module, function)) return code;
  }
  return nullptr;
}

}  // namespace cudnnshim::loader
