#include "loader/cli/layout.h"

#include "loader/folders.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::cli {

os::Path shim_root() {
  return os::loaded_libraries().front().file.parent_path().parent_path() / "lib" / "cudnnshim";
}

os::Path shim_file(int level) {
  os::Path file = shim_root() / std::string("v").append(std::to_string(level)) /
                  (os::is_windows ? "bin" : "lib") / loader::front_name(level);
  if (is_there(file)) return file;
  throw std::runtime_error(to_text(file) + " is missing: keep bin and lib together, as installed");
}

}  // namespace cudnnshim::cli
