#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iostream>

#include "loader/cli/c_strings.h"
#include "loader/cli/layout.h"
#include "loader/cli/run.h"
#include "loader/names.h"

namespace cudnnshim::cli {
namespace {

// The two variables cannot hold a space or a colon. The link stays, for what the command leaves
// running.
os::Path plainly_named(const os::Path& root) {
  if (root.native().find_first_of(" :;$") == std::string::npos) return root;
  std::string folder = "/tmp/cudnnshim-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot write in /tmp");
  create_directory_symlink(root, os::Path(folder) / "shim");
  return os::Path(folder) / "shim";
}

}  // namespace

int start_behind_shim(const Target& /*target*/, const std::set<int>& levels,
                      std::vector<std::string> command) {
  const os::Path root = plainly_named(shim_root());
  const auto file = [&](int level) {
    return root / shim_file(level).lexically_relative(shim_root());
  };
  put_first("LD_PRELOAD", root / "libwatch.so");
  // A preload beats DT_RPATH and a bundled front. The oldest level goes first: its clients may have
  // no symbol versions, by which the others find their own.
  std::for_each(levels.rbegin(), levels.rend(),
                [&](int level) { put_first("LD_PRELOAD", file(level)); });
  // Never a preload on a guess, which a client of another level might bind to.
  if (levels.empty()) {
    for (const int level : loader::levels) put_first("LD_LIBRARY_PATH", file(level).parent_path());
  }

  const std::vector<char*> words = c_strings(command);
  execvp(words[0], words.data());
  const int error = errno;
  std::cerr << "cudnnshim: cannot run " << command[0] << ": " << std::strerror(error) << '\n';
  return error == ENOENT ? 127 : 126;
}

}  // namespace cudnnshim::cli
