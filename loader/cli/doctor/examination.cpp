#include "loader/cli/doctor/examination.h"

#include <algorithm>

#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

LevelChoice choice_of(const Survey& survey, const Survey& everything) {
  LevelChoice choice{survey.level, survey.candidates, survey.best() != nullptr,
                     everything.search.passed_over};
  std::ranges::copy(everything.search.distrusted, std::back_inserter(choice.passed_over));
  for (const Candidate& other : everything.candidates) {
    const auto is_it = [&](auto& each) {
      return each.installation.base == other.installation.base;
    };
    if (std::ranges::none_of(survey.candidates, is_it)) {
      choice.candidates.push_back({other.installation, "it is too old for that program"});
    }
  }
  return choice;
}

}  // namespace

cause::NoUsableCudnn nothing_usable(const Outlook& outlook) {
  std::vector<Problem> seen = outlook.survey.search.passed_over;
  std::ranges::copy(outlook.survey.search.distrusted, std::back_inserter(seen));
  return {seen};
}

void Examination::add(Finding finding, const std::string& subject) {
  if (finding.severity == Severity::problem) {
    found.cures.emplace_back(finding.clients.empty() ? nullptr : finding.clients[0], finding.fix);
  }
  const auto* plain = std::get_if<cause::Plain>(&finding.cause);
  const std::string key{static_cast<char>(finding.cause.index()),
                        static_cast<char>(finding.severity),
                        static_cast<char>(plain != nullptr ? *plain : cause::Plain{})};
  const auto [number, is_new] = finding_numbers_.try_emplace(key + subject, found.findings.size());
  if (is_new) return found.findings.push_back(std::move(finding));

  Finding& same = found.findings[number->second];
  add_to(same.fix, finding.fix);
  for (const ClientNeeds* client : finding.clients) {
    if (same.clients.empty() || same.clients.back() != client) same.clients.push_back(client);
  }
  if (auto* missing = std::get_if<cause::MissingLibraries>(&same.cause)) {
    for (const Gap& gap : std::get<cause::MissingLibraries>(finding.cause).gaps) {
      if (std::ranges::count(missing->gaps, gap.name, &Gap::name) == 0)
        missing->gaps.push_back(gap);
    }
  }
}

void Examination::add_notes_on(const Installation& cudnn, int level) {
  const Gpus& gpus = found.machine.gpus;
  // Another release is a cure only for the machine: a client may be bound to its own.
  const Plan fix = level == 0 ? cures.fitting_cudnn() : Plan{};
  std::error_code error;
  const std::string subject = to_text(weakly_canonical(cudnn.base, error));
  if (fit_of(cudnn.gpu_code, gpus) == Fit::partly)
    add({Severity::note, cause::NoMachineCode{cudnn}, fix}, subject);
  for (const KnownFault& fault : faults_of(cudnn.version.value_or(Version{}), gpus.architectures)) {
    add({Severity::note, cause::ComputesWrongly{cudnn, fault}, fix}, subject + fault.text());
  }
}

void Examination::check_stub(const os::Path& driver, bool is_known_stub,
                             const ClientNeeds* client) {
  const Machine& machine = found.machine;
  if (driver.empty() || machine.is_another || !(is_known_stub || is_driver_stub(driver))) return;
  // With no GPU it hides nothing, as on a machine that only builds.
  const bool hides_gpu = !machine.gpus.architectures.empty();
  Finding finding{hides_gpu ? of_machine() : Severity::detail, cause::StubDriver{driver}};
  if (hides_gpu) finding.fix = Cures::out_of_the_way(driver);
  if (client != nullptr) finding.clients.push_back(client);
  add(std::move(finding), to_text(driver));
}

Severity Examination::of_machine() const {
  return found.target.kind == Target::Kind::cudnn ? Severity::note : Severity::problem;
}

const Outlook& Examination::outlook(int level, const Host& host, std::vector<os::Path> only) {
  if (found.target.kind == Target::Kind::cudnn) only = {found.target.path};
  if (only.empty()) only = paths_in_variable("CUDNNSHIM_PATH");
  const Gpus* gpus = &found.machine.gpus;
  std::optional<Survey> everything;
  if (std::ranges::count(found.choices, level, &LevelChoice::level) == 0) {
    everything.emplace(levels.front(), only, host, gpus);
  }
  if (level == 0) {
    for (const auto& each : everything->candidates)
      level = std::max(level, each.installation.major);
  }
  const Outlook& made = outlooks.of(level != 0 ? level : levels.back(), host, only);
  const Survey& survey = made.survey;
  if (everything) {
    found.choices.push_back(choice_of(survey, *everything));
    if (survey.best() != nullptr) found.choices.back().tried = trial_of(*survey.best(), made).tried;
  }
  return made;
}

const Examination::Trial& Examination::trial_of(const Installation& cudnn, const Outlook& outlook) {
  std::error_code error;
  std::string key = to_text(weakly_canonical(cudnn.folder(), error) / cudnn.base.filename());
  for (const auto& [part, file] : cudnn.parts_elsewhere) key += to_text(file);
  const auto [trial, is_new] = trials_.try_emplace(key);
  if (!is_new || options_.only_inspects || !cudnn.faults.empty()) return trial->second;

  const Machine& machine = found.machine;
  constexpr int oldest_to_convolve = 6;  // The trial's calls have its signatures.
  const auto cublas =
      outlook.companions.locate(library_name("cublasLt", cudnn.gpu_code.cuda_major), cudnn.base);
  const bool has_gpu = !machine.is_another && !machine.gpus.architectures.empty() &&
                       !machine.driver.empty() && machine.status == 0 && machine.ending.empty() &&
                       !is_driver_stub(find_on(path_of_any_program({}), driver_name).value_or(""));
  const bool on_gpu = has_gpu && !options_.skips_gpu_test && !cudnn.is_jit_edition &&
                      (cublas || cudnn.major < 8 || cudnn.gpu_code.cuda_major < 11) &&
                      cudnn.major >= oldest_to_convolve &&
                      fit_of(cudnn.gpu_code, machine.gpus) < Fit::driver_too_old;
  const std::chrono::seconds limit(options_.seconds);
  const os::Finished child = try_in_child(cudnn, cublas.value_or(""), on_gpu, limit);
  if (child.timed_out || !child.ending.empty()) {
    trial->second.failure = {cudnn, child, limit};
  } else {
    trial->second.tried = on_gpu ? Tried::convolves : Tried::loads;
  }
  return trial->second;
}

}  // namespace cudnnshim::cli
