#include <algorithm>

#include "loader/cli/doctor/examination.h"
#include "loader/os/folders.h"

namespace cudnnshim::cli {
namespace {

using loader::Framework;

template <class Cause>
bool has_finding(const Diagnosis& found) {
  return std::ranges::any_of(found.findings, [](const Finding& each) {
    return std::holds_alternative<Cause>(each.cause);
  });
}

bool is_explained(const Probe& probe, const Diagnosis& found) {
  return std::ranges::any_of(found.findings, [&](const Finding& each) {
    return each.severity == Severity::problem &&
           !std::holds_alternative<cause::ProbeStopped>(each.cause) &&
           !std::holds_alternative<cause::ComputesWrongly>(each.cause) &&
           (each.clients.empty() || std::ranges::count(each.clients, &probe, &Start::probe) != 0);
  });
}

void check_probe(Examination& exam, const Framework& framework) {
  const Probe* probe = exam.found.target.probe_of(framework);
  if (probe == nullptr || probe->outcome >= Probe::Outcome::for_cpu ||
      is_explained(*probe, exam.found))
    return;
  // A slow disk, or a driver that compiles, takes any time.
  const bool may_be_slow =
      probe->outcome == Probe::Outcome::hung &&
      (!probe->was_imported || has_finding<cause::KernelsAreCompiled>(exam.found));
  Steps cure;
  if (!probe->harmful_folders.empty()) cure = {action::TakeOffSearchPath{probe->harmful_folders}};
  exam.add({!probe->has_failed() ? Severity::note
            : may_be_slow        ? Severity::unseen
                                 : Severity::problem,
            cause::ProbeStopped{&framework, probe}, cure},
           framework.name);
}

// Beside something that uses the GPU, or with no GPU, it is taken to be meant.
void check_cpu_build(Examination& exam, const Framework& framework) {
  const Target& target = exam.found.target;
  const Probe* probe = target.probe_of(framework);
  // conda keeps a framework's libraries apart from its package.
  const bool is_certain = (probe != nullptr && probe->outcome == Probe::Outcome::for_cpu) ||
                          target.clients.empty() || !is_there(target.path / "conda-meta");
  if (!is_certain) return;
  const bool has_gpu = !exam.found.machine.gpus.architectures.empty();
  const bool is_alone = target.clients.empty() && target.frameworks.empty();
  exam.add({has_gpu && is_alone ? Severity::problem : Severity::note, cause::CpuBuild{&framework},
            has_gpu ? exam.adviser.other_build(framework) : Steps{}},
           framework.name);
}

}  // namespace

void check_frameworks(Examination& exam) {
  const Target& target = exam.found.target;
  for (const Framework& each : target.frameworks) check_probe(exam, each);
  for (const Framework& each : target.cpu_builds) check_cpu_build(exam, each);
}

}  // namespace cudnnshim::cli
