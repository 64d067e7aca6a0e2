#include "loader/cli/doctor/path_text.h"

#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

constexpr char separator = os::is_windows ? '\\' : '/';

// With its separator. Empty when it is unknown, or the root.
std::string home_folder() {
  const std::string home = os::environment(os::is_windows ? "USERPROFILE" : "HOME").value_or("");
  return to_path(home).has_relative_path() ? to_text(to_path(home) / "") : "";
}

}  // namespace

std::string for_shell(const os::Path& path) {
  std::string text = to_text(path);
  const std::string home = home_folder();
  const bool is_at_home = !home.empty() && text.starts_with(home);
  if (is_at_home) text.erase(0, home.size());
  if (os::is_windows) return (is_at_home ? "\"%USERPROFILE%\\" : "\"") + text + '"';

  if (text.find_first_of(" \t\n'\"\\$`!&|;<>(){}[]*?#~") != std::string::npos) {
    std::string quoted = "'";
    for (const char c : text) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
    text = quoted + '\'';
  }
  return (is_at_home ? "~/" : "") + text;
}

std::string without_home(std::string text) {
  std::string home = home_folder();
  if (home.empty()) return text;
  home.pop_back();
  for (size_t at = text.find(home); at != std::string::npos; at = text.find(home, at + 1)) {
    const size_t end = at + home.size();
    const bool starts_path =
        at == 0 || std::string_view(" (\"'").find(text[at - 1]) != std::string::npos;
    if (starts_path && (end == text.size() || text[end] == separator))
      text.replace(at, home.size(), 1, '~');
  }
  return text;
}

}  // namespace cudnnshim::cli
