// Follows one process's descriptors of the graph API, to know what each plan does when it is run.
#pragma once

#include <memory>
#include <optional>

#include "loader/cli/replay/call.h"
#include "loader/cli/replay/trace_file.h"

namespace cudnnshim::replay {

// The runs of one graph that the program has built. Several engines among them are a search.
struct GraphRuns {
  std::map<size_t, uint64_t> counts;  // By their places among the distinct calls.
  size_t last = 0;
  std::set<std::string> notes_taken, notes_avoided;
};

struct Plan {
  Graph graph;
  Choice choice;
  std::set<std::string> notes;  // Its engine's, of those for which programs pass an engine over.
  std::shared_ptr<GraphRuns> runs;
  std::optional<size_t> call{};  // Its place among the distinct calls, once it has one.
};

class Plans {
 public:
  // A call of the graph API that has succeeded.
  void take(const TraceEvent& event);
  // Throws NotReplayable.
  Plan& at(const std::string& address);

 private:
  struct Object;
  using Link = std::shared_ptr<Object>;

  [[nodiscard]] Link find(const std::string& address) const;
  void set(Object& object, const TraceEvent& event) const;
  void get(const Link& object, const TraceEvent& event) const;

  std::map<std::string, Link> objects_;
};

}  // namespace cudnnshim::replay
