#include "loader/cli/doctor/examination.h"

#include <algorithm>

#include "loader/cli/install/root.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/os/watch.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

LevelChoice choice_of(const Survey& survey, const Survey& everything) {
  LevelChoice choice{survey.needs.level, survey.candidates, survey.best() != nullptr,
                     everything.search.all_passed_over()};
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

Examination::Examination(const Target& target, const Machine& machine, const DoctorOptions& options)
    : options(options),
      found{target, machine},
      named(target.kind == Target::Kind::cudnn ? std::vector{target.path}
                                               : paths_in_variable("CUDNNSHIM_PATH")),
      root(install_root(target)),
      adviser(target, machine.gpus, options.is_for_fix),
      planner(target, machine.gpus,
              {Policy::Purpose::repair, options.faulty, false, options.fetches_own_major}, named) {
  planner.follows_earlier_repair = !options.is_for_fix || !is_whole_root(target);
  planner.wishes = options.wishes;
  planner.fetched_for = options.fetched_for;
  planner.on_survey = [this](const Survey& survey, const Host& host) { note_choice(survey, host); };
  planner.fails_trial = [this](const Installation& cudnn, const Host& host) {
    return trial_of(cudnn, &host).failure.has_value();
  };
  planner.fatal_request = [this](const Loading& today) { return fatal_request(today); };
}

// The front of cuDNN 8 aborts when a part has looked for any library in vain while it loaded.
std::optional<Request> Examination::fatal_request(const Loading& today) {
  if (options.only_inspects || !os::watch_sees_requests || today.cudnn->major != 8 ||
      !today.cudnn->faults.empty())
    return std::nullopt;
  const auto [known, is_new] = fatal_requests_.try_emplace(today.cudnn->front);
  if (is_new) {
    known->second = fatal_request_of(today, std::chrono::seconds(options.seconds));
  }
  // Having no driver is told once, for the machine.
  const bool is_for_driver =
      known->second && LibraryName(to_path(known->second->names[0])).stem == "cuda";
  return is_for_driver && today.driver.empty() ? std::nullopt : known->second;
}

void Examination::add(Finding finding, const std::string& subject) {
  const auto* plain = std::get_if<cause::Plain>(&finding.cause);
  const std::tuple key(finding.cause.index(), finding.severity,
                       plain != nullptr ? *plain : cause::Plain{}, subject);
  const auto [number, is_new] = finding_numbers_.try_emplace(key, found.findings.size());
  if (is_new) return found.findings.push_back(std::move(finding));

  Finding& same = found.findings[number->second];
  add_to(same.fix, finding.fix);
  for (const Start* client : finding.clients) {
    if (same.clients.empty() || same.clients.back() != client) same.clients.push_back(client);
  }
  if (auto* compiled = std::get_if<cause::KernelsAreCompiled>(&same.cause))
    add_once(compiled->files, std::get<cause::KernelsAreCompiled>(finding.cause).files[0]);
  if (auto* missing = std::get_if<cause::MissingLibraries>(&same.cause)) {
    for (const Lookup& gap : std::get<cause::MissingLibraries>(finding.cause).gaps) {
      if (std::ranges::count(missing->gaps, gap.name, &Lookup::name) == 0)
        missing->gaps.push_back(gap);
    }
  }
}

cause::ComputesWrongly Examination::known_faults_of(const Installation& cudnn) const {
  return {cudnn, faults_of(cudnn.version.value_or(Version{}), found.machine.gpus.architectures)};
}

void Examination::check_stub(const os::Path& driver, bool is_known_stub, const Start* client) {
  const Machine& machine = found.machine;
  if (driver.empty() || machine.is_another || !(is_known_stub || is_driver_stub(driver))) return;
  // With no GPU it hides nothing, as on a machine that only builds.
  const bool hides_gpu = !machine.gpus.architectures.empty();
  Finding finding{hides_gpu ? of_machine() : Severity::detail, cause::StubDriver{driver}};
  if (hides_gpu) finding.fix = Adviser::out_of_the_way(driver);
  if (client != nullptr) finding.clients.push_back(client);
  add(std::move(finding), to_text(driver));
}

Severity Examination::of_machine() const {
  return found.target.kind == Target::Kind::cudnn ? Severity::note : Severity::problem;
}

void Examination::note_choice(const Survey& survey, const Host& host) {
  if (std::ranges::count(found.choices, survey.needs.level, &LevelChoice::level) != 0) return;
  found.choices.push_back(
      choice_of(survey, Survey(levels.front(), named, host, &found.machine.gpus)));
  if (survey.best() != nullptr) found.choices.back().tried = trial_of(*survey.best(), &host).tried;
}

const Examination::Trial& Examination::trial_of(const Installation& cudnn, const Host* host) {
  std::error_code error;
  std::vector<os::Path> key{weakly_canonical(cudnn.folder(), error) / cudnn.base.filename()};
  for (const auto& [part, file] : cudnn.parts_elsewhere) key.push_back(file);
  static const Trial none;
  if (host == nullptr && !trials_.contains(key)) return none;
  const auto [trial, is_new] = trials_.try_emplace(key);
  if (!is_new || options.only_inspects || !cudnn.faults.empty()) return trial->second;

  const Machine& machine = found.machine;
  constexpr int oldest_to_convolve = 6;  // The trial's calls have its signatures.
  const auto cublas =
      host->companions.locate(library_name("cublasLt", cudnn.gpu_code.cuda_major), cudnn.base);
  const bool on_gpu = machine.can_compute() && !options.skips_gpu_test && !cudnn.is_jit_edition &&
                      (cublas || cudnn.major < 8 || cudnn.gpu_code.cuda_major < 11) &&
                      cudnn.major >= oldest_to_convolve &&
                      fit_of(cudnn.gpu_code, machine.gpus) < Fit::driver_too_old;
  const std::chrono::seconds limit(options.seconds);
  const os::Finished child = try_in_child(cudnn, cublas.value_or(""), on_gpu, limit);
  if (child.timed_out || !child.ending.empty()) {
    trial->second.failure = {cudnn, child, limit};
  } else if (child.output.find(computes_nothing) != std::string::npos) {
    add({Severity::note, cause::Plain::results_not_checked});
    trial->second.tried = Tried::loads;
  } else {
    trial->second.tried = on_gpu ? Tried::convolves : Tried::loads;
  }
  return trial->second;
}

}  // namespace cudnnshim::cli
