#include "loader/cli/usage/completion.h"

#include "loader/cli/install/files.h"
#include "loader/cli/target/own_files.h"
#include "loader/cli/usage/help.h"

namespace cudnnshim::cli {
namespace {

// Below share/, where bash and zsh look by themselves.
const std::map<std::string, std::string>& scripts_by_shell() {
  static const std::map<std::string, std::string> scripts{
      {"bash", "bash-completion/completions/cudnnshim"},
      {"powershell", "cudnnshim/cudnnshim.ps1"},
      {"zsh", "zsh/site-functions/_cudnnshim"}};
  return scripts;
}

const CLI::Option* option_named(const CLI::App& command, const std::string& word) {
  return word.starts_with('-') ? command.get_option_no_throw(word) : nullptr;
}

}  // namespace

std::string completions_for(const CLI::App& tool, std::vector<std::string> words) {
  // What follows -- is another program's.
  if (words.empty() || !words.back().starts_with(':') || std::ranges::count(words, "--") != 0)
    return {};
  const std::string typed = words.back().substr(1);
  words.pop_back();
  const CLI::App* command = &tool;
  for (const std::string& word : words) {
    for (const CLI::App* each : shown_subcommands(*command)) {
      if (each->get_name() == word) command = each;
    }
  }
  std::string lines;
  const auto offer = [&](const std::string& word, const std::string& meaning) {
    if (word.starts_with(typed)) lines.append(word).append("\t").append(meaning) += '\n';
  };
  const auto offer_values = [&](const CLI::Option& option, const std::string& start) {
    for (const std::string& value : values_of_option(option))
      offer(start + value, option.get_description());
  };
  const CLI::Option* before = words.empty() ? nullptr : option_named(*command, words.back());
  const std::string name = typed.substr(0, typed.find('='));
  if (before != nullptr && before->get_expected_min() != 0) {
    offer_values(*before, "");
  } else if (const CLI::Option* own = option_named(*command, name);
             own != nullptr && name != typed) {
    offer_values(*own, name + '=');
  } else {
    for (const CLI::App* each : shown_subcommands(*command))
      offer(each->get_name(), each->get_description());
    for (const CLI::Option* each : command->get_options()) {
      if (each->get_positional()) offer_values(*each, "");
      if (!typed.starts_with('-')) continue;
      for (const std::string& word : names_of_option(*each)) offer(word, each->get_description());
    }
  }
  return lines;
}

std::vector<std::string> shells_with_completion() {
  std::vector<std::string> shells;
  for (const auto& [shell, script] : scripts_by_shell()) shells.push_back(shell);
  return shells;
}

std::string completion_script(const std::string& shell) {
  return contents_of(shim_root().parent_path().parent_path() / "share" /
                     scripts_by_shell().at(shell));
}

}  // namespace cudnnshim::cli
