#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "loader/cli/doctor/doctor.h"
#include "loader/cli/doctor/machine.h"
#include "loader/cli/doctor/trial.h"
#include "loader/cli/fix/fix.h"
#include "loader/cli/fix/store_command.h"
#include "loader/cli/flags/flags.h"
#include "loader/cli/install/install.h"
#include "loader/cli/replay/replay.h"
#include "loader/cli/run/run.h"
#include "loader/cli/selftest/selftest.h"
#include "loader/cli/target/named_cudnn.h"
#include "loader/cli/terminal/terminal.h"
#include "loader/cli/usage/completion.h"
#include "loader/cli/usage/help.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/lock.h"

namespace cudnnshim::cli {
namespace {

constexpr const char* start_here =
    "To find out why a program cannot use the GPU, run `cudnnshim doctor PROGRAM`.";

constexpr const char* cudnn_placeholder = "VERSION|PATH";

enum ExitCode { healthy = 0, problem = 1, wrong_usage = 2 };

class Tool {
 public:
  Tool() {
    // Its subcommands inherit these.
    app_.formatter_fn([](const CLI::App* command, const std::string& name, CLI::AppFormatMode) {
      return help_text(*command, name);
    });
    app_.set_help_flag("-h,--help", "Show this help");
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "cudnnshim " CUDNNSHIM_RELEASE, "Show the version");
    add_doctor();
    add_fix();
    add_run();
    add_install();
    add_store();
    add_selftest();
    add_replay();
    add_flags();
    add_completions();
    add_confirm();
    app_.footer(start_here);
  }

  int carry_out(std::vector<std::string> words) {
    if (words.empty())
      throw UsageError(std::string("no command was given. ") + start_here +
                       " For more, run `cudnnshim --help`.");
    if (words[0] == completing_command) {
      std::cout << completions_for(app_, {words.begin() + 1, words.end()});
      return healthy;
    }
    // The command's own arguments never meet the parser.
    constexpr std::array with_command{"run", "doctor", "fix", "install"};
    if (const auto divider = std::ranges::find(words, "--");
        divider != words.end() && std::ranges::count(with_command, words[0]) != 0) {
      if (divider + 1 == words.end())
        throw UsageError("put a command after --, as in `cudnnshim " + words[0] +
                         " -- python app.py`");
      run_.command.assign(divider + 1, words.end());
      doctor_.command = run_.command;
      words.erase(divider, words.end());
    }
    const std::string first = words.empty() ? "" : words[0];
    std::ranges::reverse(words);
    try {
      app_.parse(words);
      return exit_code_;
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      if (app_.get_subcommands().empty())
        throw UsageError(first + " is not a command. For the list, run `cudnnshim --help`");
      throw UsageError(error.what() + (". For the options, run `cudnnshim " + first) + " --help`");
    }
  }

 private:
  void add_target(CLI::App& command) {
    command
        .add_option("target", doctor_.target,
                    "A program, a script, a Python environment or a folder (default: the active "
                    "environment)")
        ->type_name("TARGET");
  }

  void add_machine(CLI::App& command) {
    command
        .add_option("--gpu", doctor_.gpu, "Assume a GPU of this compute capability, such as 8.6")
        ->type_name("CAPABILITY");
    command
        .add_option("--driver", doctor_.driver,
                    "Assume a driver that supports this CUDA version, such as 12.4")
        ->type_name("CUDA");
  }

  void add_consent(CLI::App& command) {
    command.add_flag("--dry-run", fix_.is_dry_run, "Show the plan, and change nothing");
    command.add_flag("-y,--yes", fix_.is_agreed, "Do not ask, and accept NVIDIA's licences");
  }

  void add_examination(CLI::App& command) {
    add_target(command);
    add_machine(command);
    command.add_flag("--no-gpu-test", doctor_.skips_gpu_test,
                     "Skip the test convolution on the GPU");
    command.add_option("--timeout", doctor_.seconds, "How long each test may take")
        ->type_name("SECONDS")
        ->check(CLI::Range(1, 3600))
        ->capture_default_str();
  }

  void add_doctor() {
    CLI::App* command = app_.add_subcommand(
        "doctor", "Check whether a program can load cuDNN and CUDA, and say how to fix it");
    command->footer(
        "`cudnnshim doctor [OPTIONS] -- COMMAND...` runs the command, and checks what it really "
        "loads.");
    add_examination(*command);
    command->add_flag("-v,--verbose", doctor_.is_verbose,
                      "Show everything that was checked, as for a bug report");
    command->add_flag("--json", doctor_.as_json, "Print the report as JSON");
    command->add_flag("--inspect-only", doctor_.only_inspects,
                      "Only read files, and run no code from the target");
    command->callback([this] { exit_code_ = doctor(doctor_) ? healthy : problem; });
    app_.add_subcommand(driver_child_command)->group("")->callback(print_drivers_answers);
  }

  void add_fix() {
    CLI::App* command = app_.add_subcommand(
        "fix", "Download and install what a program is missing, after showing the plan");
    command->footer(
        "`cudnnshim fix [OPTIONS] -- COMMAND...` runs the command to see what it loads, and again "
        "after the repair.");
    add_examination(*command);
    add_consent(*command);
    command->add_option("--cudnn", fix_.cudnn, "Use this cuDNN from now on, such as 9.16")
        ->type_name(cudnn_placeholder);
    command->add_option("--pin", fix_.pins, "Download exactly this version of a library")
        ->type_name("NAME==VERSION")
        ->allow_extra_args(false);
    command->add_flag_callback(
        "--replace-faulty", [this] { doctor_.faulty = Policy::Faulty::replaced; },
        "Also replace the program's own cuDNN, if it is known to give wrong results");
    command->callback([this] { exit_code_ = fix(doctor_, fix_) ? healthy : problem; });
  }

  void add_store() {
    CLI::App* command = app_.add_subcommand("store", "List, add or delete downloaded libraries");
    command->require_subcommand(0, 1);
    command->add_subcommand("list", "List the downloads and what uses them (the default)");
    CLI::App* add =
        command->add_subcommand("add", "Download a version of cuDNN, for use with --cudnn");
    add->add_option("release", fix_.cudnn, "Such as 9.16")
        ->type_name("VERSION")
        ->required()
        ->check(CLI::Validator(
            [](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""));
    add_consent(*add);
    add_machine(*add);
    CLI::App* remove = command->add_subcommand("remove", "Delete some downloads");
    remove->add_option("entries", entries_, "As `cudnnshim store` lists them")
        ->type_name("NAME...")
        ->required();
    CLI::App* clear = command->add_subcommand("clear", "Delete all downloads");
    const CLI::Option* unused =
        clear->add_flag("--unused")->description("Only those that no program uses");
    command->callback([=, this] {
      if (add->parsed()) {
        exit_code_ = add_to_store(doctor_, fix_) ? healthy : problem;
      } else {
        clear->parsed() || remove->parsed() ? clear_store(entries_, unused->count() != 0)
                                            : list_store();
      }
    });
  }

  void add_run() {
    CLI::App* command =
        app_.add_subcommand("run", "Run a program through cudnnshim once, changing no files");
    command->footer("The program comes last: `cudnnshim run [OPTIONS] -- COMMAND...`");
    command->allow_extras();
    command
        ->add_flag("--trace{text}", run_.trace,
                   "Print its cuDNN calls. --trace=FORMAT chooses among")
        ->transform(CLI::IsMember({"text", "json", "summary", "errors"}, CLI::ignore_case));
    command->add_option("--cudnn", run_.cudnn, "Use this cuDNN, such as 9.16")
        ->type_name(cudnn_placeholder);
    command->add_option("--level", run_.level, "The cuDNN version that it was built for")
        ->type_name("N")
        ->check(is_level_);
    command->callback([this, command] {
      if (run_.command.empty() || command->remaining_size() != 0) {
        throw UsageError(
            "the program must come after --, as in `cudnnshim run [OPTIONS] -- COMMAND...`");
      }
      exit_code_ = run(run_);
    });
  }

  void add_install() {
    CLI::App* command = app_.add_subcommand(
        "install", "Install cudnnshim into a program or environment, downloading nothing");
    command->add_option("--cudnn", run_.cudnn, "Use this cuDNN from now on, such as 9.16")
        ->type_name(cudnn_placeholder);
    command->callback([this] {
      const Target target = target_of(doctor_);
      install(target,
              run_.cudnn.empty() ? paths_in_variable("CUDNNSHIM_PATH")
                                 : cudnns_named(run_.cudnn, target.python),
              is_dry_run_);
    });
    CLI::App* undo = app_.add_subcommand(
        "uninstall", "Undo what fix or install changed, and restore the original files");
    undo->callback([this] { uninstall(doctor_.target, is_dry_run_); });
    for (CLI::App* each : {command, undo}) {
      add_target(*each);
      each->add_flag("--dry-run", is_dry_run_, "Show what would change, and change nothing");
    }
  }

  void add_selftest() {
    CLI::App* command = app_.add_subcommand(
        "selftest", "Check that cuDNN gives correct results through cudnnshim on this GPU");
    command->add_flag("--json", selftest_.as_json, "Print the report as JSON");
    command
        ->add_option("--level", selftest_.level,
                     "Test only as a program built for this cuDNN version")
        ->type_name("N")
        ->check(is_level_);
    command->add_flag("--bench", selftest_.with_bench,
                      "Also time each adapted call beside the native one");
    command->callback([this] { exit_code_ = static_cast<int>(selftest::run(selftest_)); });

    CLI::App* child = app_.add_subcommand(selftest::child_command)->group("");
    child->allow_extras();
    child->add_option("--level", selftest_.level)->required()->check(is_level_);
    child->callback([this, child] { selftest::run_families(selftest_.level, child->remaining()); });
  }

  void add_replay() {
    CLI::App* command = app_.add_subcommand(
        "replay", "Rerun a trace's convolutions on each cuDNN, and compare results and speed");
    command->add_option("trace", replay_.trace, "A file from `cudnnshim run --trace=json`")
        ->type_name("TRACE")
        ->required();
    command->add_option("--cudnn", replay_.cudnns, "A cuDNN to try. It can be given more than once")
        ->type_name(cudnn_placeholder)
        ->allow_extra_args(false);
    command->add_flag("--json", replay_.as_json, "Print the report as JSON");
    command->callback([this] { exit_code_ = static_cast<int>(replay::run(replay_)); });

    CLI::App* child = app_.add_subcommand(replay::child_command)->group("");
    child->add_option("calls", replay_.trace)->required();
    child->callback([this] { replay::run_calls(replay_.trace); });
  }

  void add_flags() {
    CLI::App* command = app_.add_subcommand(
        "flags", "Print the compiler flags for building source code against cudnnshim");
    command->add_option("--level", run_.level, "The cuDNN version that the code was written for")
        ->type_name("N")
        ->required()
        ->check(is_level_);
    const CLI::Option* for_cmake =
        command->add_flag("--cmake")->description("Print CMake's argument instead");
    command->callback([this, for_cmake] { print_flags(run_.level, for_cmake->count() != 0); });
  }

  void add_completions() {
    CLI::App* command =
        app_.add_subcommand("completions", "Print the script for tab completion in a shell");
    const CLI::Option* shell =
        command->add_option("shell")
            ->description("One of")
            ->type_name("SHELL")
            ->required()
            ->transform(CLI::IsMember(shells_with_completion(), CLI::ignore_case));
    command->footer(
        "For bash or zsh, add `eval \"$(cudnnshim completions SHELL)\"` to ~/.bashrc or ~/.zshrc. "
        "For PowerShell, add `cudnnshim completions powershell | Out-String | Invoke-Expression` "
        "to $PROFILE.");
    command->callback([shell] { std::cout << completion_script(shell->as<std::string>()); });
  }

  void add_confirm() {
    CLI::App* command = app_.add_subcommand("confirm")->group("");
    command->add_option("--level", run_.level)->required();
    const CLI::Option* is_jit = command->add_flag("--jit");
    const CLI::Option* on_gpu = command->add_flag("--gpu");
    command->callback([this, is_jit, on_gpu] {
      confirm(run_.level, is_jit->count() != 0, on_gpu->count() != 0);
    });
    CLI::App* front = app_.add_subcommand("confirm-front")->group("");
    front->add_option("files", entries_)->required();
    front->callback([this] { confirm_front(entries_); });
  }

  CLI::App app_{
      "Repairs programs that cannot load cuDNN, or that were built for another version of it.",
      "cudnnshim"};
  const CLI::IsMember is_level_ = CLI::IsMember(levels);
  FixOptions fix_;
  std::vector<std::string> entries_;
  bool is_dry_run_ = false;
  DoctorOptions doctor_;
  RunOptions run_;
  selftest::Options selftest_;
  replay::Options replay_;
  int exit_code_ = healthy;
};

}  // namespace
}  // namespace cudnnshim::cli

int main(int count, char** arguments) {
  using namespace cudnnshim::cli;
  try {
    return Tool().carry_out(cudnnshim::os::own_arguments(count, arguments));
  } catch (const std::exception& error) {
    say_aside(error.what(), error_label);
    const auto* of_file = dynamic_cast<const std::filesystem::filesystem_error*>(&error);
    if (cudnnshim::os::holds_loaded_files && of_file != nullptr &&
        of_file->code() == std::errc::permission_denied) {
      say_aside("If a running program has loaded that file, close it and try again.");
    }
    return dynamic_cast<const UsageError*>(&error) != nullptr ? wrong_usage : problem;
  }
}
