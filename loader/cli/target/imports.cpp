#include "loader/cli/target/imports.h"

#include <map>
#include <set>

#include "registry/levels.h"
#include "symbols/info.h"

namespace cudnnshim::cli {

ImportsSorted sort_imports(const Client& client, int backend_major) {
  if (client.imports.empty()) return {};
  const bool is_extended = client.linking == Linking::to_shim;
  // cuDNN 4 to 6 have no rows, and serve only their own level, which forwards everything.
  std::map<std::string_view, PlanRow> rows;
  for (const PlanRow& row : plan()) {
    if (row.level != client.level || row.is_extended != is_extended) continue;
    const auto place = rows.try_emplace(all_signatures()[row.entry].name).first;
    if (row.backend == backend_major) place->second = row;
  }
  ImportsSorted sorted;
  for (const std::string& name : client.imports) {
    if (name.starts_with("cudnnshim")) continue;
    const auto row = rows.find(name);
    if (row == rows.end()) {
      sorted.unknown.push_back(name);
    } else if (const Treatment treatment = row->second.treatment; treatment == Treatment::refuse) {
      sorted.refused.push_back(name + ": " + row->second.detail);
    } else {
      const bool is_adapted = treatment == Treatment::adapt || treatment == Treatment::rename;
      (is_adapted ? sorted.adapted : sorted.forwarded).push_back(name);
    }
  }
  return sorted;
}

int level_by_functions(const Client& client) {
  const auto library = loader::LibraryFile::try_open(client.library.file);
  std::map<std::string, std::set<int>> levels_of;
  for (const PlanRow& row : plan()) {
    // With its end, since many a name is the start of another.
    if (!row.is_extended)
      levels_of[all_signatures()[row.entry].name + std::string(1, '\0')].insert(row.level);
  }
  for (auto level = levels.rbegin(); library && level != levels.rend(); ++level) {
    std::vector<std::string> absent;
    for (const auto& [name, its_levels] : levels_of) {
      if (!its_levels.contains(*level)) absent.push_back(name);
    }
    if (library->first_mentioned(absent).empty()) return *level;
  }
  return levels.back();
}

}  // namespace cudnnshim::cli
