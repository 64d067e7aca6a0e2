#include "loader/cli/fix/fix.h"

#include <algorithm>
#include <iostream>

#include "loader/cli/doctor/commands.h"
#include "loader/cli/doctor/report.h"
#include "loader/cli/doctor/shell.h"
#include "loader/cli/doctor/wording.h"
#include "loader/cli/fix/archives.h"
#include "loader/cli/fix/outcome.h"
#include "loader/cli/fix/pins.h"
#include "loader/cli/fix/repair_plan.h"
#include "loader/cli/fix/store.h"
#include "loader/cli/fix/store_command.h"
#include "loader/cli/install/changes.h"
#include "loader/cli/install/files.h"
#include "loader/cli/install/install.h"
#include "loader/cli/install/root.h"
#include "loader/cli/install/store_users.h"
#include "loader/cli/target/named_cudnn.h"
#include "loader/cli/target/watched.h"
#include "loader/cli/terminal/terminal.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/os/watch.h"

namespace cudnnshim::cli {
namespace {

class Fixer {
 public:
  Fixer(DoctorOptions doctor, FixOptions options)
      : doctor_(std::move(doctor)), options_(std::move(options)) {
    if (!options_.cudnn.empty()) doctor_.wishes.push_back(wish_in(options_.cudnn));
    for (const std::string& typed : options_.pins) {
      const Package& pin = pins_.emplace_back(pinned_package(typed));
      if (pin.library == nullptr) doctor_.wishes.push_back({pin.allowed, pin.cuda_major});
    }
  }

  // With what it needs to run by itself.
  bool add_to_store() {
    const loader::Wish& wish = doctor_.wishes.at(0);
    if (!wish.folder.empty())
      throw UsageError("`store add` takes a version, such as 9.16, not a path");
    const loader::Fitting fitting = fitting_release(machine_.gpus, 0, wish.releases);
    if (!fitting.can_fetch) {
      throw std::runtime_error("cuDNN " + options_.cudnn + " is not available for this machine. " +
                               fitting_release(machine_.gpus).summary);
    }
    std::vector<Package> packages{{nullptr, fitting.cuda_major, fitting.allowed, fitting.allowed}};
    for (const char* stem : {"cublas", "nvrtc"}) {
      packages.push_back(
          {loader::cuda_library(loader::cuda_name(stem, fitting.cuda_major)), fitting.cuda_major});
    }
    std::erase_if(packages, is_in_store);
    if (!packages.empty()) {
      say("The plan:");
      show_downloads(packages);
      if (!has_consent(packages)) return options_.is_dry_run;
    }
    for (const Package& each : packages) store_.fetch(each, Target{});
    list_store();
    return true;
  }

  // A run shows only the first library that is missing, so a command may take several rounds.
  bool run() {
    constexpr int most_rounds = 8;
    for (int round = 1;; ++round) {
      const Target target =
          changed_ ? *std::exchange(changed_, std::nullopt) : tried_target_of(doctor_, machine_);
      if (round == 1) at_first_.emplace(target);
      if (!options_.cudnn.empty() && target.clients.empty()) {
        throw UsageError(
            "--cudnn needs a program that uses cuDNN. To only download a release, run `cudnnshim "
            "store add VERSION`");
      }
      if (round == 1) doctor_.has_editor = !patchelf_.empty() || !wheel_installers(target).empty();
      const Diagnosis diagnosis = diagnose(target, machine_, doctor_);
      const std::vector<std::string> problems = problems_of(diagnosis);
      if (problems == last_problems_ && !doctor_.command.empty() && diagnosis.has_repair &&
          !std::exchange(doctor_.command_undoes_repair, true)) {
        changed_ = target;
        continue;
      }
      if (!has_work(diagnosis) || problems == last_problems_ || round > most_rounds) {
        if (is_left_to_run(diagnosis)) fetch_for_run(target);
        if (!tolerates_faulty()) return report(diagnosis);
        doctor_.faulty = asked_;
        return report(diagnose(target, machine_, doctor_));
      }
      last_problems_ = problems;
      for (const std::string& problem : problems)
        say(with_short_paths(problem, target), problem_label);
      if (!is_agreed(diagnosis)) return problems.empty();
      if (!carry_out(diagnosis)) return false;
    }
  }

 private:
  static std::vector<std::string> problems_of(const Diagnosis& diagnosis) {
    std::vector<std::string> causes;
    for (const WordedFinding& each : worded_findings(diagnosis)) {
      if (each.severity == Severity::problem) causes.push_back(each.cause);
    }
    return causes;
  }

  [[nodiscard]] bool is_left_to_run(const Diagnosis& diagnosis) const {
    const auto is_run = [](const action::Any& step) {
      return std::holds_alternative<action::RunWithShim>(step);
    };
    return os::watch_sees_requests && !doctor_.command.empty() && !options_.is_dry_run &&
           std::ranges::any_of(diagnosis.findings, [&](const Finding& each) {
             return each.severity == Severity::problem && std::ranges::any_of(each.fix, is_run);
           });
  }

  // `run` takes the command further, to libraries that it has not asked for yet and cannot fetch.
  void fetch_for_run(const Target& target) {
    std::vector<std::string> command{to_text(os::loaded_libraries().front().file), "run", "--"};
    command.insert(command.end(), doctor_.command.begin(), doctor_.command.end());
    while (true) {
      const Target served = watch_command(command, false);
      const std::vector<Package> packages = yet_to_fetch(diagnose(served, machine_, doctor_));
      if (packages.empty()) return;
      say("With `cudnnshim run` the command gets further, and needs more:");
      show_downloads(packages);
      if (!has_consent(packages)) return;
      for (const Package& each : packages) fetch(each, target);
    }
  }

  // What did not help is not fetched again.
  [[nodiscard]] std::vector<Package> yet_to_fetch(const Diagnosis& diagnosis) const {
    std::vector<Package> packages = diagnosis.packages;
    std::erase_if(packages,
                  [&](const Package& each) { return std::ranges::count(fetched_, each) != 0; });
    for (Package& each : packages) {
      const auto pin = std::ranges::find(pins_, each.name(), &Package::name);
      if (pin != pins_.end()) each.pinned = pin->pinned;
    }
    return packages;
  }

  [[nodiscard]] bool has_work(const Diagnosis& diagnosis) const {
    return diagnosis.packages.empty() ? diagnosis.has_repair : !yet_to_fetch(diagnosis).empty();
  }

  [[nodiscard]] bool is_agreed(const Diagnosis& diagnosis) const {
    for (const ExaminedClient* each : diagnosis.curable()) {
      if (options_.is_dry_run || !each->route.obstacle.empty()) continue;
      for (const Route::Placement& placement : each->route.placements) {
        require_writable(install_root(diagnosis.target));
        require_writable(placement.file.parent_path());
      }
    }
    const std::vector<Package> packages = yet_to_fetch(diagnosis);
    show_plan(diagnosis, packages, options_.is_dry_run, !patchelf_.empty());
    return has_consent(packages);
  }

  [[nodiscard]] bool has_consent(const std::vector<Package>& packages) const {
    if (!packages.empty()) require_room_for(packages);
    if (!packages.empty() && fetched_.empty()) {
      say("By downloading these libraries you accept NVIDIA's licences:");
      say("https://docs.nvidia.com/deeplearning/cudnn/backend/latest/reference/eula.html",
          {"  cuDNN:"});
      say("https://docs.nvidia.com/cuda/eula/", {"  CUDA:"});
    }
    if (options_.is_dry_run) return false;
    if (options_.is_agreed) return true;
    if (!os::has_keyboard()) {
      say("Stopped, because there is no terminal to ask for confirmation. To continue, add --yes.");
      return false;
    }
    std::cout << "Continue? [y/N] " << std::flush;
    std::string answer;
    std::getline(std::cin, answer);
    answer = lower_case(unwrapped(answer));
    if (answer == "y" || answer == "yes") return true;
    say("Cancelled.");
    return false;
  }

  // Returns false when the release cannot be had. The plan is then made again, since a later major,
  // or one with a known fault whose wrong cases the shim avoids, is better than none.
  bool fetch(Package package, const Target& target) {
    if (tolerates_faulty()) package.preferred = package.allowed;
    try {
      store_.fetch(package, target);
    } catch (const NotOffered& failure) {
      const bool has_later = package.library == nullptr && doctor_.wishes.empty() &&
                             package.allowed.newest_major() < fitting_release(machine_.gpus).major;
      if (has_later && std::exchange(doctor_.fetches_own_major, false)) {
        say_aside(failure.what() + std::string("\nTrying a later major version instead"),
                  note_label);
        return false;
      }
      if (package.preferred == package.allowed) throw;
      say_aside(failure.what() + std::string("\nTrying a release with a known bug instead"),
                note_label);
      doctor_.faulty = Policy::Faulty::tolerated;
      return false;
    }
    fetched_.push_back(package);
    return true;
  }

  [[nodiscard]] bool tolerates_faulty() const {
    return doctor_.faulty == Policy::Faulty::tolerated;
  }

  FileChanges install_unless_it_harms(const Diagnosis& diagnosis, const os::Path& patchelf) {
    return deliver(diagnosis, patchelf, false, [&] {
      // The files alone say the same later.
      if (doctor_.command.empty() && diagnosis.target.probes.empty()) return;
      const Diagnosis after =
          diagnose(changed_.emplace(tried_target_of(doctor_, machine_)), machine_, doctor_);
      const std::string harmed =
          at_first_ ? at_first_->harmed_in(after.target, has_work(after)) : "";
      if (harmed.empty()) return;
      std::cout << outcome_text(after);
      throw std::runtime_error("with that change " + harmed +
                               " did worse than before, so it was taken back");
    });
  }

  // The target is changed last and at once, so a failure leaves it as it was.
  // NOLINTNEXTLINE(misc-no-recursion): each package is fetched once.
  bool carry_out(const Diagnosis& diagnosis) {
    const Target& target = diagnosis.target;
    if (!diagnosis.packages.empty()) {
      for (const Package& package : yet_to_fetch(diagnosis)) {
        if (!fetch(package, target)) break;
      }
      DoctorOptions after = doctor_;
      for (const ExaminedClient* each : diagnosis.curable())
        after.fetched_for.insert(each->start.client->library.file);
      const Diagnosis next = diagnose(target, machine_, after);
      if (!next.packages.empty() && !has_work(next)) {
        say("The download did not solve the problem, so your program was not changed.");
        return report(next);
      }
      const bool is_as_agreed =
          next.packages.empty() &&
          std::ranges::includes(files_to_edit(diagnosis), files_to_edit(next));
      return (is_as_agreed || is_agreed(next)) && carry_out(next);
    }
    if (!diagnosis.has_repair) return true;
    FileChanges changes;
    if (!patchelf_.empty() || files_to_edit(diagnosis).empty()) {
      changes = install_unless_it_harms(diagnosis, patchelf_);
    } else {
      try {
        with_fetched_patchelf(target, [&](const os::Path& patchelf) {
          changes = install_unless_it_harms(diagnosis, patchelf);
        });
      } catch (const NotOffered& failure) {
        say_aside(failure.what(), note_label);
        doctor_.has_editor = false;
        return carry_out(diagnose(target, machine_, doctor_));
      }
    }
    for (const FileChange& each : changes) {
      if (each.kind == FileChange::Kind::keep_changed)
        say(line_for(each, install_root(target), true), note_label);
    }
    say("Done: " + summary_of(changes, true));
    pins_used_.merge(pins_for(diagnosis));
    undo_ = !is_there(install_root(target) / record_name) ? ""
            : target.command.empty()
                ? own_command("uninstall", target)
                : tool_for_shell() + " uninstall " + for_shell(install_root(target));
    return true;
  }

  // With the target as it was typed, which may be the same on another machine.
  [[nodiscard]] std::string repeating_command(const Diagnosis& diagnosis) const {
    std::string words = "fix --yes";
    for (const auto& [option, value] :
         {std::pair(" --gpu ", doctor_.gpu), {" --driver ", doctor_.driver}}) {
      if (!value.empty()) words += option + for_shell(to_path(value));
    }
    if (asked_ == Policy::Faulty::replaced) words += " --replace-faulty";
    std::set<std::string> pins = pins_for(diagnosis);
    pins.insert(pins_used_.begin(), pins_used_.end());
    const auto named = std::ranges::find_if(diagnosis.clients, [](const ExaminedClient& each) {
      return each.today.cudnn && each.today.cudnn->version;
    });
    if (!options_.cudnn.empty() && named != diagnosis.clients.end())
      words += " --cudnn " + release_text(*named->today.cudnn);
    for (const std::string& pin : pins) words += " --pin " + pin;
    if (!doctor_.command.empty()) return own_command(words, diagnosis.target);
    return tool_for_shell() + ' ' + words +
           (doctor_.target.empty() ? "" : ' ' + for_shell(to_path(doctor_.target)));
  }

  [[nodiscard]] bool report(const Diagnosis& diagnosis) const {
    if (!options_.is_dry_run) note_store_user(install_root(diagnosis.target));
    const Terminal terminal;
    std::cout << outcome_text(diagnosis);
    if (!undo_.empty()) std::cout << terminal.verbatim(undo_, {"To undo the changes:"});
    const bool is_healthy = diagnosis.verdict() != Verdict::fails;
    if (is_healthy && !undo_.empty())
      std::cout << terminal.verbatim(repeating_command(diagnosis),
                                     {"To repeat this on another machine:"});
    const auto has_command = [](const Finding& each) {
      return each.severity == Severity::problem && !each.fix.empty();
    };
    if (!is_healthy) {
      say(std::string("`cudnnshim fix` cannot repair this by itself.") +
          (std::ranges::any_of(diagnosis.findings, has_command)
               ? " Run the command on the `fix:` line above."
               : ""));
    }
    return is_healthy;
  }

  DoctorOptions doctor_;
  Policy::Faulty asked_ = doctor_.faulty;
  FixOptions options_;
  Store store_;
  os::Path patchelf_ = find_patchelf();
  Machine machine_ = examine_machine(doctor_);
  std::optional<std::vector<std::string>> last_problems_;
  std::optional<Outcomes> at_first_;
  std::optional<Target> changed_;  // As it was seen after the last change.
  std::vector<Package> fetched_, pins_;
  std::set<std::string> pins_used_;
  std::string undo_;
};

}  // namespace

bool fix(DoctorOptions doctor, FixOptions options) {
  doctor.is_for_fix = true;
  return Fixer(std::move(doctor), std::move(options)).run();
}

bool add_to_store(DoctorOptions doctor, FixOptions options) {
  return Fixer(std::move(doctor), std::move(options)).add_to_store();
}

}  // namespace cudnnshim::cli
