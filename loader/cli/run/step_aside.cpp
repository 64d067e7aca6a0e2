#include "loader/cli/run/step_aside.h"

#include <algorithm>
#include <iostream>

#include "loader/cli/run/launched.h"
#include "loader/cli/target/imports.h"
#include "loader/client/host.h"
#include "loader/client/newer_functions.h"
#include "loader/client/today.h"
#include "loader/formats/names.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

std::vector<Client> clients_named_in(const std::vector<std::string>& command) {
  std::vector<Client> clients;
  for (const os::Path& file : binaries_named_in(command)) {
    std::ranges::move(loader::clients_behind(file), std::back_inserter(clients));
  }
  return clients;
}

std::string certain_use(const Client& client) {
  const std::vector<std::string> unknown = sort_imports(client, levels.back()).unknown;
  if (unknown.empty()) return {};
  return to_text(client.library.file) + " needs " + unknown.front() +
         ", which this cudnnshim does not have";
}

// A function can also be asked for by name, from a client's strings or from Python.
std::string possible_use(const Client& client, bool is_in_python) {
  const auto front = todays_front(client);
  const auto newer = front ? loader::newer_functions_in({{*front, {}}}) : std::nullopt;
  if (!newer) return {};
  const auto library = loader::LibraryFile::try_open(client.library.file);
  const bool may_ask = is_in_python || !library || !library->first_mentioned(newer->names).empty();
  return may_ask ? newer->text() : "";
}

}  // namespace

void step_aside_for_newer_functions(Levels& wanted, const Target& target,
                                    const std::vector<std::string>& command) {
  const auto step_aside = [&](int level, const std::string& why, bool is_certain) {
    if (why.empty() || (!is_certain && wanted.source == Levels::Source::named)) return;
    wanted.served.erase(level);
    if (wanted.numbers.erase(level) == 0) return;
    wanted.has_stepped_aside = true;
    std::cerr << "[cudnnshim] warning: " << why << ", so what was built for cuDNN " << level
              << " runs without the shim. Upgrade cudnnshim";
    if (!is_certain) std::cerr << ", or give --level " << level << " if that is not used";
    std::cerr << ".\n";
  };
  const bool is_in_python = target.kind == Target::Kind::python;
  for (const Client& client : target.clients.empty() ? clients_named_in(command) : target.clients) {
    if (client.linking == Linking::to_shim) continue;
    step_aside(client.level, certain_use(client), true);
    step_aside(client.level, possible_use(client, is_in_python), false);
  }
  if (wanted.source != Levels::Source::guessed && !is_in_python) return;
  // Not every client has been seen.
  const os::LoadedLibrary tool = os::loaded_libraries().front();
  const loader::Host host(tool, os::search_path(tool.file), target.python);
  if (const auto newer = loader::newer_functions_in(host.order.places)) {
    step_aside(levels.back(), newer->text(), false);
  }
}

}  // namespace cudnnshim::cli
