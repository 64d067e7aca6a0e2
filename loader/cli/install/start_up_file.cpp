#include "loader/cli/install/start_up_file.h"

#include <algorithm>

#include "loader/cli/install/files.h"
#include "loader/formats/names.h"
#include "loader/os/text.h"
#include "python_source.h"

namespace cudnnshim::cli {

std::string start_up_name(int level) { return "cudnnshim-v" + std::to_string(level) + ".pth"; }

int start_up_level(const os::Path& file) {
  const auto* level = std::ranges::find(levels, to_text(file.filename()), start_up_name);
  return level != levels.end() ? *level : 0;
}

// Python runs only a line that starts with `import`, and `try` needs lines of its own. The file is
// not told where it lies, but its folder has just been added to sys.path.
std::string start_up_line(int level) {
  return R"(import sys; exec("try:\n import ctypes, os, sys\n )"
         R"(folder = [f for f in sys.path if os.path.isabs(f) and os.path.isfile(f + '/)" +
         start_up_name(level) + R"(')][-1]\n file = os.path.join(folder, ')" +
         loader::front_name(level) +
         R"(')\n if os.path.isfile(file): ctypes.CDLL(file)\nexcept Exception: pass", {}))"
         "\n";
}

std::string preloading_line() {
  std::string code;
  for (const char c : std::string_view(python_source)) {
    if (c == '\r') continue;
    code += c == '\n' ? R"(\n )" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string(1, c);
  }
  return R"(import sys; exec("try:\n )" + code + "preload_as_noted('" +
         std::string(preloading_name) + R"(')\nexcept Exception: pass", {}))" + '\n';
}

bool is_start_up_file(const os::Path& file) {
  const int level = start_up_level(file);
  if (level == 0 || !is_plain_file(file) || file_size(file) > 4096) return false;
  const std::string text = contents_of(file);
  const bool is_of_release_0_1 =
      text.starts_with("import ctypes, os, sys; ctypes.CDLL(os.path.join(sys.prefix, \"") &&
      text.ends_with("\"))\n") && std::ranges::count(text, '\n') == 1;
  return is_of_release_0_1 || text == start_up_line(level);
}

}  // namespace cudnnshim::cli
