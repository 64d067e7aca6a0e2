// cuDNN's version numbers, whose encoding changed with 9.
#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace cudnnshim {

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  static constexpr int major_unit(int major) { return major >= 9 ? 10000 : 1000; }

  static constexpr Version decode(size_t encoded) {
    const int number = static_cast<int>(encoded);
    const int unit = number >= 90000 ? major_unit(9) : major_unit(8);
    return {number / unit, number % unit / 100, number % 100};
  }

  [[nodiscard]] constexpr size_t encode() const {
    const int number = major * major_unit(major) + minor * 100 + patch;
    return static_cast<size_t>(number);
  }

  // From "9.2", "9.2.1" or a package's "9.2.1.18".
  static std::optional<Version> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  friend constexpr auto operator<=>(Version, Version) = default;
};

}  // namespace cudnnshim
