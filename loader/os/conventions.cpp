#include "loader/os/conventions.h"

#include "loader/os/text.h"

namespace cudnnshim::os {

std::string name_key(std::string_view name) {
  return is_windows ? lower_case(name) : std::string(name);
}

bool has_binary_name(std::string_view name) {
  if (!is_windows) return name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
  const std::string lower = lower_case(name);
  return lower.ends_with(".dll") || lower.ends_with(".pyd") || lower.ends_with(".exe");
}

}  // namespace cudnnshim::os
