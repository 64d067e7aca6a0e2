#include "loader/cli/install/start_up_file.h"

#include <algorithm>

#include "loader/cli/install/files.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/remembered.h"

namespace cudnnshim::cli {
namespace {

std::string start_up_name(int level) { return "cudnnshim-v" + std::to_string(level) + ".pth"; }

}  // namespace

int start_up_level(const os::Path& file) {
  const auto* level = std::ranges::find(levels, to_text(file.filename()), start_up_name);
  return level != levels.end() ? *level : 0;
}

bool is_of_start_up(const os::Path& file) {
  return start_up_level(file) != 0 || file.filename() == preloading_name;
}

bool is_start_up_file(const os::Path& file) {
  if (start_up_level(file) == 0 || !is_plain_file(file) || file_size(file) > 4096) return false;
  const std::string text = contents_of(file);
  return std::ranges::count(text, '\n') == 1 && text.starts_with("import ") &&
         text.find("ctypes.CDLL(") != std::string::npos && text.ends_with(")\n");
}

void follow_start_up_files(const os::Path& packages, const os::Path& entry,
                           loader::Process& process) {
  for (const int level : levels) {
    if (is_there(packages / start_up_name(level)))
      process.preloads.push_back(packages / loader::front_name(level));
  }
  if (!is_there(packages / preloading_name)) return;
  for (const auto& [herald, file, is_spare] : loader::Remembered::in(packages).preloads) {
    if (!is_inside(entry, herald)) continue;
    is_spare ? process.last_folders.push_back(file.parent_path())
             : process.preloads.push_back(file);
  }
}

}  // namespace cudnnshim::cli
