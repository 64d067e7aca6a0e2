#include "loader/cli/install/status.h"

#include "loader/cli/install/record.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {

InstallStatus install_status(const Target& target) {
  InstallStatus status;
  const std::optional<Record> record = read_record(target.path);
  if (!record) return status;
  if (!record->is_complete) status.problems.emplace_back("`cudnnshim install` was interrupted");
  for (const Placed& placed : record->files) {
    if (is_intact(target.path, placed)) {
      status.served_names.push_back(to_text(to_path(placed.file).filename()));
    } else if (record->is_complete) {
      status.problems.push_back(
          placed.file +
          " has been replaced or removed since `cudnnshim install`, as by an upgrade");
    }
  }
  return status;
}

}  // namespace cudnnshim::cli
