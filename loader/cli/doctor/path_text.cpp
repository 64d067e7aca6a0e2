#include "loader/cli/doctor/path_text.h"

#include <algorithm>

#include "loader/os/conventions.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

constexpr char separator = static_cast<char>(os::Path::preferred_separator);

// With its separator. Empty when it is unknown, or the root.
std::string home_folder() {
  const std::string home = os::environment(os::home_variable).value_or("");
  return to_path(home).has_relative_path() ? to_text(to_path(home) / "") : "";
}

bool starts_path(const std::string& text, size_t at) {
  return at == 0 || std::string_view(" (\"'=").find(text[at - 1]) != std::string::npos ||
         text[at - 1] == *os::list_separator;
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
    if (starts_path(text, at) &&
        (end == text.size() || text[end] == separator || text[end] == *os::list_separator))
      text.replace(at, home.size(), 1, '~');
  }
  return text;
}

std::string relative_to(const os::Path& folder, std::string text) {
  if (!folder.has_relative_path()) return text;
  const std::string start = to_text(folder / "");
  for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at + 1)) {
    const size_t end = at + start.size();
    if (starts_path(text, at) && end < text.size() && text[end] != ' ')
      text.erase(at, start.size());
  }
  return text;
}

}  // namespace cudnnshim::cli
