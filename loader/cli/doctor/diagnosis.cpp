#include "loader/cli/doctor/diagnosis.h"

#include <algorithm>

#include "loader/choose/advice.h"
#include "loader/cli/doctor/advice.h"
#include "loader/cli/doctor/examination.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/resolve/origin.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;
using cause::Plain;

void check_driver(Examination& exam) {
  const Machine& machine = exam.found.machine;
  const Gpus& gpus = machine.gpus;
  if (machine.is_another) return;
  const bool has_gpu = !gpus.architectures.empty();
  // A packager asks about the files, and not about the machine that checks them.
  const Severity severity = exam.of_machine();
  if (machine.status == stub_library) {
    exam.check_stub(machine.driver, true, nullptr);
  } else if (!machine.ending.empty() ||
             (machine.status != 0 && (machine.status != no_device || has_gpu))) {
    // NVML is of the kernel module's release then, so it is CUDA's library that is not.
    const bool is_other_library = gpus.nvml_status == 0 && (machine.status == driver_mismatch ||
                                                            machine.status == not_compatible);
    const bool is_from_compat = machine.driver.parent_path().filename() == "compat";
    exam.add({severity, Plain::driver_fails,
              is_other_library && is_from_compat ? Adviser::out_of_the_way(machine.driver)
              : machine.status == not_compatible ? Steps{}
                                                 : Steps{action::Reboot{}}});
    return;
  }
  if (!has_gpu)
    return exam.add({Severity::note, gpus.hidden != 0 ? Plain::gpus_hidden : Plain::no_gpu});
  if (gpus.nvml_status != 0) exam.add({Severity::note, Plain::no_nvml});
  if (gpus.is_order_unknown) exam.add({Severity::note, Plain::gpu_order_assumed});
  if (machine.driver.empty()) {
    exam.add(
        {exam.found.target.clients.empty() ? Severity::note : severity, Plain::no_cuda_driver});
  }
}

void check_hazards(Examination& exam, const Installation& cudnn, const Host& host) {
  using enum cause::Hazard::Kind;
  const auto note = [&](cause::Hazard::Kind kind, const os::Path& file) {
    exam.add({Severity::note, cause::Hazard{kind, file}, {action::RunWithShim{}}}, to_text(file));
  };
  os::Places path = host.places();
  std::erase_if(path, [](const os::Place& place) { return !is_systems(place.origin); });
  const auto is_its = [&](const os::Place& place) { return is_same(place.path, cudnn.folder()); };
  if (std::ranges::none_of(path, is_its) && !cudnn.is_shipped &&
      cudnn.found_in.origin != os::Origin::shim_path) {
    note(off_search_path, cudnn.folder());
  }
  std::set<os::Path> seen;
  for (const os::Place& place : path) {
    if (is_shipped(place.origin) || is_its(place)) continue;
    for (const os::Path& file : entries_of(place.path, start_of_name("cudnn_"))) {
      const LibraryName name(file);
      if (name.major != cudnn.major || cudnn.file_of(name.part()) == file) continue;
      if (seen.insert(canonical(place.path)).second) note(stray_part, file);
    }
  }
  if (!os::lacks_zlib || cudnn.major != 8) return;
  const std::string zlib = "zlibwapi.dll";
  const os::Path part = cudnn.file_of("cnn_infer");
  const auto found = host.companions.locate(zlib, part);
  if (std::ranges::count(LibraryFile(part)->needed, zlib, lower_case) != 0 && found &&
      is_same(found->parent_path(), os::own_folder())) {
    note(no_zlib, part);
  }
}

// With no client, the question is whether the newest cuDNN there is would serve one.
void check_newest_cudnn(Examination& exam) {
  const Target& target = exam.found.target;
  const bool is_asked = target.kind == Target::Kind::none || target.kind == Target::Kind::cudnn;
  const os::LoadedLibrary tool = os::loaded_libraries().front();
  const Host host(tool, os::search_path(tool.file), target.python);
  int level = 0;
  for (const Installation& each :
       find_installations(levels.front(), exam.named, host, Extent::listed).installations)
    level = std::max(level, each.major);
  const Survey survey(level != 0 ? level : levels.back(), exam.named, host,
                      &exam.found.machine.gpus);
  exam.note_choice(survey, host);
  if (!is_asked) {
    const bool is_explained = exam.found.verdict() == Verdict::fails ||
                              !target.frameworks.empty() ||
                              (!target.command.empty() && !target.unread.empty());
    if (!is_explained) exam.add({Severity::unseen, Plain::no_client});
    return;
  }
  const LevelChoice& there = exam.found.choices.front();
  if (target.kind == Target::Kind::cudnn && there.candidates.empty() && there.passed_over.empty()) {
    exam.found.source = read_source(target.path);
    if (exam.found.source) return exam.add({Severity::unseen, Plain::only_source});
  }

  const Adviser& adviser = exam.adviser;
  const Installation* cudnn = survey.best();
  if (cudnn == nullptr)
    return exam.add({Severity::problem, cause::NoUsableCudnn{survey.search.all_passed_over()},
                     adviser.fitting_cudnn()});
  Steps again = adviser.same_cudnn_again(*cudnn);
  if (again.empty()) again = adviser.fitting_cudnn();
  if (!cudnn->faults.empty()) exam.add({Severity::problem, cause::Incomplete{*cudnn}, again});
  if (fit_of(cudnn->gpu_code, exam.found.machine.gpus) >= Fit::driver_too_old) {
    exam.add({exam.of_machine(), cause::Misfit{*cudnn}, adviser.fitting_cudnn()});
  }
  if (!cudnn->missing_cublas.empty()) {
    exam.add({exam.of_machine(), cause::NoCublas{*cudnn},
              adviser.get({cuda_library(cudnn->missing_cublas), cudnn->gpu_code.cuda_major})});
  }
  note_kernels(exam, *cudnn);
  if (!is_sound(*cudnn, exam.found.machine.gpus))
    exam.add({Severity::note, exam.known_faults_of(*cudnn), adviser.fitting_cudnn()});
  if (!cudnn->faults.empty()) return;
  if (const auto failure = exam.trial_of(*cudnn, &host).failure)
    exam.add({Severity::problem, *failure, again});
  if (target.kind == Target::Kind::none) check_hazards(exam, *cudnn, host);
}

// Those for a client with a CUDA of its own come first, since the others can take any.
std::vector<Package> cudnns_to_fetch(const Diagnosis& found) {
  std::vector<const ExaminedClient*> clients = found.curable();
  std::erase_if(clients, [](const ExaminedClient* each) { return !each->cudnn.package; });
  std::ranges::stable_sort(clients, std::greater{}, [](const ExaminedClient* each) {
    const Releases& allowed = each->cudnn.package->allowed;
    return std::tuple(each->needs.cuda_major >= CudaLibrary::first_cuda, allowed.newest_major(),
                      allowed.oldest);
  });
  std::vector<Package> packages;
  for (const ExaminedClient* each : clients) add_once(packages, *each->cudnn.package);
  return packages;
}

Diagnosis diagnose_with(std::vector<Package> coming, const Target& target, const Machine& machine,
                        const DoctorOptions& options) {
  Examination exam(target, machine, options);
  exam.planner.coming = std::move(coming);
  check_driver(exam);
  for (size_t i = 0; i < target.clients.size(); ++i) check_client(exam, i);
  check_kernels(exam);
  check_clashes(exam);
  check_frameworks(exam);
  if (target.clients.empty()) {
    exam.check_stub(find_on(path_of_any_program(), driver_name).value_or(""), false, nullptr);
    check_newest_cudnn(exam);
  }
  // Nothing that is fetched mends a folder of cuDNN itself.
  for (const Finding& finding :
       target.kind == Target::Kind::none ? exam.found.findings : std::vector<Finding>{}) {
    for (const action::Any& step : finding.severity == Severity::problem ? finding.fix : Steps{}) {
      if (const auto* get = std::get_if<action::GetPackage>(&step))
        add_once(exam.found.packages, get->package);
    }
  }
  check_repair(exam);
  for (const Problem& file : target.unread) {
    exam.add({Severity::unseen, cause::Unread{file}}, to_text(file.file));
  }
  if (!target.ending.empty() && exam.found.verdict() != Verdict::fails) {
    exam.add({Severity::unseen, Plain::command_failed});
  }
  std::ranges::sort(exam.found.choices, {}, &LevelChoice::level);
  return std::move(exam.found);
}

}  // namespace

Verdict Diagnosis::verdict() const {
  const auto has = [&](Severity severity) {
    return std::ranges::count(findings, severity, &Finding::severity) != 0;
  };
  return has(Severity::problem)  ? Verdict::fails
         : has(Severity::unseen) ? Verdict::unknown
                                 : Verdict::works;
}

Diagnosis diagnose(const Target& target, const Machine& machine, const DoctorOptions& options) {
  Diagnosis each_alone = diagnose_with({}, target, machine, options);
  std::vector<Package> coming = cudnns_to_fetch(each_alone);
  if (coming.size() < 2) return each_alone;
  return diagnose_with(std::move(coming), target, machine, options);
}

}  // namespace cudnnshim::cli
