// How each function is served. Each library's generated exports.cpp has the routes.
#pragma once

#include "loader/os/code.h"
#include "shim/base/level.h"

namespace cudnnshim {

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

Route level_route(int function, int backend);

}  // namespace cudnnshim
