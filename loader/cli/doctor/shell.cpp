#include "loader/cli/doctor/shell.h"

#include <algorithm>

#include "loader/cli/doctor/path_text.h"
#include "loader/cli/target/target.h"
#include "loader/os/command.h"
#include "loader/os/conventions.h"
#include "loader/os/folders.h"
#include "loader/os/libraries.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

bool is_plain_word(const std::string& text) {
  const bool has_backslashes = users_shell() != Shell::sh;
  const auto is_plain = [&](unsigned char c) {
    // PowerShell takes some other characters for quotes and dashes.
    if (c >= 0x80) return users_shell() == Shell::sh;
    return std::isalnum(c) != 0 ||
           std::string_view("/._-+:").find(static_cast<char>(c)) != std::string::npos ||
           (c == '\\' ? has_backslashes
                      : !has_backslashes && (c == '=' || c == ',' || c == '@' || c == '%'));
  };
  return !text.empty() && std::ranges::all_of(text, is_plain);
}

std::string quoted_for_sh(const std::string& text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + '\'';
}

// Between double quotes, which the curly ones also close.
std::string escaped_for_powershell(const std::string& text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    for (const char* special : {"$", "`", "\"", "\u201C", "\u201D", "\u201E"}) {
      if (std::string_view(text).substr(i).starts_with(special)) escaped += '`';
    }
    escaped += text[i];
  }
  return escaped;
}

// For cmd or PowerShell.
std::string between_quotes(const os::Path& path, bool is_for_a_program = true) {
  const auto [is_at_home, rest] = below_home(path);
  if (users_shell() == Shell::cmd)
    return (is_at_home ? "%USERPROFILE%\\" : "") + escaped_for_cmd(rest, is_for_a_program);
  const char* home = os::by_system("$env:HOME/", "$env:USERPROFILE\\");
  return (is_at_home ? home : "") + escaped_for_powershell(rest);
}

}  // namespace

Shell users_shell() {
  static const Shell shell = [] {
    for (const std::string& program : os::starting_programs()) {
      const std::string name = lower_case(to_text(to_path(program).stem()));
      if (name == "pwsh" || name.starts_with("powershell")) return Shell::powershell;
      if (name == "cmd") return Shell::cmd;
      if (name.ends_with("sh") && name != "ssh") return Shell::sh;
    }
    return os::by_system(Shell::sh, Shell::cmd);
  }();
  return shell;
}

std::string for_shell(const os::Path& path) {
  const auto [is_at_home, rest] = below_home(path);
  if (users_shell() == Shell::sh)
    return (is_at_home ? "~/" : "") + (is_plain_word(rest) ? rest : quoted_for_sh(rest));
  // PowerShell splits a word such as -a.b.
  const bool is_split = users_shell() == Shell::powershell && rest.starts_with('-') &&
                        rest.find_first_of(".:") != std::string::npos;
  return !is_at_home && is_plain_word(rest) && !is_split ? rest : '"' + between_quotes(path) + '"';
}

std::string words_for_shell(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += ' ' + for_shell(to_path(word));
  return text;
}

std::string program_for_shell(const os::Path& program) {
  const auto on_path = program_on_path(program.stem());
  if (on_path && *on_path == program && !to_text(program.stem()).starts_with("python"))
    return to_text(program.stem());
  const std::string word = for_shell(program);
  return users_shell() == Shell::powershell && word.starts_with('"') ? "& " + word : word;
}

// The one on PATH may be the wheel's script, which starts this one.
std::string tool_for_shell() {
  return program_on_path("cudnnshim") ? "cudnnshim"
                                      : program_for_shell(os::loaded_libraries().front().file);
}

std::string setting_for_shell(const std::string& variable, const std::vector<os::Path>& values) {
  const Shell shell = users_shell();
  std::vector<std::string> words(values.size());
  std::ranges::transform(values, words.begin(), [&](const os::Path& value) {
    return shell == Shell::sh ? for_shell(value) : between_quotes(value, false);
  });
  const std::string list = joined(words, os::list_separator);
  if (shell == Shell::cmd) return "set \"" + variable + '=' + list + '"';
  if (shell == Shell::powershell) return "$env:" + variable + " = \"" + list + '"';
  return words.empty() ? "unset " + variable : "export " + variable + '=' + list;
}

// The PowerShell that comes with Windows has no &&.
std::string chained(const std::vector<std::string>& steps) {
  if (users_shell() != Shell::powershell || steps.empty()) return joined(steps, " && ");
  std::string line = joined(steps, "; if ($?) { ");
  for (size_t i = 1; i < steps.size(); ++i) line += " }";
  return line;
}

}  // namespace cudnnshim::cli
