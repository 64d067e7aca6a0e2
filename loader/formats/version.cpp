#include "loader/formats/version.h"

#include <array>
#include <charconv>

#include "loader/os/text.h"
#include "registry/levels.h"

namespace cudnnshim {

std::optional<Version> Version::parse(std::string_view text) {
  const std::vector<std::string> parts = split_list(text, '.');
  std::array<int, 4> numbers{};
  if (parts.size() < 2 || parts.size() > numbers.size()) return std::nullopt;
  for (size_t i = 0; i < parts.size(); ++i) {
    const char* end = parts[i].data() + parts[i].size();
    const auto [stop, error] = std::from_chars(parts[i].data(), end, numbers[i]);
    if (error != std::errc{} || stop != end || numbers[i] < 0) return std::nullopt;
  }
  const Version version{numbers[0], numbers[1], numbers[2]};
  const bool fits = !backends_for(version.major).empty() && version.patch < 100 &&
                    version.minor < Version::major_unit(version.major) / 100;
  return fits ? std::optional(version) : std::nullopt;
}

std::string Version::text() const {
  return std::to_string(major) + '.' + std::to_string(minor) + '.' + std::to_string(patch);
}

}  // namespace cudnnshim
