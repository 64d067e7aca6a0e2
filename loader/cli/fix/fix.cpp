#include "loader/cli/fix/fix.h"

#include <algorithm>
#include <iostream>

#include "loader/cli/doctor/commands.h"
#include "loader/cli/doctor/path_text.h"
#include "loader/cli/doctor/report.h"
#include "loader/cli/doctor/shell.h"
#include "loader/cli/doctor/wording.h"
#include "loader/cli/doctor/work.h"
#include "loader/cli/fix/store.h"
#include "loader/cli/install/install.h"
#include "loader/cli/install/reach.h"
#include "loader/os/command.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

void say(const std::string& line) { std::cout << printable(without_home(line)) << std::endl; }

class Fixer {
 public:
  Fixer(const DoctorOptions& doctor, FixOptions options) : doctor_(doctor), options_(options) {}

  // A run shows only the first library that is missing, so a command may take several rounds.
  bool run() {
    constexpr int most_rounds = 8;
    for (int round = 1;; ++round) {
      const Target target = target_of(doctor_);
      const Diagnosis diagnosis = diagnose(target, machine_, doctor_);
      const std::vector<std::string> problems = problems_of(diagnosis);
      Work work = new_work_in(diagnosis);
      if (work.is_empty() || problems == last_problems_ || round > most_rounds)
        return report(diagnosis);
      last_problems_ = problems;
      for (const std::string& problem : problems) say("problem: " + problem);
      if (!is_agreed(work, target) || !carry_out(std::move(work), target)) return false;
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

  // What did not help is not fetched again.
  [[nodiscard]] Work new_work_in(const Diagnosis& diagnosis) const {
    Work work = work_in(diagnosis);
    const size_t known = std::erase_if(work.packages, [&](const Package& each) {
      return std::ranges::count(fetched_, each) != 0;
    });
    return known != 0 && work.packages.empty() ? Work{} : work;
  }

  void show(const Work& work, const Target& target) {
    say("The plan:");
    for (const Package& package : work.packages) {
      say("  fetch " + package.title() + " (" + package.spec() + ") into " +
          to_text(required_store()));
    }
    if (work.installs()) {
      const bool wants_shim =
          work.install.for_all || std::ranges::any_of(work.install.for_each, [](auto& each) {
            return each.second.wants_shim;
          });
      say(std::string(wants_shim ? "  put the shim, and links to what is lacking, into "
                                 : "  put links to what is lacking into ") +
          to_text(install_root(target)) +
          (work.clients.empty() ? "" : ", for " + names_of(work.clients)));
      // Which files those are depends on what is fetched.
      if (work.packages.empty() && options_.is_dry_run) install(target, work.install, true);
    }
    if (!work.packages.empty() && fetched_.empty()) {
      say("These libraries are NVIDIA's, and by using them you accept its licences:");
      say("  cuDNN: https://docs.nvidia.com/deeplearning/cudnn/backend/latest/reference/eula.html");
      say("  CUDA: https://docs.nvidia.com/cuda/eula/");
    }
  }

  bool is_agreed(const Work& work, const Target& target) {
    show(work, target);
    if (options_.is_dry_run) return false;
    if (options_.is_agreed) return true;
    if (!os::has_keyboard()) {
      say("Nothing more was done, since there is no terminal to ask at. To go on, add --yes.");
      return false;
    }
    std::cout << "Go on? [y/N] " << std::flush;
    std::string answer;
    std::getline(std::cin, answer);
    answer = lower_case(unwrapped(answer));
    if (answer == "y" || answer == "yes") return true;
    say("Nothing more was done.");
    return false;
  }

  // The target is changed last and at once, so a failure leaves it as it was.
  bool carry_out(Work work, const Target& target) {
    InstallRequest request = work.install;
    while (!work.packages.empty()) {
      for (const Package& package : work.packages) {
        store_.fetch(package, target);
        fetched_.push_back(package);
      }
      const Diagnosis diagnosis = diagnose(target, machine_, doctor_);
      if (const Work all = work_in(diagnosis);
          !all.is_empty() && new_work_in(diagnosis).is_empty()) {
        say("What was fetched does not serve, so the target is left as it was.");
        return report(diagnosis);
      }
      work = new_work_in(diagnosis);
      // A copy of the shim that is there already must still be told where the store is.
      for (auto& [client, wish] : request.for_each) wish.cudnn.clear();
      for (const auto& [client, wish] : work.install.for_each) request.for_each[client] = wish;
      if (!work.packages.empty() && !is_agreed(work, target)) return false;
    }
    if (!request.for_all && request.for_each.empty()) return true;
    install(target, request, false);
    undo_ = target.command.empty()
                ? own_command("uninstall", target)
                : tool_for_shell() + " uninstall " + for_shell(install_root(target));
    return true;
  }

  [[nodiscard]] bool report(const Diagnosis& diagnosis) const {
    std::cout << report_text(diagnosis, false, false);
    if (!undo_.empty()) std::cout << "To undo the changes: " << printable(undo_) << '\n';
    const bool is_healthy = diagnosis.verdict() != Verdict::fails;
    if (!is_healthy)
      say("`cudnnshim fix` cannot do what is left. A `fix:` line above is for you to run.");
    return is_healthy;
  }

  const DoctorOptions& doctor_;
  FixOptions options_;
  Store store_;
  Machine machine_ = examine_machine(doctor_);
  std::vector<std::string> last_problems_;
  std::vector<Package> fetched_;
  std::string undo_;
};

}  // namespace

bool fix(DoctorOptions doctor, FixOptions options) {
  doctor.spares_packages = true;
  os::prepare_terminal();
  return Fixer(doctor, options).run();
}

}  // namespace cudnnshim::cli
