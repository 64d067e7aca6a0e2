// A file that cannot be used, and why.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "loader/os/os.h"

namespace cudnnshim::loader {

enum class Defect : uint8_t {
  none,
  absent,
  unreadable,
  foreign,  // It is for another processor.
  no_library,
  damaged,
  other_version,  // It does not go with the file that needs it.
};

struct BadFile : std::runtime_error {
  explicit BadFile(const std::string& reason, Defect defect = Defect::damaged)
      : runtime_error(reason), defect(defect) {}
  Defect defect;
};

struct Problem {
  os::Path file;
  std::string reason;
  Defect defect = Defect::damaged;
};

inline constexpr const char* forbidden_reason = "it cannot be read: permission denied";

}  // namespace cudnnshim::loader
