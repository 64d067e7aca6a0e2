#include <algorithm>

#include "loader/cli/run/in_front.h"
#include "loader/cli/target/own_files.h"
#include "loader/os/command.h"

namespace cudnnshim::cli {

void put_in_front_by_preload(const Levels& levels) {
  const os::Path root = os::plainly_named(shim_root());
  if (!levels.has_stepped_aside) put_first("LD_PRELOAD", root / "libwatch.so");
  // The oldest level ends up first: its clients may have no symbol versions, by which the others
  // find their own.
  std::for_each(levels.numbers.rbegin(), levels.numbers.rend(), [&](int level) {
    const os::Path file = root / shim_file(level).lexically_relative(shim_root());
    // A preload beats DT_RPATH and a bundled front. But never on a guess, since a client of another
    // level might bind to it.
    const bool is_guess = levels.source == Levels::Source::guessed;
    put_first(is_guess ? "LD_LIBRARY_PATH" : "LD_PRELOAD", is_guess ? file.parent_path() : file);
  });
}

}  // namespace cudnnshim::cli
