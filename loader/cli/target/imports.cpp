#include "loader/cli/imports.h"

#include <map>

#include "symbols/info.h"

namespace cudnnshim::cli {

ImportsSorted sort_imports(const Client& client, int backend_major) {
  const std::string library =
      client.linking == Linking::to_shim ? "extended" : 'v' + std::to_string(client.level);
  std::map<std::string_view, const PlanRow*> rows;
  for (const PlanRow& row : plan()) {
    if (row.backend == backend_major && row.library == library) {
      rows.emplace(all_signatures()[row.entry].name, &row);
    }
  }
  ImportsSorted sorted;
  for (const std::string& name : client.imports) {
    if (name.starts_with("cudnnshim")) continue;
    const auto row = rows.find(name);
    const std::string_view kind = row != rows.end() ? row->second->kind : "";
    if (kind.empty()) {
      sorted.unknown.push_back(name);
    } else if (kind == "refuse") {
      sorted.refused.push_back(name + ": " + row->second->detail);
    } else {
      (kind == "adapt" || kind == "rename" ? sorted.adapted : sorted.forwarded).push_back(name);
    }
  }
  return sorted;
}

}  // namespace cudnnshim::cli
