// The shapes of the tables that the generator fills from the registry.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace cudnnshim {

// See symbols/data/roles.txt.
enum class Role : uint8_t {
  answers,   // Its pointers to non-const are outputs.
  releases,  // It succeeds after a crash, so that the client can unwind and save its work.
  creates,   // It makes a handle or a descriptor.
  sets_up,   // It changes the one that is its first argument.
  creates_handle,
  destroys_handle,
  convolves,
  computes,      // It queues work on its stream, or on its handle's.
  updates,       // It changes its output, and keeps some of what that has held.
  builds_graph,  // From these calls the summary learns what a plan of the graph API does.
  creates_graph_part,
  sets_attribute,
  gets_attribute,
  runs_plan,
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

  // Null when that level has no such value. Of several names for one value, the first.
  [[nodiscard]] const char* name(int value, int level) const {
    for (const Enumerator& each : all_) {
      if (each.value == value && (each.levels >> level & 1U) != 0) return each.name;
    }
    return nullptr;
  }

  // At any level.
  [[nodiscard]] std::optional<int> value(std::string_view name) const {
    for (const Enumerator& each : all_) {
      if (each.name == name) return each.value;
    }
    return std::nullopt;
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
  handle,
  stream,
  string,
  enumeration,
  descriptor,
  structure,
  performance,  // One of the cudnn*AlgoPerf_t.
};

struct ValueInfo {
  Kind kind = Kind::nothing;
  EnumInfo (*names)() = nullptr;  // Of an enumeration, or of a performance's algorithm.
  int type = 0;                   // Of a descriptor or a structure: see getters_of and fields_of.
};

// These are explained in symbols/data/arguments.txt.
enum class Passing : uint8_t { value, pointer, array, held, elements, scale, datum };

struct Count {
  enum class Measure : uint8_t { value, dimension, sum };

  int8_t argument = -1;
  Measure measure = Measure::value;
  int8_t number = 0;  // What to take from a value, or which dimension.
};

// What tells how far an output in device memory reaches.
struct Filling {
  enum class By : uint8_t { nothing, tensor, filter, rnn_data, sequence_data, steps, batch, bytes };

  By by = By::nothing;
  int8_t argument = -1;
};

struct ParameterInfo {
  std::string_view name;
  ValueInfo value;
  Passing passing;
  bool is_output;
  bool is_length;
  int8_t typed_by;  // The argument that gives the type of elements, a scale or a datum, or -1.
  std::array<Count, 2> counts;  // An array is as long as the least of these.
  Filling filling;
};

struct Getter {
  int function;
  unsigned backends;  // Bit N is set when cuDNN N is to be asked.
  int dimensions;
  int held_at;
  bool is_shape;
  bool otherwise;
};

struct Signature {
  const char* name;
  ValueInfo result;
  std::span<const ParameterInfo> parameters;
};

// Indexed by a function's id.
std::span<const Signature> all_signatures();
std::span<const Getter> getters_of(const ValueInfo& descriptor);
std::span<const ParameterInfo> fields_of(const ValueInfo& structure);
ValueInfo element_info(int attribute_type);

// A name that some levels' headers declare. One whose declaration changed has a row for each form.
struct PublicName {
  enum class Kind : uint8_t { function, type, enumerator, macro };

  std::string_view name;
  Kind kind;
  unsigned levels;  // Bit N is set when level N has it.
  int number;       // How many arguments a function takes; a macro's value, rounded down.
};
// Sorted by name.
std::span<const PublicName> public_names();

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
