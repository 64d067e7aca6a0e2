#include "loader/backend.h"

#include <algorithm>
#include <utility>

#include "loader/folders.h"
#include "loader/names.h"
#include "loader/redirect.h"
#include "loader/text.h"

namespace cudnnshim::loader {
namespace {

std::string explained(std::string error, const std::vector<std::string>& needed) {
  if (!os::is_windows) {
    // glibc's message names a missing file already, and the part that lacks a symbol.
    const bool is_mixed = error.find(", version libcudnn") != std::string::npos;
    return is_mixed ? "it is of another release than the other parts: " + error : error;
  }
  for (const std::string& name : needed) {
    if (!is_virtual(name) && os::loaded(to_path(name)).handle == nullptr) {
      error += "; " + name + " was not found";
    }
  }
  return error;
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
    throw BadFile("it is of another release than the other parts");
  }
  return true;
}

}  // namespace

Backend::Backend(Install install, Dependencies dependencies, Request request)
    : install_(std::move(install)),
      dependencies_(std::move(dependencies)),
      request_(std::move(request)) {
  auto base = std::make_unique<Attempt>();
  base->name = LibraryName(install_.base).part();
  load_part(install_.base, *base);
  const os::Code get_version = os::symbol(base->module, "cudnnGetVersion");
  if (get_version == nullptr) throw BadFile("it has no cudnnGetVersion");
  install_.version = Version::decode(reinterpret_cast<size_t (*)()>(get_version)());
  keep(std::move(base));
}

Backend::~Backend() {
  for (const Attempt* attempt = attempts_; attempt != nullptr;) {
    delete std::exchange(attempt, attempt->next);
  }
}

os::Code Backend::find(const char* function) const {
  for (const Attempt* attempt = attempts_; attempt != nullptr; attempt = attempt->next) {
    if (!attempt->is_part || attempt->module.handle == nullptr) continue;
    if (const os::Code code = os::symbol(attempt->module, function)) return code;
  }
  for (const std::string_view part : required_parts(install_.major)) {
    if (const os::Code code = find_in(std::string(part), function)) return code;
  }
  // Listing a system folder is slow, so parts that later releases have added come last.
  for (const os::Path& file :
       entries_of(install_.folder(), os::is_windows ? "cudnn_" : "libcudnn_")) {
    const std::string part = LibraryName(file).part();
    if (file != install_.file_of(part)) continue;
    if (const os::Code code = find_in(part, function)) return code;
  }
  return nullptr;
}

os::Code Backend::find_in(const std::string& name, const char* function) const {
  try {
    if (!LibraryFile(install_.file_of(name))->exported(function)) return nullptr;
  } catch (const BadFile&) {
    return nullptr;  // Inspecting has reported it.
  }
  const os::Module& module = part(name).module;
  return module.handle != nullptr ? os::symbol(module, function) : nullptr;
}

// NOLINTNEXTLINE(misc-no-recursion): load_part ends it.
const Backend::Attempt& Backend::part(const std::string& name) const {
  if (const Attempt* attempt = tried(name)) return *attempt;
  auto attempt = std::make_unique<Attempt>();
  attempt->name = name;
  try {
    load_part(install_.file_of(name), *attempt);
  } catch (const BadFile& problem) {
    attempt->module = {nullptr, problem.what()};
  }
  return keep(std::move(attempt));
}

// NOLINTNEXTLINE(misc-no-recursion): a part may need only those before it, or the required ones.
void Backend::load_part(const os::Path& file, Attempt& attempt) const {
  attempt.file = to_text(file);
  LibraryFile library(file);
  reject_shim(library);
  attempt.has_known_release = file == install_.base || check_release(install_, file, library);

  const auto required = required_parts(install_.major);
  const auto own_place = std::ranges::find(required, attempt.name);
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
  dependencies_.preload_needs(others, file);
  attempt.module = os::load(file);
  if (attempt.module.handle == nullptr) {
    throw BadFile(explained(attempt.module.error, others));
  }
  take_over_imports(attempt.module);
  if (!attempt.has_known_release) {
    attempt.has_known_release = ask_for_release(attempt.name, attempt.module);
  }
}

const Backend::Attempt& Backend::companion(const std::string& name) const {
  if (const Attempt* attempt = tried(name)) return *attempt;
  auto attempt = std::make_unique<Attempt>();
  attempt->name = name;
  attempt->is_part = false;
  attempt->file = to_text(dependencies_.preload(name, install_.folder()).value_or(""));
  return keep(std::move(attempt));
}

void Backend::take_over_imports(const os::Module& module) const {
  os::replace_imports(module, loading_imports());
  os::replace_imports(module, request_.imports);
}

std::vector<Problem> Backend::problems() const {
  std::vector<Problem> problems = install_.faults;
  for (const Attempt* attempt = attempts_; attempt != nullptr; attempt = attempt->next) {
    const os::Path file = to_path(attempt->file);
    // cuDNN asks for optional parts that it does not ship.
    const bool has_failed = attempt->is_part && attempt->module.handle == nullptr && is_there(file);
    if (has_failed && std::ranges::find(problems, file, &Problem::file) == problems.end()) {
      problems.push_back({file, attempt->module.error});
    }
  }
  return problems;
}

std::vector<std::string> Backend::unchecked_parts() const {
  std::vector<std::string> files;
  for (const Attempt* attempt = attempts_; attempt != nullptr; attempt = attempt->next) {
    if (attempt->module.handle != nullptr && !attempt->has_known_release) {
      files.push_back(attempt->file);
    }
  }
  return files;
}

const Backend::Attempt* Backend::tried(const std::string& name) const {
  const Attempt* attempt = attempts_;
  while (attempt != nullptr && attempt->name != name) attempt = attempt->next;
  return attempt;
}

const Backend::Attempt& Backend::keep(std::unique_ptr<Attempt> attempt) const {
  attempt->next = attempts_;
  while (!attempts_.compare_exchange_weak(attempt->next, attempt.get())) {
  }
  return *attempt.release();
}

}  // namespace cudnnshim::loader
