#include "loader/cli/doctor/commands.h"

#include <algorithm>
#include <utility>

#include "loader/cli/doctor/path_text.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

constexpr const char* search_variable = os::is_windows ? "PATH" : "LD_LIBRARY_PATH";

// With `keeps_rest`, ahead of what the variable has.
std::string setting(const std::string& variable, const std::vector<os::Path>& values,
                    bool keeps_rest) {
  std::vector<std::string> words;
  for (const os::Path& value : values) {
    const std::string word = for_shell(value);
    words.push_back(os::is_windows ? word.substr(1, word.size() - 2) : word);
  }
  if (os::is_windows) {
    if (keeps_rest) words.push_back('%' + variable + '%');
    return "set \"" + variable + '=' + joined(words, ";") + '"';
  }
  if (words.empty()) return "unset " + variable;
  return "export " + variable + '=' + joined(words, ":") +
         (keeps_rest ? "\"${" + variable + ":+:$" + variable + "}\"" : "");
}

class CommandLine {
 public:
  explicit CommandLine(const Target& target) : target_(target) {}

  void operator()(const action::RemovePackage& a) {
    pip("uninstall", (is_uvs() ? "" : "-y ") + a.name);
  }
  void operator()(const action::GetPackage& a) {
    if (!a.into.empty()) {
      return steps.push_back("pip install --upgrade --target " + for_shell(a.into) + ' ' + a.spec);
    }
    if (a.is_again) return pip("install", "--force-reinstall --no-deps " + a.spec);
    if (steps.empty() || open_install_ != steps.size()) {
      pip("install", a.spec);
    } else {
      steps.back() += ' ' + a.spec;
    }
    open_install_ = steps.size();
  }
  void operator()(const action::GetCondaPackage& a) {
    const std::string again =
        a.again_in.empty() ? "" : "-p " + for_shell(a.again_in) + " --force-reinstall ";
    steps.push_back("conda install " + again + "-c conda-forge " + a.spec);
  }
  void operator()(const action::Link& a) {
    const os::Path folder = a.name.parent_path();
    if (folder != a.file.parent_path() && !is_there(folder))
      steps.push_back("mkdir -p " + for_shell(folder));
    steps.push_back("ln -sfn " + for_shell(a.file) + ' ' + for_shell(a.name));
  }
  void operator()(const action::CopyLibraries& a) {
    steps.push_back("copy /y " + for_shell(a.from / "*.dll") + ' ' + for_shell(a.to));
  }
  void operator()(const action::SetAside& a) {
    steps.push_back((os::is_windows ? "move /y " : "mv ") + for_shell(a.file) + ' ' +
                    for_shell(os::Path(a.file) += ".unused"));
  }
  void operator()(const action::TakeOffSearchPath& a) {
    std::vector<os::Path> rest = paths_in_variable(search_variable);
    std::erase(rest, a.folder);
    steps.push_back(setting(search_variable, rest, false));
  }
  void operator()(const action::PutOnSearchPath& a) {
    if (!added_folders_.empty()) steps.pop_back();
    added_folders_.push_back(a.folder);
    steps.push_back(setting(search_variable, added_folders_, true));
  }
  void operator()(const action::UseCudnn& a) {
    steps.push_back(setting("CUDNNSHIM_PATH", {a.folder}, false));
  }
  void operator()(const action::ReportVersion& a) {
    steps.push_back(setting("CUDNNSHIM_VERSION", {a.version.text()}, false));
  }
  void operator()(const action::InstallShim& a) {
    steps.push_back("cudnnshim install " + for_shell(a.folder));
  }
  void operator()(const action::RunWithShim& a) {
    if (std::exchange(has_run_, true)) return;  // Each program needs its own, and one shows how.
    std::string text =
        "cudnnshim run " + (a.level != 0 ? "--level " + std::to_string(a.level) + ' ' : "") + "--";
    for (const std::string& word : a.command)
      text += ' ' + (word.empty() ? "\"\"" : for_shell(to_path(word)));
    steps.push_back(a.command.empty() ? text + " PROGRAM" : text);
  }
  void operator()(action::Reboot /*a*/) {
    steps.emplace_back(os::is_windows ? "shutdown /r" : "sudo reboot");
  }

  std::vector<std::string> steps;

 private:
  [[nodiscard]] bool has_pip() const {
    return std::ranges::any_of(target_.python.package_folders,
                               [](const os::Path& packages) { return is_there(packages / "pip"); });
  }
  [[nodiscard]] bool is_uvs() const {
    return !target_.interpreter.empty() && !has_pip() &&
           ('\n' + text_of(target_.python.prefixes.front() / "pyvenv.cfg")).find("\nuv ") !=
               std::string::npos;
  }

  void pip(const std::string& verb, const std::string& rest) {
    if (target_.interpreter.empty()) return steps.push_back("pip " + verb + ' ' + rest);
    const std::string python = for_shell(target_.interpreter);
    if (is_uvs()) return steps.push_back("uv pip " + verb + " --python " + python + ' ' + rest);
    if (!has_pip() && steps.empty()) steps.push_back(python + " -m ensurepip");
    steps.push_back(python + " -m pip " + verb + ' ' + rest);
  }

  const Target& target_;
  size_t open_install_ = 0;  // The step, counted from 1, that can take more packages.
  std::vector<os::Path> added_folders_;
  bool has_run_ = false;
};

}  // namespace

std::string command_for(const Plan& plan, const Target& target) {
  CommandLine line(target);
  for (const action::Any& each : plan) std::visit(line, each);
  return joined(line.steps, " && ");
}

}  // namespace cudnnshim::cli
