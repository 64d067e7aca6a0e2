// What tells one shim library from another. Each library's generated exports.cpp defines it.
#pragma once

#include "loader/os.h"
#include "loader/version.h"

namespace cudnnshim {

// How a function is served on one backend.
struct Route {
  enum class Kind { backend, adapter, refusal };

  Kind kind = Kind::backend;
  const char* text = nullptr;  // The backend's name for the function if it differs, or the reason.
  os::Code adapter = nullptr;
  bool needs_backend = true;

  static Route forward() { return {}; }
  static Route rename(const char* name) { return {Kind::backend, name}; }
  static Route refuse(const char* reason) { return {Kind::refusal, reason}; }

  template <class Function>
  static Route adapt(Function* function) {
    return {Kind::adapter, nullptr, reinterpret_cast<os::Code>(function)};
  }

  template <class Function>
  static Route own(Function* function) {
    return {Kind::adapter, nullptr, reinterpret_cast<os::Code>(function), false};
  }
};

// The release that this level's header describes.
Version level_release();
Route level_route(int function, int backend);

inline int level() { return level_release().major; }

template <class Enum>
bool level_knows(Enum value) {
  return enum_info(value).name(value, level()) != nullptr;
}

}  // namespace cudnnshim
