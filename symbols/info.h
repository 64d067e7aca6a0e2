// The shapes of the tables that the generator fills from the registry.
#pragma once

#include <cstring>
#include <span>

namespace cudnnshim {

struct FunctionInfo {
  int id;
  const char* name;
  const char* parameter_names;  // Separated by commas.
};

struct Enumerator {
  const char* name;
  int value;
  unsigned levels;  // Bit N is set when level N has it.
};

class EnumInfo {
 public:
  constexpr EnumInfo() = default;
  constexpr explicit EnumInfo(std::span<const Enumerator> all) : all_(all) {}

  // Null when that level has no such value. Of several names for one value, the most specific:
  // aliases kept for old source are the shorter ones.
  [[nodiscard]] const char* name(int value, int level) const {
    const char* best = nullptr;
    for (const Enumerator& each : all_) {
      const bool matches = each.value == value && (each.levels >> level & 1U) != 0;
      if (matches && (best == nullptr || std::strlen(each.name) > std::strlen(best))) {
        best = each.name;
      }
    }
    return best;
  }

 private:
  std::span<const Enumerator> all_;
};

}  // namespace cudnnshim
