#include "loader/load/backend.h"

#include <algorithm>
#include <utility>

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/load/redirect.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/resolve/resolve.h"

namespace cudnnshim::loader {
namespace {

// Windows does not say which file is missing.
std::string explained(std::string error, const std::vector<std::string>& needed) {
  for (const std::string& name : needed) {
    if (!os::load_follows_path && !is_virtual(name) &&
        os::loaded(to_path(name)).handle == nullptr) {
      error += "; " + name + " was not found";
    }
  }
  return error;
}

// A part that names no release of its own still needs the others' symbols.
bool lacks_symbols_of_parts(LibraryFile& part, const Installation& cudnn) {
  std::vector<std::string> wanted = part->imports("");
  std::erase_if(wanted,
                [](const std::string& name) { return name.find("cudnn") == std::string::npos; });
  for (const std::string& name : part->needed) {
    const auto other = LibraryFile::try_open(cudnn.file_of(LibraryName(to_path(name)).part()));
    if (other)
      std::erase_if(wanted, [&](auto& each) { return (*other)->exported(each).has_value(); });
  }
  return !wanted.empty();
}

// The part "adv_train" has cudnnAdvTrainVersionCheck. Returns false when there is no such function.
bool ask_for_release(const std::string& part, const os::Module& module) {
  std::string function = "cudnn";
  for (std::string word : split_list(part, '_')) {
    word[0] = static_cast<char>(word[0] - 'a' + 'A');
    function += word;
  }
  const os::Code check = os::symbol(module, (function + "VersionCheck").c_str());
  if (check == nullptr) return false;
  const int status = reinterpret_cast<int (*)()>(check)();
  constexpr int mismatch_in_8 = 14;
  constexpr int mismatch_in_9 = 1002;
  if (status == mismatch_in_8 || status == mismatch_in_9) {
    throw BadFile("it is from another release than the other sub-libraries");
  }
  return true;
}

}  // namespace

Backend::Backend(Installation installation, Companions companions, Hooks hooks)
    : installation_(std::move(installation)), companions_(std::move(companions)), hooks_(hooks) {
  auto base = std::make_unique<Opened>();
  base->name = LibraryName(installation_.base).part();
  load_part(installation_.base, *base);
  const os::Code get_version = os::symbol(base->module, "cudnnGetVersion");
  if (get_version == nullptr) throw BadFile("it has no cudnnGetVersion");
  installation_.version = Version::decode(reinterpret_cast<size_t (*)()>(get_version)());
  keep(std::move(base));
}

Backend::~Backend() {
  for (const Opened* opened = opened_; opened != nullptr;) {
    delete std::exchange(opened, opened->next);
  }
}

os::Code Backend::find(const char* function) const {
  for (const Opened* opened = opened_; opened != nullptr; opened = opened->next) {
    if (!opened->is_part || opened->module.handle == nullptr) continue;
    if (const os::Code code = os::symbol(opened->module, function)) return code;
  }
  for (const std::string_view part : all_parts(installation_.major, version())) {
    if (const os::Code code = find_in(std::string(part), function)) return code;
  }
  // Listing a system folder is slow, so parts that are newer than our list come last.
  for (const os::Path& file : entries_of(installation_.folder(), start_of_name("cudnn_"))) {
    const std::string part = LibraryName(file).part();
    if (file != installation_.file_of(part)) continue;
    if (const os::Code code = find_in(part, function)) return code;
  }
  return nullptr;
}

os::Code Backend::find_in(const std::string& name, const char* function) const {
  try {
    if (!LibraryFile(installation_.file_of(name))->exported(function)) return nullptr;
  } catch (const BadFile&) {
    return nullptr;  // Inspecting has reported it.
  }
  const os::Module& module = part(name).module;
  return module.handle != nullptr ? os::symbol(module, function) : nullptr;
}

// NOLINTNEXTLINE(misc-no-recursion): load_part ends it.
const Backend::Opened& Backend::part(const std::string& name) const {
  if (const Opened* opened = tried(name)) return *opened;
  auto opened = std::make_unique<Opened>();
  opened->name = name;
  try {
    load_part(installation_.file_of(name), *opened);
  } catch (const BadFile& problem) {
    opened->module = {nullptr, problem.what()};
  }
  return keep(std::move(opened));
}

// NOLINTNEXTLINE(misc-no-recursion): a part may need only those before it, or the required ones.
void Backend::load_part(const os::Path& file, Opened& opened) const {
  opened.file = to_text(file);
  LibraryFile library(file);
  reject_shim(library);
  opened.has_known_release =
      file == installation_.base || check_release(installation_, file, library);

  const auto required = required_parts(installation_.major);
  const auto own_place = std::ranges::find(required, opened.name);
  std::vector<std::string> others;
  for (const std::string& name : library->needed) {
    const std::string needed = LibraryName(to_path(name)).part();
    if (needed.empty()) {
      others.push_back(name);
    } else if (std::ranges::find(required, needed) < own_place &&
               part(needed).module.handle == nullptr) {
      throw BadFile("it needs " + name + ", which did not load");
    }
  }
  companions_.preload_needs(others, file);
  const auto nvrtc = lend_bare_nvrtc(opened);
  opened.module = os::load(file);
  if (opened.module.handle == nullptr) {
    const std::string error = explained(opened.module.error, others);
    if (!lacks_symbols_of_parts(library, installation_)) throw BadFile(error);
    throw BadFile("it is from another release than the other sub-libraries: " + error,
                  Defect::other_version);
  }
  take_over_imports(opened.module);
  if (!opened.has_known_release) {
    opened.has_known_release = ask_for_release(opened.name, opened.module);
  }
}

// 8.7's cnn_infer opens it while it loads, before its requests can be redirected. 8.9 does not.
std::unique_ptr<os::OtherName> Backend::lend_bare_nvrtc(const Opened& part) const {
  const bool is_known_not_to = part.has_known_release && version() >= Version{8, 9};
  if (!os::has_bare_names || part.name != "cnn_infer" || is_known_not_to) return nullptr;
  const std::string bare = "libnvrtc.so";
  const std::string name = cuda_name("nvrtc", installation_.gpu_code.cuda_major);
  if (name.empty()) return nullptr;
  static_cast<void>(companion(name));
  // The name is enough, for a library that is loaded.
  return os::loaded(name).handle != nullptr ? std::make_unique<os::OtherName>(bare, name) : nullptr;
}

const Backend::Opened& Backend::companion(const std::string& name) const {
  if (const Opened* opened = tried(name)) return *opened;
  auto opened = std::make_unique<Opened>();
  opened->name = name;
  opened->is_part = false;
  opened->file = to_text(companions_.preload(name, installation_.base).value_or(""));
  return keep(std::move(opened));
}

void Backend::take_over_imports(const os::Module& module) const {
  os::replace_imports(module, loading_imports());
  os::replace_imports(module, hooks_.imports);
}

std::vector<Problem> Backend::problems() const {
  std::vector<Problem> problems = installation_.faults;
  for (const Opened* opened = opened_; opened != nullptr; opened = opened->next) {
    const os::Path file = to_path(opened->file);
    // cuDNN asks for optional parts that it does not ship.
    const bool has_failed = opened->is_part && opened->module.handle == nullptr && is_there(file);
    if (has_failed && std::ranges::find(problems, file, &Problem::file) == problems.end()) {
      problems.push_back({file, opened->module.error});
    }
  }
  return problems;
}

std::vector<std::string> Backend::unchecked_parts() const {
  std::vector<std::string> files;
  for (const Opened* opened = opened_; opened != nullptr; opened = opened->next) {
    if (opened->module.handle != nullptr && !opened->has_known_release) {
      files.push_back(opened->file);
    }
  }
  return files;
}

const Backend::Opened* Backend::tried(const std::string& name) const {
  const Opened* opened = opened_;
  while (opened != nullptr && opened->name != name) opened = opened->next;
  return opened;
}

const Backend::Opened& Backend::keep(std::unique_ptr<Opened> opened) const {
  opened->next = opened_;
  while (!opened_.compare_exchange_weak(opened->next, opened.get())) {
  }
  return *opened.release();
}

}  // namespace cudnnshim::loader
