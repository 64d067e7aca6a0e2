#include <algorithm>

#include "loader/cli/run/in_front.h"
#include "loader/cli/target/own_files.h"
#include "loader/os/command.h"
#include "loader/os/serve.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

const os::Path& plain_root() {
  static const os::Path root = os::plainly_named(shim_root());
  return root;
}

}  // namespace

void serve_by_auditor(const std::set<int>& served) {
  std::vector<std::string> numbers;
  numbers.reserve(served.size());
  for (const int level : served) numbers.push_back(std::to_string(level));
  const bool is_nested =
      os::environment("LD_AUDIT").value_or("").find("/libserve.so") != std::string::npos;
  os::set_variable("CUDNNSHIM_RUN", joined(numbers, ","));
  if (is_nested) return;
  // Last, so that the watcher of `doctor --` sees the names that the program has asked for.
  put_last("LD_AUDIT", plain_root() / "libserve.so");
  put_first("GLIBC_TUNABLES",
            CUDNNSHIM_TLS_TUNABLE + std::to_string(CUDNNSHIM_USUAL_TLS + CUDNNSHIM_SPARE_TLS));
}

void put_in_front_by_preload(const Levels& levels) {
  const os::Path& root = plain_root();
  // AddressSanitizer ends a program in which it is not first. These replace nothing of its own.
  put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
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
