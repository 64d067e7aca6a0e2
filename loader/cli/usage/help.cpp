#include "loader/cli/usage/help.h"

#include "loader/cli/terminal/terminal.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using HelpRows = std::vector<std::pair<std::string, std::string>>;

std::string help_section(const Terminal& terminal, std::string_view title, const HelpRows& rows) {
  if (rows.empty()) return {};
  size_t width = 0;
  for (const auto& [name, meaning] : rows) width = std::max(width, name.size());
  std::string text = '\n' + terminal.verbatim(std::string(title));
  for (const auto& [name, meaning] : rows) {
    const std::string start = "  " + name + std::string(width - name.size() + 1, ' ');
    text += terminal.prose(meaning, {start, Label::Colour::cyan});
  }
  return text;
}

// The parser appends what its checks admit.
std::string placeholder_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  return type.substr(0, type.find(':'));
}

}  // namespace

std::vector<const CLI::App*> shown_subcommands(const CLI::App& command) {
  return command.get_subcommands([](const CLI::App* each) { return !each->get_group().empty(); });
}

std::vector<std::string> names_of_option(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back('-' + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  return names;
}

std::vector<std::string> values_of_option(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t start = type.find('{');
  if (start == std::string::npos) return {};
  return split_list(type.substr(start + 1, type.find('}') - start - 1), ',');
}

std::string help_text(const CLI::App& command, const std::string& name) {
  HelpRows commands;
  HelpRows arguments;
  HelpRows options;
  for (const CLI::App* each : shown_subcommands(command))
    commands.emplace_back(each->get_name(), each->get_description());
  std::string usage = name + " [OPTIONS]";
  if (!commands.empty())
    usage += command.get_require_subcommand_min() != 0 ? " COMMAND" : " [COMMAND]";
  for (const CLI::Option* each : command.get_options()) {
    std::string meaning = each->get_description();
    if (const auto values = values_of_option(*each); !values.empty())
      meaning += ": " + joined(values, ", ");
    if (each->get_positional()) {
      const std::string word = placeholder_of(*each);
      usage += ' ' + (each->get_required() ? word : '[' + word + ']');
      arguments.emplace_back(word, meaning);
    } else {
      const bool has_value = each->get_expected_min() != 0;
      if (has_value && !each->get_default_str().empty())
        meaning += " (default: " + each->get_default_str() + ')';
      options.emplace_back(
          joined(names_of_option(*each), ", ") + (has_value ? ' ' + placeholder_of(*each) : ""),
          meaning);
    }
  }
  const Terminal terminal;
  const std::string footer = command.get_footer();
  return terminal.prose(command.get_description()) + '\n' + terminal.verbatim(usage, {"Usage:"}) +
         help_section(terminal, "Commands:", commands) +
         help_section(terminal, "Arguments:", arguments) +
         help_section(terminal, "Options:", options) +
         (footer.empty() ? "" : '\n' + terminal.prose(footer));
}

}  // namespace cudnnshim::cli
