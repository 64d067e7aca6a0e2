#include "loader/cli/doctor/commands.h"

#include <algorithm>
#include <utility>

#include "loader/cli/doctor/shell.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

constexpr const char* search_variable = os::is_windows ? "PATH" : "LD_LIBRARY_PATH";

std::string words_for_shell(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += ' ' + for_shell(to_path(word));
  return text;
}

// Double quotes mean the same to every shell here.
std::string spec_for_shell(const Package& package) {
  const std::string spec = package.spec();
  return spec.find_first_of("<>=") == std::string::npos ? spec : '"' + spec + '"';
}

class CommandLine {
 public:
  explicit CommandLine(const Target& target) : target_(target) {}

  void operator()(const action::RemovePackage& a) {
    pip("uninstall", (is_uvs() ? "" : "-y ") + a.name);
  }
  void operator()(const action::GetPackage& a) {
    const std::string spec = spec_for_shell(a.package);
    if (a.is_for_store) {
      const std::vector<WheelInstaller> installers = wheel_installers(target_);
      if (installers.empty() || a.package.entry().empty()) return leave_to_fix();
      return add(program_for_shell(installers[0].program) +
                 words_for_shell(installers[0].arguments_for(a.package.entry())) + ' ' + spec);
    }
    if (a.is_again) return pip("install", "--force-reinstall --no-deps " + spec);
    if (steps_.empty() || open_install_ != steps_.size()) {
      pip("install", spec);
    } else {
      steps_.back() += ' ' + spec;
    }
    open_install_ = steps_.size();
  }
  void operator()(const action::GetCondaPackage& a) {
    const std::string again =
        a.again_in.empty() ? "" : "-p " + for_shell(a.again_in) + " --force-reinstall ";
    add("conda install " + again + "-c conda-forge " + a.spec);
  }
  void operator()(const action::Link& a) {
    if (!is_there(a.name.parent_path())) add("mkdir -p " + for_shell(a.name.parent_path()));
    add("ln -sfn " + for_shell(a.file) + ' ' + for_shell(a.name));
  }
  void operator()(const action::CopyLibraries& a) {
    add("xcopy /y " + for_shell(a.from / "*.dll") + ' ' + for_shell(a.to));
  }
  void operator()(const action::SetAside& a) {
    constexpr std::array verbs{"mv ", "move /y ", "Move-Item -Force -LiteralPath "};
    add(verbs.at(static_cast<size_t>(users_shell())) + for_shell(a.file) + ' ' +
        for_shell(os::Path(a.file) += ".unused"));
  }
  void operator()(const action::TakeOffSearchPath& a) {
    std::vector<os::Path> rest = paths_in_variable(search_variable);
    std::erase(rest, a.folder);
    add(setting_for_shell(search_variable, rest, false));
  }
  void operator()(const action::PutOnSearchPath& a) {
    if (!added_folders_.empty()) steps_.pop_back();
    added_folders_.push_back(a.folder);
    add(setting_for_shell(search_variable, added_folders_, true));
  }
  void operator()(const action::UseCudnn& a) {
    add(setting_for_shell("CUDNNSHIM_PATH", {a.folder}, false));
  }
  void operator()(const action::ReportVersion& a) {
    add(setting_for_shell("CUDNNSHIM_VERSION", {a.version.text()}, false));
  }
  void operator()(const action::InstallShim& a) {
    if (a.is_for_some_clients || is_left_to_fix_) return leave_to_fix();
    add(own_command(a.cudnn.empty() ? "install" : "install --cudnn " + for_shell(a.cudnn),
                    target_));
  }
  void operator()(const action::RunWithShim& a) {
    if (std::exchange(has_run_, true)) return;  // Each program needs its own, and one shows how.
    add(tool_for_shell() + " run " +
        (a.level != 0 ? "--level " + std::to_string(a.level) + ' ' : "") + "--" +
        (a.command.empty() ? " PROGRAM" : words_for_shell(a.command)));
  }
  void operator()(action::Reboot /*a*/) { add(os::is_windows ? "shutdown /r" : "sudo reboot"); }

  [[nodiscard]] std::string text() const { return chained(steps_); }

 private:
  void add(const std::string& step) {
    if (std::ranges::count(steps_, step) == 0) steps_.push_back(step);
  }

  // For what has no command of its own here.
  void leave_to_fix() {
    is_left_to_fix_ = true;
    add(own_command("fix", target_));
  }

  [[nodiscard]] bool is_uvs() const { return !has_own_pip(target_) && program_on_path("uv"); }

  void pip(const std::string& verb, const std::string& rest) {
    if (is_uvs())
      return add("uv pip " + verb + " --python " + for_shell(target_.interpreter) + ' ' + rest);
    const std::string python = program_for_shell(target_.interpreter);
    if (!has_own_pip(target_)) add(python + " -m ensurepip");
    add(python + " -m pip " + verb + ' ' + rest);
  }

  const Target& target_;
  std::vector<std::string> steps_;
  size_t open_install_ = 0;  // The step, counted from 1, that can take more packages.
  std::vector<os::Path> added_folders_;
  bool has_run_ = false;
  bool is_left_to_fix_ = false;
};

}  // namespace

std::string command_for(const Plan& plan, const Target& target) {
  CommandLine line(target);
  for (const action::Any& each : plan) std::visit(line, each);
  return line.text();
}

std::string own_command(const std::string& words, const Target& target) {
  std::string start = tool_for_shell() + ' ' + words;
  if (target.kind == Target::Kind::command) return start + " --" + words_for_shell(target.command);
  if (target.kind == Target::Kind::none) return start;
  return start + ' ' + for_shell(target.project.empty() ? target.path : target.project);
}

}  // namespace cudnnshim::cli
