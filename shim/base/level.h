// What tells one shim library from another. Each library's generated exports.cpp defines it.
#pragma once

#include "loader/formats/version.h"

namespace cudnnshim {

// The release that this level's header describes.
Version level_release();

inline int level() { return level_release().major; }

template <class Enum>
bool level_knows(Enum value) {
  return enum_info(value).name(value, level()) != nullptr;
}

}  // namespace cudnnshim
