#include "loader/os/text.h"

#include <algorithm>
#include <charconv>

#include "loader/os/conventions.h"

namespace cudnnshim {

std::string to_text(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::filesystem::path to_path(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

std::string_view unwrapped(std::string_view text) {
  constexpr std::string_view wrapping = " \t\r\n\"'";
  const size_t first = text.find_first_not_of(wrapping);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(wrapping) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  // Not std::tolower: the host's locale may be one in which I does not become i.
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

int leading_number(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::vector<std::string> split_list(std::string_view list, char separator) {
  std::vector<std::string> entries;
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(separator, start), list.size());
    const std::string_view entry = unwrapped(list.substr(start, end - start));
    if (!entry.empty()) entries.emplace_back(entry);
    start = end + 1;
  }
  return entries;
}

std::string joined(const std::vector<std::string>& entries, std::string_view separator) {
  std::string list;
  for (size_t i = 0; i < entries.size(); ++i) list.append(i == 0 ? "" : separator) += entries[i];
  return list;
}

// cmd has no escape for %, so an expansion to nothing follows it, and no variable's name can.
std::string escaped_for_cmd(const std::string& text, bool is_for_a_program) {
  std::string escaped;
  size_t backslashes = 0;
  const auto close = [&] { escaped.append(is_for_a_program ? backslashes : 0, '\\'); };
  for (const char c : text) {
    if (c == '"') close();
    escaped += c == '%' ? "%%cd:~,%" : c == '"' ? "\"\"" : std::string(1, c);
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  close();
  return escaped;
}

std::vector<std::filesystem::path> split_paths(std::string_view list) {
  std::vector<std::filesystem::path> paths;
  for (const std::string& entry : split_list(list, *os::list_separator)) {
    paths.push_back(to_path(entry));
  }
  return paths;
}

}  // namespace cudnnshim
