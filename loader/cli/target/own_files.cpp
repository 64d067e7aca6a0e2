#include "loader/cli/target/own_files.h"

#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/libraries.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {

os::Path shim_root() {
  return os::loaded_libraries().front().file.parent_path().parent_path() / "lib" / "cudnnshim";
}

os::Path shim_file(int level) {
  os::Path file = loader::drop_in(shim_root(), level);
  if (is_there(file)) return file;
  throw std::runtime_error(to_text(file) + " is missing: keep bin and lib together, as installed");
}

}  // namespace cudnnshim::cli
