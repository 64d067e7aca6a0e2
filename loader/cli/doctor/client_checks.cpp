#include <utility>

#include "loader/cli/doctor/examination.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;
using cause::Plain;

// Turns what was decided for one client into findings.
class ClientCheck {
 public:
  ClientCheck(Examination& exam, ExaminedClient& examined) : exam_(exam), examined_(examined) {}

  void run() {
    const LevelChoice& choice =
        *std::ranges::find(exam_.found.choices, examined_.needs.level, &LevelChoice::level);
    const Installation* backend = today_.has_shim && today_.cudnn ? &*today_.cudnn
                                  : choice.has_chosen ? &choice.candidates[0].installation
                                                      : nullptr;
    examined_.imports = sort_imports(client_, backend != nullptr ? backend->major : levels.back());
    if (start_.is_optional()) return;
    check_notes();
    exam_.check_stub(today_.driver, false, &start_);
    if (const Framework* framework = start_.framework;
        framework != nullptr && !framework->overwritten_by.empty()) {
      return exam_.add(
          {Severity::problem,
           Plain::overwritten,
           {action::RemovePackage{framework->overwritten_by},
            action::Reinstall{'"' + framework->package + "==" + framework->version + '"'}},
           {&start_}});
    }
    if (examined_.is_cuda_too_new)
      return add(
          Severity::problem, cause::CudaTooNew{start_.cuda_major()},
          start_.framework != nullptr ? exam_.adviser.other_build(*start_.framework) : Steps{},
          std::to_string(start_.cuda_major()));
    if (client_.linking == Linking::statically) {
      add(gpus_.architectures.empty() ? Severity::note : Severity::unseen, Plain::static_client);
    } else if (client_.linking != Linking::none) {
      check_cudnn();
    }
    for (const Lookup& gap : today_.gaps) check_gap(gap);
    for (const os::Path& file : today_.gone) {
      exam_.add({Severity::unseen, cause::Unread{{file, "the command has removed it"}}},
                to_text(file));
    }
    const std::string& obstacle = examined_.route.obstacle;
    if (examined_.has_problem && !obstacle.empty())
      add(Severity::note, cause::OutOfReach{obstacle}, {}, obstacle);
  }

 private:
  void add(Severity severity, cause::Any cause, Steps fix = {}, const std::string& subject = {}) {
    if (severity == Severity::problem && does_without_cudnn()) severity = Severity::note;
    examined_.has_problem |= severity == Severity::problem;
    exam_.add({severity, std::move(cause), std::move(fix), {&start_}}, subject);
  }

  // Whoever runs `fix` where nothing else uses cuDNN means this one.
  [[nodiscard]] bool does_without_cudnn() const {
    const Target& target = exam_.found.target;
    const auto is_its = [&](const Client& each) {
      return start_.framework->owns(each.library.file);
    };
    return start_.framework != nullptr && start_.framework->can_do_without_cudnn &&
           examined_.cudnn.shortfall == Shortfall::absent && !today_.request.is_found() &&
           target.command.empty() &&
           !(exam_.options.is_for_fix && std::ranges::all_of(target.clients, is_its));
  }

  // For the supplies that meet the condition, and those that they ask for.
  template <class Condition>
  Steps advice(bool with_cudnn, Condition is_meant) {
    std::vector<const Supply*> some;
    if (with_cudnn) some.push_back(&examined_.cudnn);
    for (const Supply& each : examined_.others) {
      const auto asks_for_it = [&](const Supply* other) {
        return other->file == each.request.asker;
      };
      if (is_meant(each.request) || std::ranges::any_of(some, asks_for_it)) some.push_back(&each);
    }
    return exam_.adviser.for_supplies(examined_, examined_.route, some);
  }

  Steps advice_for_cudnn() {
    return advice(true, [](const Lookup& each) {
      return is_for_cudnn(each) || is_file_of_cudnn(each.asker);
    });
  }

  void check_notes() {
    std::vector<std::string> unread = examined_.noted.unread;
    for (const os::Path& packages :
         start_.is_in_python ? exam_.found.target.python.package_folders : std::vector<os::Path>{})
      std::ranges::copy(Remembered::in(packages).unread, std::back_inserter(unread));
    for (const std::string& why : unread)
      exam_.add({Severity::problem, cause::DroppedChoice{why}}, why);
    for (const std::string& why : examined_.dropped) {
      if (std::ranges::count(unread, why) == 0)
        exam_.add({Severity::note, cause::DroppedChoice{why}}, why);
    }
  }

  void report_absence() {
    const auto gap = std::ranges::find_if(today_.gaps, is_for_cudnn);
    if (gap == today_.gaps.end())
      return add(Severity::problem, cause::NoUsableCudnn{examined_.passed_over},
                 advice_for_cudnn());
    const Installation* other = examined_.chosen();
    add(start_.may_help_itself && other != nullptr ? Severity::unseen : Severity::problem,
        cause::GetsNoCudnn{*gap, today_.level, other != nullptr ? other->folder() : ""},
        advice_for_cudnn(),
        std::to_string(today_.level) + to_text(gap->file) +
            (is_file_of_cudnn(gap->asker) ? to_text(gap->asker) : ""));
  }

  [[nodiscard]] std::optional<cause::Any> cause_of(const Installation& cudnn) const {
    switch (examined_.cudnn.shortfall) {
      case Shortfall::other_major:
        return cause::OtherMajor{cudnn, today_.level};
      case Shortfall::incomplete:
        return cause::Incomplete{cudnn};
      case Shortfall::misfit:
        return cause::Misfit{cudnn};
      case Shortfall::version_refused:
        return cause::VersionRefused{
            told_version(cudnn, examined_.needs, today_.has_shim).value_or(Version{}), cudnn.front,
            start_.accepted().value_or(Accepted{})};
      case Shortfall::lacks_functions:
        return cause::AbsentFunctions{
            today_.absent_functions.empty() ? cudnn.front : today_.front(), cudnn.absent_functions};
      case Shortfall::failed_trial:
        return exam_.trial_of(cudnn).failure;
      case Shortfall::not_wished_for:
        return cause::NotWishedFor{cudnn};
      case Shortfall::known_fault:
        return exam_.known_faults_of(cudnn);
      default:
        return std::nullopt;  // A companion is told of among the gaps.
    }
  }

  // `fix` leaves it alone unless it is told.
  void note_known_faults(const Installation& cudnn, const std::string& subject) {
    const Policy::Faulty asked =
        std::exchange(exam_.planner.policy.faulty, Policy::Faulty::replaced);
    const ClientSupplies replaced =
        exam_.planner.plan(&client_ - exam_.found.target.clients.data());
    exam_.planner.policy.faulty = asked;
    Steps cure;
    if (asked != Policy::Faulty::tolerated && (replaced.cudnn.gives() || replaced.cudnn.package)) {
      const Route route =
          route_for(replaced, exam_.found.target, exam_.root, false, exam_.options.has_editor);
      std::vector<const Supply*> all{&replaced.cudnn};
      for (const Supply& each : replaced.others) all.push_back(&each);
      cure = exam_.adviser.for_supplies(replaced, route, all);
    }
    add(Severity::note, exam_.known_faults_of(cudnn), cure, subject);
  }

  void check_cudnn() {
    if (client_.composes_name && (today_.front().empty() || client_.level == 0))
      return add(Severity::unseen, Plain::name_not_seen);
    if (examined_.wish && examined_.cudnn.kind == Supply::Kind::blocked)
      return add(Severity::problem, cause::WishCannotServe{}, {},
                 start_.framework != nullptr ? start_.framework->name : "");
    if (examined_.cudnn.shortfall == Shortfall::absent) return report_absence();
    if (!today_.cudnn) return;
    const Installation& cudnn = *today_.cudnn;
    std::error_code error;
    const std::string subject = to_text(weakly_canonical(cudnn.base, error));
    if (auto cause = cause_of(cudnn))
      return add(Severity::problem, std::move(*cause), advice_for_cudnn(), subject);
    examined_.tried = exam_.trial_of(cudnn).tried;

    if (!is_sound(cudnn, gpus_)) note_known_faults(cudnn, subject);
    if (start_.accepted() && cudnn.major == today_.level && !cudnn.version)
      add(Severity::unseen, Plain::version_not_seen);
    if (today_.lacks_nvrtc) add(Severity::detail, Plain::no_nvrtc);
    if (!today_.has_shim) add(Severity::detail, Plain::works_without_shim, {action::InstallShim{}});
    if (today_.depends_on_call_order)
      add(Severity::unseen, Plain::depends_on_call_order, {action::InstallShim{}});
  }

  void check_gap(const Lookup& gap) {
    using enum cause::MissingLibraries::Where;
    // Having no driver is told once, for the machine.
    if (is_for_cudnn(gap) || name_key(gap.name) == driver_name) return;
    if (!is_nvidias(gap.name) && !is_nvidias(to_text(gap.asker.filename()))) {
      if (start_.has_run()) return;
      const auto& seen = start_.process.seen;
      const bool is_certain = start_.is_in_program || (seen && seen->contains(gap.name));
      return add(is_certain ? Severity::problem : Severity::unseen,
                 cause::MissingLibraries{{gap}, not_cudas}, {}, "other");
    }
    const auto is_it = [&](const Lookup& each) {
      return each.name == gap.name || (!gap.tried.empty() && each.tried == gap.tried);
    };
    const auto supply = std::ranges::find_if(examined_.others, is_it, &Supply::request);
    const bool is_the_shims =
        is_file_of_cudnn(gap.asker) && examined_.cudnn.kind != Supply::Kind::keep;
    const bool is_here = supply != examined_.others.end()
                             ? supply->gives()
                             : cuda_library(gap.name) != nullptr && examined_.cudnn.gives();
    // It has done without that, though other work may need it.
    const bool is_spared =
        start_.has_run() && !start_.probe->did_without_cudnn && !is_file_of_cudnn(gap.asker);
    add(is_spared                           ? Severity::note
        : is_here && start_.may_help_itself ? Severity::unseen
                                            : Severity::problem,
        cause::MissingLibraries{{gap}, is_here ? off_the_path : nowhere},
        is_the_shims ? advice_for_cudnn() : advice(false, is_it), is_here ? "here" : "");
  }

  Examination& exam_;
  ExaminedClient& examined_;
  const Start& start_ = examined_.start;
  const Client& client_ = *start_.client;
  const Loading& today_ = examined_.today;
  const Gpus& gpus_ = exam_.found.machine.gpus;
};

}  // namespace

void check_client(Examination& exam, size_t index) {
  ExaminedClient& examined =
      exam.found.clients.emplace_back(ExaminedClient{exam.planner.plan(index)});
  examined.route =
      route_for(examined, exam.found.target, exam.root, false, exam.options.has_editor);
  if (exam.options.command_undoes_repair)
    examined.route = {.obstacle = "the command puts its own files back each time it starts"};
  ClientCheck(exam, examined).run();
  examined.has_problem |= exam.options.fetched_for.contains(examined.start.client->library.file) &&
                          examined.cudnn.gives();
}

}  // namespace cudnnshim::cli
