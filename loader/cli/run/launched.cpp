#include "loader/cli/run/launched.h"

#include <algorithm>
#include <set>

#include "loader/cli/target/target.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

// Each word, and each text between quotes. The script's own folder is left out of them.
std::vector<std::string> names_in_script(std::string text) {
  for (size_t at = 0; (at = lower_case(text).find("%~dp0")) != std::string::npos;)
    text.erase(at, 5);
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c > '~' || c == ';' || c == '@'; }, '"');
  std::vector<std::string> names = split_list(text, '"');
  std::ranges::replace(text, '"', ' ');
  std::ranges::move(split_list(text, ' '), std::back_inserter(names));
  return names;
}

}  // namespace

std::vector<os::Path> binaries_named_in(const std::vector<std::string>& command) {
  constexpr uintmax_t largest_script = 64 << 10;
  std::error_code error;
  std::string text = joined(command, "\n");
  std::vector<os::Path> folders{""};
  std::set<os::Path> files;
  for (const std::string& word : command) {
    const os::Path file = to_path(word);
    files.insert(file);
    if (file_size(file, error) > largest_script) continue;
    const std::string script = text_of(file);
    if (script.find('\0') == std::string::npos) text += '\n' + script;
    folders.push_back(file.parent_path());
  }
  for (const std::string& name : names_in_script(text)) {
    for (const os::Path& folder : folders) {
      files.insert({folder / name, folder / os::Path(name).filename()});
      files.insert(folder / (name + ".exe"));
    }
    if (!os::has_rpaths && (name == "py" || loader::is_python(name)))
      files.insert(program_on_path(name).value_or(""));
  }
  std::set<os::Path> binaries;
  for (const os::Path& file : files) {
    if (loader::LibraryFile::try_open(file)) binaries.insert(absolute(file).lexically_normal());
  }
  return {binaries.begin(), binaries.end()};
}

}  // namespace cudnnshim::cli
