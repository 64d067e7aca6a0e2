#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "loader/cli/doctor/doctor.h"
#include "loader/cli/doctor/machine.h"
#include "loader/cli/doctor/trial.h"
#include "loader/cli/fix/fix.h"
#include "loader/cli/fix/store.h"
#include "loader/cli/flags/flags.h"
#include "loader/cli/install/install.h"
#include "loader/cli/run/run.h"
#include "loader/cli/selftest/selftest.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"

namespace cudnnshim::cli {
namespace {

enum ExitCode { healthy = 0, problem = 1, wrong_usage = 2 };

class Tool {
 public:
  Tool() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "cudnnshim " CUDNNSHIM_RELEASE);
    add_doctor();
    add_fix();
    add_run();
    add_install();
    add_store();
    add_selftest();
    add_flags();
    add_confirm();
  }

  int carry_out(std::vector<std::string> words) {
    // The command's own arguments never meet the parser.
    constexpr std::array with_command{"run", "doctor", "fix", "install"};
    if (const auto divider = std::ranges::find(words, "--");
        divider != words.end() && std::ranges::count(with_command, words[0]) != 0) {
      if (divider + 1 == words.end())
        throw UsageError("put a command after --: " + words[0] + " -- COMMAND...");
      run_.command.assign(divider + 1, words.end());
      doctor_.command = run_.command;
      words.erase(divider, words.end());
    }
    std::ranges::reverse(words);
    try {
      app_.parse(words);
      return exit_code_;
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? healthy : wrong_usage;
    }
  }

 private:
  void add_target(CLI::App& command) {
    command.add_option("target", doctor_.target,
                       "A program, a script, a Python environment, or a project's, an "
                       "application's or cuDNN's folder");
  }

  void add_examination(CLI::App& command) {
    add_target(command);
    command.add_option("--gpu", doctor_.gpu,
                       "Judge for a GPU of this compute capability, such as 8.6");
    command.add_option("--driver", doctor_.driver,
                       "Judge for a driver of this CUDA version, such as 12.4");
    command.add_flag("--no-gpu-test", doctor_.skips_gpu_test, "Do not run a convolution");
    command.add_option("--timeout", doctor_.seconds, "Seconds that trying cuDNN may take")
        ->check(CLI::Range(1, 3600))
        ->capture_default_str();
  }

  void add_doctor() {
    CLI::App* command = app_.add_subcommand(
        "doctor", "Say whether a program will get its CUDA libraries, and how to fix it");
    command->footer("doctor [OPTIONS] -- COMMAND... runs the command, and judges what it loads.");
    add_examination(*command);
    command->add_flag("-v,--verbose", doctor_.is_verbose, "Also show all that was examined");
    command->add_flag("--json", doctor_.as_json, "Print the report as JSON");
    command->add_flag("--inspect-only", doctor_.only_inspects,
                      "Only read files, and run nothing of the target");
    command->callback([this] { exit_code_ = doctor(doctor_) ? healthy : problem; });
    app_.add_subcommand(driver_child_command)->group("")->callback(print_drivers_answers);
  }

  void add_fix() {
    CLI::App* command = app_.add_subcommand(
        "fix", "Fetch and put in place what a program lacks, after showing the plan");
    command->footer(
        "fix [OPTIONS] -- COMMAND... runs the command to see what it loads, and again after the "
        "fix.");
    add_examination(*command);
    command->add_flag("--dry-run", fix_.is_dry_run, "Only show the plan");
    command->add_flag("-y,--yes", fix_.is_agreed, "Do not ask, and accept NVIDIA's licences");
    command->callback([this] { exit_code_ = fix(doctor_, fix_) ? healthy : problem; });
  }

  void add_store() {
    CLI::App* command = app_.add_subcommand("store", "List what fix has fetched, or clear it");
    command->require_subcommand(0, 1);
    command->add_subcommand("list", "List it, as plain `store` does");
    const CLI::App* clear = command->add_subcommand("clear", "Delete all of it");
    command->callback([clear] { clear->parsed() ? clear_store() : list_store(); });
  }

  void add_run() {
    CLI::App* command = app_.add_subcommand(
        "run", "Run a program with the shim in front: run [OPTIONS] -- COMMAND...");
    command->allow_extras();
    command
        ->add_flag("--trace{text}", run_.trace,
                   "Trace its calls: --trace, or --trace=json, summary or errors")
        ->transform(CLI::IsMember({"text", "json", "summary", "errors"}, CLI::ignore_case));
    command->add_option("--cudnn", run_.cudnn, "The cuDNN to use");
    command->add_option("--level", run_.level, "The cuDNN major that it was built for")
        ->check(is_level_);
    command->callback([this, command] {
      if (run_.command.empty() || command->remaining_size() != 0) {
        throw UsageError(
            "use: cudnnshim run [--trace[=FORMAT]] [--cudnn PATH] [--level N] -- COMMAND...");
      }
      exit_code_ = run(run_);
    });
  }

  void add_install() {
    CLI::App* command = app_.add_subcommand(
        "install",
        "Put the shim, and what else a program lacks, into its folder or its Python environment");
    command->add_option("--cudnn", run_.cudnn, "The cuDNN to use from now on");
    command->callback([this] {
      const auto told = run_.cudnn.empty() ? paths_in_variable("CUDNNSHIM_PATH")
                                           : std::vector{resolve(run_.cudnn)};
      install(target_of(doctor_), {loader::query_gpus(), Wish{true, told}}, is_dry_run_);
    });
    CLI::App* undo = app_.add_subcommand("uninstall", "Undo what install or fix has changed there");
    undo->callback([this] { uninstall(doctor_.target, is_dry_run_); });
    for (CLI::App* each : {command, undo}) {
      add_target(*each);
      each->add_flag("--dry-run", is_dry_run_, "Only show what would change");
    }
  }

  void add_selftest() {
    CLI::App* command = app_.add_subcommand(
        "selftest", "Compute through the shim on this GPU, and compare with float64");
    command->add_flag("--json", selftest_.as_json, "Print the report as JSON");
    command->add_option("--level", selftest_.level, "Only as a program built for this cuDNN major")
        ->check(is_level_);
    command->add_flag("--bench", selftest_.with_bench,
                      "Also time each adapted call beside the native one");
    command->callback([this] { exit_code_ = static_cast<int>(selftest::run(selftest_)); });

    CLI::App* child = app_.add_subcommand(selftest::child_command)->group("");
    child->allow_extras();
    child->add_option("--level", selftest_.level)->required()->check(is_level_);
    child->callback([this, child] { selftest::run_families(selftest_.level, child->remaining()); });
  }

  void add_flags() {
    CLI::App* command = app_.add_subcommand(
        "flags", "Print the arguments that make a build take the shim as its cuDNN");
    command->add_option("--level", run_.level, "The cuDNN major that the source was written for")
        ->required()
        ->check(is_level_);
    const CLI::Option* for_cmake =
        command->add_flag("--cmake")->description("For CMake, not for a compiler");
    command->callback([this, for_cmake] { print_flags(run_.level, for_cmake->count() != 0); });
  }

  void add_confirm() {
    CLI::App* command = app_.add_subcommand("confirm")->group("");
    command->add_option("--level", run_.level)->required();
    const CLI::Option* is_jit = command->add_flag("--jit");
    const CLI::Option* on_gpu = command->add_flag("--gpu");
    command->callback([this, is_jit, on_gpu] {
      confirm(run_.level, is_jit->count() != 0, on_gpu->count() != 0);
    });
  }

  CLI::App app_{"Runs programs that were built for cuDNN 4 to 9 on the cuDNN that you have.",
                "cudnnshim"};
  const CLI::Range is_level_{levels.front(), levels.back()};
  FixOptions fix_;
  bool is_dry_run_ = false;
  DoctorOptions doctor_;
  RunOptions run_;
  selftest::Options selftest_;
  int exit_code_ = healthy;
};

}  // namespace
}  // namespace cudnnshim::cli

int main(int count, char** arguments) {
  using namespace cudnnshim::cli;
  try {
    return Tool().carry_out(cudnnshim::os::own_arguments(count, arguments));
  } catch (const std::exception& error) {
    std::cerr << "cudnnshim: " << error.what() << '\n';
    const auto* of_file = dynamic_cast<const std::filesystem::filesystem_error*>(&error);
    if (cudnnshim::os::is_windows && of_file != nullptr &&
        of_file->code() == std::errc::permission_denied) {
      std::cerr << "If a running program has loaded that file, close it and try again.\n";
    }
    return dynamic_cast<const UsageError*>(&error) != nullptr ? wrong_usage : problem;
  }
}
