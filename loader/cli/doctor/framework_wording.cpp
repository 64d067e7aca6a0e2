#include "loader/cli/doctor/framework_wording.h"

#include "loader/choose/builds.h"
#include "loader/cli/terminal/phrases.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using Outcome = Probe::Outcome;

const char* what_was_seen(const Probe* probe) {
  if (probe != nullptr && probe->has_failed()) return " failed a test run";
  if (probe == nullptr || !probe->was_imported) return " was not run, and only its files were read";
  if (probe->outcome != Outcome::ran) return " was imported, but not run on a GPU";
  return probe->did_without_cudnn ? " ran on the GPU, without cuDNN"
                                  : " ran a convolution on the GPU";
}

}  // namespace

std::string full_name(const loader::Framework& framework) {
  return std::string(unwrapped(framework.name + ' ' + framework.version));
}

std::string words_for(const cause::CpuBuild& cause, const Diagnosis& diagnosis) {
  const loader::Framework& framework = *cause.framework;
  const loader::Gpus& gpus = diagnosis.machine.gpus;
  std::string text = "this " + full_name(framework) + " is the CPU build";
  if (gpus.architectures.empty()) return text;
  if (build_for(framework.name, gpus) == nullptr)
    return text + ", and no CUDA build of it is known for this system, GPU and driver";
  return diagnosis.target.clients.empty() ? text + ", which cannot use the GPU"
                                          : text + ". Replace it only if it should use the GPU";
}

std::string words_for(const cause::ProbeStopped& cause) {
  const Probe& probe = *cause.probe;
  const std::string name = full_name(*cause.framework);
  const std::string when = probe.was_imported ? " in a small test on the GPU" : " on import";
  if (probe.outcome == Outcome::gave_up) {
    const std::string why = probe.error.empty() ? probe.last_words : probe.error;
    return name + " could not be tested" + (why.empty() ? "" : " (" + why + ')') +
           ", so it is judged by its files";
  }
  if (probe.outcome == Outcome::hung) {
    return name + " did not respond within " + std::to_string(probe.limit.count()) + " s" + when +
           ". If it is only slow, raise --timeout";
  }
  const std::string text = probe.outcome == Outcome::crashed
                               ? name + " crashed" + when + " (" + probe.ending + ')'
                               : name + " failed" + when + ": " + probe.error;
  std::vector<std::string> folders(probe.harmful_folders.size());
  std::ranges::transform(probe.harmful_folders, folders.begin(), to_text);
  return folders.empty()
             ? text
             : text + ". " + os::search_variable + " makes it mix its own CUDA " +
                   "libraries with those in " + listed(folders, 3) + ", and it works without those";
}

std::string words_for(const cause::TwoReleases& cause, const Finding& finding) {
  std::vector<std::string> copies;
  for (const auto& [folder, release] : cause.clash.copies)
    copies.push_back(release.text() + " from " + to_text(folder));
  return "one process loads two releases of cuDNN, " + listed(copies, 2) +
         ", and their sub-libraries get mixed" +
         (finding.fix.empty() ? ". Install versions of the two packages that bundle the same cuDNN"
                              : ". cudnnshim can give both the same release");
}

const char* evidence_name(const Probe* probe) {
  return probe == nullptr || !probe->was_imported ? "read"
         : probe->outcome == Outcome::ran         ? "run"
                                                  : "loaded";
}

std::string evidence_text(const Target& target) {
  std::vector<std::string> clauses;
  for (const loader::Framework& each : target.frameworks) {
    clauses.push_back(full_name(each) + (target.command.empty()
                                             ? what_was_seen(target.probe_of(each))
                                             : " was loaded by the command"));
  }
  return joined(clauses, "; ");
}

}  // namespace cudnnshim::cli
