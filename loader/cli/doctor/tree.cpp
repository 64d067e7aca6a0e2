#include "loader/cli/doctor/tree.h"

#include <set>

#include "loader/os/text.h"
#include "loader/resolve/origin.h"

namespace cudnnshim::cli {
namespace {

std::string line_of(const loader::Lookup& lookup) {
  const std::string asked = lookup.name + (lookup.is_linked ? "" : " (opened)") + " => ";
  if (lookup.file.empty()) return asked + "not found";
  return asked + to_text(lookup.file.lexically_normal()) + " [" +
         loader::origin_text({{}, lookup.rule}) + ']' +
         (lookup.is_found() ? "" : ": " + lookup.reason);
}

// Each library once, below the first that has asked for it.
// NOLINTNEXTLINE(misc-no-recursion): each asker is shown once.
void add_below(const os::Path& asker, const std::string& indent, const loader::Resolution& process,
               std::set<os::Path>& shown, std::vector<std::string>& lines) {
  for (const loader::Lookup& lookup : process.lookups) {
    const bool says_nothing = lookup.is_found()
                                  ? lookup.rule == os::Origin::loaded && shown.contains(lookup.file)
                                  : lookup.is_optional;
    if (lookup.asker != asker || says_nothing) continue;
    lines.push_back(indent + line_of(lookup));
    if (lookup.is_found() && lookup.rule != os::Origin::loaded && shown.insert(lookup.file).second)
      add_below(lookup.file, indent + "  ", process, shown, lines);
  }
}

}  // namespace

std::vector<std::string> tree_of(const ClientSupplies& client) {
  const loader::Disk files;
  loader::Resolution process = resolve(client.start.process, files);
  loading_of(client.start, process);
  std::set<os::Path> shown;
  std::vector<std::string> lines;
  for (const loader::Module& module : process.modules) {
    if (!shown.insert(module.file).second) continue;
    lines.push_back(to_text(module.file.lexically_normal()));
    add_below(module.file, "  ", process, shown, lines);
  }
  return lines;
}

}  // namespace cudnnshim::cli
