#include "loader/cli/doctor/path_text.h"

#include <algorithm>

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

std::pair<bool, std::string> below_home(const os::Path& path) {
  const std::string text = to_text(path);
  const std::string home = home_folder();
  const bool is_at_home = !home.empty() && text.starts_with(home) && text != home;
  return {is_at_home, text.substr(is_at_home ? home.size() : 0)};
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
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
