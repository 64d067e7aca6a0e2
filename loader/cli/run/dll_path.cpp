#include <iostream>

#include "loader/cli/run/in_front.h"
#include "loader/cli/target/own_files.h"
#include "loader/client/today.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

// Windows looks beside a client before it looks on PATH, and Python does not look on PATH at all.
void handle_own_front(const Target& target, const Client& client) {
  const std::optional<os::Path> given = todays_front(client);
  const bool is_beside = given && given->parent_path() == client.library.file.parent_path();
  if (given && is_beside && loader::is_shim_file(*given)) return;
  if (given && is_beside && client.level == 8 &&
      !exists(given->parent_path() / loader::base_name(8))) {
    return put_first("PATH", shim_file(8).parent_path() / "parts");
  }
  if (!is_beside && (target.kind != Target::Kind::python || client.linking == Linking::by_name))
    return;
  std::cerr << "[cudnnshim] warning: " << to_text(client.library.file) << " does not look for "
            << client.cudnn_name
            << " on PATH first, and bypasses the shim unless `cudnnshim install` has been run\n";
}

}  // namespace

void handle_own_fronts(const Levels& levels, const Target& target) {
  for (const Client& client : target.clients) {
    if (client.linking != Linking::to_shim && levels.numbers.contains(client.level)) {
      handle_own_front(target, client);
    }
  }
}

void put_in_front_by_dll_path(const Levels& levels) {
  for (const int level : levels.numbers) put_first("PATH", shim_file(level).parent_path());
}

}  // namespace cudnnshim::cli
