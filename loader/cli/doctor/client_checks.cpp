#include <algorithm>

#include "loader/choose/advice.h"
#include "loader/cli/doctor/examination.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;
using cause::Plain;

bool is_of_cudnn(const Gap& gap) {
  return LibraryName(to_path(gap.name)).stem.starts_with("cudnn");
}

// The one that the shim was seen to load, or must take because the client links its parts.
std::vector<os::Path> bound_backend(const ClientNeeds& needs, const Today& today) {
  if (today.has_shim && !today.linked_base.empty()) return {today.linked_base.parent_path()};
  for (const int major : backends_for(today.has_shim ? today.level : 0)) {
    const auto base = needs.start.answers.find(name_key(base_name(major)));
    if (base != needs.start.answers.end() && is_there(base->second) &&
        !is_shim_file(base->second)) {
      return {base->second.parent_path()};
    }
  }
  return {};
}

class ClientCheck {
 public:
  ClientCheck(Examination& exam, ExaminedClient& examined)
      : exam_(exam),
        examined_(examined),
        given_(exam.outlook(level(), host_for(needs_, today_, target_, noted()),
                            bound_backend(needs_, today_))),
        outlook_(exam.outlook(level(), given_.host, {})) {}

  void run() {
    const Installation* best = given_.survey.best();
    if (today_.has_shim && best != nullptr) {
      today_.cudnn = *best;
      if (!best->missing_cublas.empty()) today_.gaps.push_back({best->missing_cublas, best->base});
    }
    examined_.imports = sort_imports(client_, best != nullptr ? best->major : levels.back());
    if (needs_.framework != nullptr && needs_.framework->is_optional(client_.library.file)) return;

    exam_.check_stub(today_.driver, false, &needs_);
    // No library can then help it.
    if (is_cuda_too_new())
      return add(Severity::problem, cause::CudaTooNew{needs_.cuda_major()}, {},
                 std::to_string(needs_.cuda_major()));
    if (client_.linking == Linking::statically) {
      add(gpus_.architectures.empty() ? Severity::note : Severity::unseen, Plain::static_client);
    } else if (client_.linking != Linking::none) {
      check_cudnn();
    }
    for (const Gap& gap : today_.gaps) check_gap(gap);
    for (const os::Path& file : today_.gone) {
      exam_.add({Severity::unseen, cause::Unread{{file, "the command has removed it"}}},
                to_text(file));
    }
  }

 private:
  [[nodiscard]] int level() const { return today_.level != 0 ? today_.level : levels.back(); }

  [[nodiscard]] Remembered noted() const {
    return today_.has_shim ? Remembered::in(today_.front.parent_path()) : Remembered{};
  }

  void add(Severity severity, cause::Any cause, Plan fix = {}, const std::string& subject = {}) {
    exam_.add({severity, std::move(cause), std::move(fix), {&needs_}}, subject);
  }

  [[nodiscard]] bool is_cuda_too_new() const {
    const int cuda = needs_.cuda_major();
    return (gpus_.cuda_major != 0 && cuda > gpus_.cuda_major) ||
           (!gpus_.architectures.empty() &&
            std::ranges::max(gpus_.architectures) < oldest_gpu_of(cuda));
  }

  // What the client is told, or would be.
  [[nodiscard]] std::optional<Version> told_version(const Installation& cudnn,
                                                    bool has_shim) const {
    const auto named = Version::parse(unwrapped(os::environment("CUDNNSHIM_VERSION").value_or("")));
    if (has_shim && named && named->major == today_.level) return named;
    if (const auto& noted = given_.host.remembered.versions;
        has_shim && noted.contains(today_.level)) {
      return noted.at(today_.level);
    }
    if (cudnn.major == today_.level) return cudnn.version;
    // Only level 7 has a client that tells its last release from another.
    return today_.level == 7 ? std::optional(Version{7, 6, 5}) : std::nullopt;
  }

  // Behind the shim, a function of the client's own major is the real cuDNN's to have.
  [[nodiscard]] std::vector<std::string> absent_behind_shim(const Installation& cudnn) const {
    if (cudnn.major != today_.level || client_.linking == Linking::to_shim) return {};
    std::vector<os::Path> files{cudnn.base};
    for (const auto parts :
         {required_parts(cudnn.major), added_parts(cudnn.version.value_or(Version{}))}) {
      for (const std::string_view part : parts) files.push_back(cudnn.file_of(part));
    }
    return absent_from(examined_.imports.forwarded, files);
  }

  // The first way in which a cuDNN falls short.
  [[nodiscard]] std::optional<cause::Any> shortfall(const Installation& cudnn, bool has_shim,
                                                    bool is_todays) const {
    if (has_shim ? cudnn.major < outlook_.survey.level : cudnn.major != today_.level) {
      return cause::OtherMajor{cudnn, today_.level};
    }
    if (!cudnn.faults.empty()) return cause::Incomplete{cudnn};
    if (fit_of(cudnn.gpu_code, gpus_) >= Fit::driver_too_old) return cause::Misfit{cudnn};
    const auto accepted = needs_.accepted();
    const auto told = told_version(cudnn, has_shim);
    // A cure can tell it the one minor that it takes.
    if (accepted && told && accepted->oldest.major == today_.level && !accepted->admits(*told) &&
        (is_todays || !accepted->is_only_that_minor)) {
      return cause::VersionRefused{*told, cudnn.front, *accepted};
    }
    if (is_todays && !today_.absent_functions.empty()) {
      return cause::AbsentFunctions{today_.front, today_.absent_functions};
    }
    if (auto absent = has_shim ? absent_behind_shim(cudnn) : std::vector<std::string>{};
        !absent.empty()) {
      return cause::AbsentFunctions{cudnn.front, std::move(absent)};
    }
    return std::nullopt;
  }

  // With every cuDNN that the shim could be told to use, also in the target's own folders.
  const Outlook& widest() {
    constexpr size_t most_folders = 8;
    Remembered more;
    more.folders = outlook_.host.remembered.folders;
    for (const os::Path& front : target_.fronts) {
      if (more.folders.size() < most_folders) more.folders.push_back(front.parent_path());
    }
    return exam_.outlook(level(), host_for(needs_, today_, target_, std::move(more)), {});
  }

  std::vector<const Installation*> usable() {
    std::vector<const Installation*> all;
    for (const Candidate& each : widest().survey.candidates) {
      const Installation& cudnn = each.installation;
      const bool has_all = absent_from(today_.absent_functions, {cudnn.front}).empty() ||
                           cudnn.major != today_.level;
      if (shortfall(cudnn, true, false) || !has_all) continue;
      // Trying takes time, and the first is nearly always the one.
      if (!all.empty() || !exam_.trial_of(cudnn, outlook_).failure) all.push_back(&cudnn);
    }
    return all;
  }

  void fail(cause::Any cause, const std::string& subject) {
    const std::vector<const Installation*> others = usable();
    auto* gets_none = std::get_if<cause::GetsNoCudnn>(&cause);
    if (gets_none != nullptr && !others.empty()) gets_none->elsewhere = others[0]->folder();
    const bool is_unsure = gets_none != nullptr && needs_.may_help_itself && !others.empty();
    if (const auto* absent = std::get_if<cause::AbsentFunctions>(&cause))
      today_.absent_functions = absent->names;
    add(is_unsure ? Severity::unseen : Severity::problem, std::move(cause),
        exam_.cures.for_cudnn(patient_, others), subject);
  }

  void check_cudnn() {
    const auto gap = std::ranges::find_if(today_.gaps, is_of_cudnn);
    if (client_.composes_name && (today_.front.empty() || client_.level == 0)) {
      return add(Severity::unseen, Plain::name_not_seen);
    }
    const bool is_incomplete = today_.cudnn && !today_.cudnn->faults.empty();
    if (gap != today_.gaps.end() && !is_incomplete) {
      return fail(cause::GetsNoCudnn{*gap, today_.level, {}},
                  std::to_string(today_.level) + to_text(gap->file) +
                      (is_file_of_cudnn(gap->needer) ? to_text(gap->needer) : ""));
    }
    if (!today_.cudnn) {
      if (today_.has_shim) fail(nothing_usable(given_), {});
      return;
    }
    const Installation& cudnn = *today_.cudnn;
    std::error_code error;
    const std::string subject = to_text(weakly_canonical(cudnn.base, error));
    if (auto cause = shortfall(cudnn, today_.has_shim, true))
      return fail(std::move(*cause), subject);
    // Without a library that it links it cannot be tried, and that is told below.
    const bool can_load = std::ranges::none_of(today_.gaps, [](const Gap& each) {
      return each.is_linked && is_file_of_cudnn(each.needer) && name_key(each.name) != driver_name;
    });
    if (can_load) {
      const Examination::Trial& trial = exam_.trial_of(cudnn, outlook_);
      if (trial.failure) return fail(*trial.failure, subject);
      examined_.tried = trial.tried;
    }
    exam_.add_notes_on(cudnn, today_.level);
    if (needs_.accepted() && cudnn.major == today_.level && !cudnn.version)
      add(Severity::unseen, Plain::version_not_seen);
    if (today_.lacks_nvrtc) add(Severity::detail, Plain::no_nvrtc);
    if (!today_.has_shim) {
      add(Severity::detail, Plain::works_without_shim, exam_.cures.shim_in_front(&patient_));
    }
    if (today_.depends_on_call_order) {
      add(Severity::unseen, Plain::depends_on_call_order, exam_.cures.shim_in_front(&patient_));
    }
  }

  void check_gap(const Gap& gap) {
    using enum cause::MissingLibraries::Where;
    // Having no driver is told once, for the machine.
    if (is_of_cudnn(gap) || name_key(gap.name) == driver_name) return;
    const bool is_cudas = is_nvidias(gap.name) || is_nvidias(to_text(gap.needer.filename()));
    if (!is_cudas) {
      const bool is_certain = needs_.is_in_program || needs_.start.answers.contains(gap.name);
      return add(is_certain ? Severity::problem : Severity::unseen,
                 cause::MissingLibraries{{gap}, not_cudas}, {}, "other");
    }
    const auto file = locate_for(needs_, gap.name, outlook_, target_);
    const bool is_here =
        file && !is_same(*file, gap.file) && file->parent_path() != os::own_folder();
    add(is_here && needs_.may_help_itself ? Severity::unseen : Severity::problem,
        cause::MissingLibraries{{gap}, is_here ? off_the_path : nowhere},
        exam_.cures.for_library(patient_, gap), is_here ? "here" : "");
  }

  Examination& exam_;
  ExaminedClient& examined_;
  const ClientNeeds& needs_ = examined_.needs;
  const Client& client_ = *needs_.client;
  Today& today_ = examined_.today;
  const Gpus& gpus_ = exam_.found.machine.gpus;
  const Target& target_ = exam_.found.target;
  const Outlook& given_;    // What it gets behind the shim.
  const Outlook& outlook_;  // The same, if nothing that it loads had a say.
  const Patient patient_ = exam_.cures.patient(needs_, today_, outlook_);
};

}  // namespace

void check_client(Examination& exam, ClientNeeds needs) {
  Today today = today_of(needs);
  exam.found.clients.push_back({std::move(needs), std::move(today)});
  ClientCheck(exam, exam.found.clients.back()).run();
}

}  // namespace cudnnshim::cli
