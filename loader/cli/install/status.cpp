#include "loader/cli/install/status.h"

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

InstallStatus status_from(const Traces& traces) {
  InstallStatus status;
  if (!traces.record && !traces.records.empty()) {
    status.problems.push_back(to_text(traces.folder / record_name) +
                              " is damaged: `cudnnshim install` rebuilds it");
  }
  const bool is_complete = traces.record && traces.record->is_complete;
  if (traces.record && !is_complete) {
    status.problems.emplace_back("`cudnnshim install` was interrupted");
  }
  for (const auto& [key, trace] : traces.files) {
    if (is_ours(traces.of(trace.file))) {
      status.served_names.push_back(to_text(trace.file.filename()));
    } else if (is_complete) {
      status.problems.push_back(
          name_below(traces.folder, trace.file) +
          " has been replaced or removed since `cudnnshim install`, as by an upgrade");
    }
  }
  return status;
}

}  // namespace

InstallStatus install_status(const Target& target) {
  if (target.path.empty()) return {};
  try {
    return status_from(Traces(target.path, Traces::Search::record_only));
  } catch (const std::runtime_error& error) {
    return {{error.what()}, {}};
  }
}

}  // namespace cudnnshim::cli
