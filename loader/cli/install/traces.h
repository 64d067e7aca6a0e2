// All that any `cudnnshim install` has left below a folder, whichever target it was given.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "loader/cli/install/record.h"

namespace cudnnshim::cli {

// A name under which a file was placed. Nothing need be there now.
struct Trace {
  os::Path file;
  std::vector<Placed> claims;  // What the records say of it.
  bool has_start_up_file = false;
};

class Traces {
 public:
  enum class Search {
    record_only,
    whole_folder,
    within_limit,  // For a folder that may have been named by mistake. Throws UsageError.
  };

  // Throws for a record that must not be replaced.
  Traces(os::Path canonical_folder, Search search);

  // With the claim of its receipt, as that is now.
  [[nodiscard]] Trace of(const os::Path& file) const;

  os::Path folder;
  std::optional<Record> record;        // The folder's own.
  std::map<std::string, Trace> files;  // By path_key.
  std::vector<os::Path> records;       // Its own and those below, damaged ones included.
  std::vector<os::Path> rubbish;       // What a killed command has left.

 private:
  void walk(bool has_limit);
  void notice(const os::Path& entry);
  Trace& add(const os::Path& file);
  std::optional<Record> add_claims(const os::Path& record_file);
};

}  // namespace cudnnshim::cli
