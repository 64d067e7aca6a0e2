// The shapes of the tables that the generator fills from the registry.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

namespace cudnnshim {

// See symbols/data/roles.txt.
enum class Role : uint8_t {
  answers,   // Its pointers to non-const are outputs.
  releases,  // It succeeds after a crash, so that the client can unwind and save its work.
  creates_handle,
  destroys_handle,
  convolves,
};

constexpr unsigned bit(Role role) { return 1U << static_cast<unsigned>(role); }

struct FunctionInfo {
  int id;
  const char* name;
  unsigned roles;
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

enum class Kind : uint8_t {
  nothing,
  boolean,
  character,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  fraction,
  address,
  string,
  enumeration,
  descriptor,
  performance,  // One of the cudnn*AlgoPerf_t.
};

struct ValueInfo {
  Kind kind = Kind::nothing;
  EnumInfo (*names)() = nullptr;  // Of an enumeration, or of a performance's algorithm.
  int getter = 0;                 // The id of the function that reads a descriptor.
  int requested = 0;              // How many dimensions to ask it for.
};

// See symbols/data/arguments.txt.
enum class Passing : uint8_t { value, pointer, array, elements, scale };

struct ParameterInfo {
  const char* name;
  ValueInfo value;
  Passing passing;
  bool is_output;
  std::array<int8_t, 2> counts;  // The arguments that limit an array's length, or -1.
};

struct Signature {
  const char* name;
  ValueInfo result;
  std::span<const ParameterInfo> parameters;
};

// Indexed by a function's id.
std::span<const Signature> all_signatures();
ValueInfo element_info(int attribute_type);

// See symbols/data/treatments.txt.
enum class Treatment : uint8_t { forward, rename, adapt, own, refuse };

// How one library serves one function on one backend.
struct PlanRow {
  int level;
  bool is_extended;  // It is libcudnnshim, and not the level's drop-in.
  int backend;
  int entry;  // The function's id.
  Treatment treatment;
  const char* detail;
};
std::span<const PlanRow> plan();

}  // namespace cudnnshim
