#include "loader/cli/install/status.h"

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/cli/install/reach.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

std::vector<std::string> problems_in(const Traces& traces) {
  std::vector<std::string> problems;
  if (!traces.record && !traces.records.empty()) {
    problems.push_back(to_text(traces.folder / record_name) +
                       " is damaged: `cudnnshim install` rebuilds it");
  }
  const bool is_complete = traces.record && traces.record->is_complete;
  if (traces.record && !is_complete) {
    problems.emplace_back("`cudnnshim install` was interrupted");
  }
  for (const auto& [key, trace] : traces.files) {
    // A library of NVIDIA's is large, and the client that lacks it is found by itself.
    const bool is_library =
        !is_of_format_1(trace.file) && !to_text(trace.file.filename()).starts_with("cudnnshim");
    if (is_complete && !is_library && !is_ours(traces.of(trace.file))) {
      problems.push_back(
          name_below(traces.folder, trace.file) +
          " has been replaced or removed since `cudnnshim install`, as by an upgrade");
    }
  }
  return problems;
}

}  // namespace

std::vector<std::string> install_problems(const Target& target) {
  if (!is_whole_root(target) || target.kind == Target::Kind::none) return {};
  try {
    return problems_in(Traces(install_root(target), Traces::Search::record_only));
  } catch (const std::runtime_error& error) {
    return {error.what()};
  }
}

}  // namespace cudnnshim::cli
