// One convolution of a program, in the trace's own words, with all that it takes to make it again.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace cudnnshim::replay {

// The text completes "N calls: ".
class NotReplayable : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

struct Attribute {
  std::string name, type;
  std::vector<std::string> values{};
  std::vector<size_t>
      parts{};  // In place of values that are descriptors: their places in the graph.
};

// Of the graph API.
struct Descriptor {
  std::string kind;
  std::vector<Attribute> attributes{};

  // Null if it was not set.
  [[nodiscard]] const Attribute* find(std::string_view name) const;
};

// Each comes after its parts. The last is the graph of operations.
using Graph = std::vector<Descriptor>;

// How the program came by the engine for its graph.
struct Choice {
  std::string heuristics = "CUDNN_HEUR_MODE_INSTANT";
  size_t rank = 0;                  // Among their results.
  std::set<std::string> avoided{};  // Numerical notes for which it passed over better ranks.
  size_t tried = 1;                 // More than one if it timed several, and kept the fastest.
  int64_t engine = -1;              // If it named one itself,
  std::map<std::string, int64_t> knobs{};  // with these.
};

inline constexpr std::string_view runs_plan = "cudnnBackendExecute";

struct Call {
  int level = 0;
  std::string release;  // On which the choice was made.
  std::string function;
  // Of the legacy API: descriptors, factors and the algorithm.
  std::map<std::string, std::string> arguments{};
  uint64_t workspace = 0;
  // Of the graph API.
  Graph graph{};
  Choice choice{};
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Attribute, name, type, values, parts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Descriptor, kind, attributes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Choice, heuristics, rank, avoided, tried, engine, knobs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Call, level, release, function, arguments, workspace, graph,
                                   choice)

// A JSON trace of a program that makes this call and no other.
std::string trace_of(const Call& call);

}  // namespace cudnnshim::replay
