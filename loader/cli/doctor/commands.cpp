#include "loader/cli/doctor/commands.h"

#include <algorithm>
#include <utility>

#include "loader/cli/doctor/shell.h"
#include "loader/cli/install/files.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using os::search_variable;

// Double quotes mean the same to every shell here.
std::string spec_for_shell(const Package& package) {
  const std::string spec = package.spec();
  return spec.find_first_of("<>=") == std::string::npos ? spec : '"' + spec + '"';
}

class CommandLine {
 public:
  CommandLine(const Target& target, const char* fix) : target_(target), fix_(fix) {}

  void operator()(const action::RemovePackage& a) {
    pip("uninstall", (is_uvs() ? "" : "-y ") + a.name);
  }
  void operator()(const action::GetPackage& a) {
    const std::string spec = spec_for_shell(a.package);
    if (!a.package.has_wheel()) return leave_to_fix();
    if (a.is_for_store) {
      const std::vector<WheelInstaller> installers = wheel_installers(target_);
      // The entry's release may be what another program runs on.
      const bool is_taken = a.package.library != nullptr && has_entry(a.package.entry());
      if (installers.empty() || a.package.entry().empty() || is_taken) return leave_to_fix();
      return add(program_for_shell(installers[0].program) +
                 words_for_shell(installers[0].arguments_for(a.package.entry())) + ' ' + spec);
    }
    if (a.is_again) return (*this)(action::Reinstall{spec});
    if (steps_.empty() || open_install_ != steps_.size()) {
      start_installing();
    }
    steps_.back() += ' ' + spec;
    open_install_ = steps_.size();
  }
  void operator()(const action::GetCondaPackage& a) {
    const std::string start = conda() + " install " +
                              (a.prefix.empty() ? "" : "-p " + for_shell(a.prefix) + ' ') +
                              (a.is_again ? "--force-reinstall " : "") + "-c conda-forge";
    if (steps_.empty() || !steps_.back().starts_with(start)) steps_.push_back(start);
    for (const std::string& spec : split_list(a.spec, ' ')) {
      if (steps_.back().find('"' + spec + '"') == std::string::npos)
        steps_.back() += " \"" + spec + '"';
    }
  }
  void operator()(const action::GetBuild& a) {
    const bool is_own_index = !a.index.empty();
    is_own_index ? pip("install", "--index-url " + a.index) : start_installing();
    steps_.back() += " \"" + a.spec + '"';
  }
  void operator()(const action::Reinstall& a) {
    pip("install", "--force-reinstall --no-deps " + a.spec);
  }

  void operator()(const action::SetAside& a) {
    constexpr std::array verbs{"mv ", "move /y ", "Move-Item -Force -LiteralPath "};
    os::Path unused = os::Path(a.file) += ".unused";
    if (has_entry(unused)) unused = free_name(a.file, ".unused");
    add(verbs.at(static_cast<size_t>(users_shell())) + for_shell(a.file) + ' ' + for_shell(unused));
  }
  void operator()(const action::TakeOffSearchPath& a) {
    std::vector<os::Path> rest = paths_in_variable(search_variable);
    for (const os::Path& folder : a.folders) std::erase(rest, folder);
    add(setting_for_shell(search_variable, rest));
  }

  void operator()(const action::UseCudnn& a) {
    add(setting_for_shell("CUDNNSHIM_PATH", {a.folder}));
  }
  void operator()(const action::ReportVersion& a) {
    add(setting_for_shell("CUDNNSHIM_VERSION", {a.version.text()}));
  }
  void operator()(const action::InstallShim& a) {
    if (is_left_to_fix_) return leave_to_fix();
    add(own_command(a.cudnn.empty() ? "install" : "install --cudnn " + for_shell(a.cudnn),
                    target_));
  }
  void operator()(action::Fix /*a*/) { leave_to_fix(); }

  void operator()(const action::RunWithShim& a) {
    if (std::exchange(has_run_, true)) return;  // Each program needs its own, and one shows how.
    add(tool_for_shell() + " run " +
        (a.level != 0 ? "--level " + std::to_string(a.level) + ' ' : "") + "--" +
        (a.command.empty() ? " PROGRAM" : words_for_shell(a.command)));
  }
  void operator()(action::EnlargeKernelCache /*a*/) {
    add(setting_for_shell("CUDA_CACHE_MAXSIZE", {"4294967296"}));
  }
  void operator()(action::Reboot /*a*/) { add(os::by_system("sudo reboot", "shutdown /r")); }

  [[nodiscard]] std::string text() const { return chained(steps_); }

 private:
  void add(const std::string& step) {
    if (std::ranges::count(steps_, step) == 0) steps_.push_back(step);
  }

  // For what has no command of its own here.
  void leave_to_fix() {
    is_left_to_fix_ = true;
    add(own_command(fix_, target_));
  }

  static std::string conda() {
    for (const char* name : {"conda", "mamba", "micromamba"}) {
      if (program_on_path(name)) return name;
    }
    return "conda";
  }

  // A project's tool would remove again what it has not added itself.
  void start_installing() {
    const std::string folder = for_shell(target_.manager.folder);
    switch (target_.manager.tool) {
      case Manager::Tool::uv:
        return add("uv add --project " + folder);
      case Manager::Tool::poetry:
        return add("poetry -C " + folder + " add");
      case Manager::Tool::pixi:
        return add("pixi add --manifest-path " + folder + " --pypi");
      default:
        return pip("install", "");
    }
  }

  [[nodiscard]] bool is_uvs() const { return !has_own_pip(target_) && program_on_path("uv"); }

  void pip(const std::string& verb, const std::string& rest) {
    const std::string tail = rest.empty() ? "" : ' ' + rest;
    if (is_uvs())
      return add("uv pip " + verb + " --python " + for_shell(target_.interpreter) + tail);
    const std::string python = program_for_shell(target_.interpreter);
    if (!has_own_pip(target_)) add(python + " -m ensurepip");
    add(python + " -m pip " + verb + tail);
  }

  const Target& target_;
  const char* fix_;
  std::vector<std::string> steps_;
  size_t open_install_ = 0;  // The step, counted from 1, that can take more packages.

  bool has_run_ = false;
  bool is_left_to_fix_ = false;
};

}  // namespace

std::string command_for(const Steps& plan, const Target& target, const char* fix) {
  CommandLine line(target, fix);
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
