#include <algorithm>

#include "loader/choose/advice.h"
#include "loader/cli/doctor/commands.h"
#include "loader/cli/doctor/framework_wording.h"
#include "loader/cli/doctor/path_text.h"
#include "loader/cli/doctor/report.h"
#include "loader/cli/doctor/shell.h"
#include "loader/cli/doctor/surroundings.h"
#include "loader/cli/doctor/tree.h"
#include "loader/cli/doctor/wording.h"
#include "loader/cli/flags/source_report.h"
#include "loader/cli/install/root.h"
#include "loader/cli/terminal/terminal.h"
#include "loader/os/text.h"
#include "loader/resolve/origin.h"

namespace cudnnshim::cli {
namespace {

using Colour = Label::Colour;

std::string verdict_sentence(const Diagnosis& diagnosis) {
  const Target& target = diagnosis.target;
  const std::string subject = target.command.empty()
                                  ? target_text(target)
                                  : '`' + words_for_shell(target.command).substr(1) + '`';
  const bool is_program = !target.clients.empty() || !target.frameworks.empty();
  if (diagnosis.source) return subject + source_verdict(*diagnosis.source);
  if (diagnosis.verdict() == Verdict::unknown) {
    return "No problem was found" + (subject.empty() ? "" : " in " + subject) +
           ", but not everything could be checked.";
  }
  if (diagnosis.verdict() == Verdict::works) {
    return is_program
               ? subject + " finds the CUDA libraries that it needs."
               : "A complete cuDNN is installed" + (subject.empty() ? "" : " in " + subject) + '.';
  }
  std::vector<const Start*> failing;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity != Severity::problem) continue;
    if (std::holds_alternative<cause::DroppedChoice>(finding.cause))
      return subject + " has an invalid cudnnshim.conf.";
    if (std::holds_alternative<cause::NotWishedFor>(finding.cause) ||
        std::holds_alternative<cause::WishCannotServe>(finding.cause))
      return subject + " does not use the cuDNN that you asked for.";
    if (const auto* cpu = std::get_if<cause::CpuBuild>(&finding.cause))
      return "Nothing in " + subject + " uses the GPU: its " + cpu->framework->name +
             " is the CPU build.";
    if (std::holds_alternative<cause::TwoReleases>(finding.cause))
      return subject + " mixes two releases of cuDNN.";
    if (const auto* stopped = std::get_if<cause::ProbeStopped>(&finding.cause))
      return full_name(*stopped->framework) + " in " + subject + " cannot use the GPU.";
    if (std::holds_alternative<cause::ComputesWrongly>(finding.cause)) continue;
    if (finding.clients.empty())
      return is_program ? subject + " cannot use the GPU." : "Programs that use cuDNN will fail.";
    failing.insert(failing.end(), finding.clients.begin(), finding.clients.end());
  }
  if (failing.empty()) return subject + " uses a cuDNN that can give wrong results.";
  return (is_whole_root(target) ? with_short_paths(names_of(failing), target) + " in " : "") +
         subject + " cannot use the GPU.";
}

class Page {
 public:
  // The long report is for others to read, so its paths are whole.
  Page(const Diagnosis& diagnosis, bool is_long) : diagnosis_(diagnosis), is_long_(is_long) {}

  void prose(const std::string& text, Label label = {}) {
    lines_.push_back(
        terminal_.prose(is_long_ ? text : with_short_paths(text, diagnosis_.target), label));
  }

  // A row of facts, which is not wrapped.
  void line(const std::string& text, const std::string& start = {}) {
    command(start + without_home(text));
  }

  // It has the home folder in its shell's words already, where that can be done.
  void command(const std::string& text, Label label = {}) {
    lines_.push_back(terminal_.verbatim(text, label));
  }

  void verdict() {
    const Verdict verdict = diagnosis_.verdict();
    lines_.push_back(terminal_.prose(verdict_sentence(diagnosis_),
                                     verdict == Verdict::works ? Label{"Healthy.", Colour::green}
                                     : verdict == Verdict::fails
                                         ? Label{"Not healthy.", Colour::red}
                                         : Label{"Unknown.", Colour::yellow}));
  }

  void evidence() {
    if (const std::string text = evidence_text(diagnosis_.target); !text.empty())
      prose(text, {"Test:"});
  }

  void findings(Severity severity) {
    const Label label = severity == Severity::problem  ? problem_label
                        : severity == Severity::unseen ? Label{"unknown:", Colour::yellow}
                                                       : note_label;
    for (const WordedFinding& finding : findings_) {
      if (finding.severity != severity) continue;
      prose(finding.cause, label);
      if (!finding.error.empty()) prose(finding.error, {"  symptom:"});
      if (!finding.fix.empty()) command(finding.fix, {"  fix:", Colour::cyan});
    }
  }

  void machine(const loader::Gpus& gpus, bool is_long) {
    std::vector<std::string> kinds;
    for (size_t i = 0; i < gpus.architectures.size(); ++i) {
      const std::string kind =
          gpus.names[i] + ", compute capability " + loader::capability(gpus.architectures[i]);
      if (is_long || std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
    }
    if (!kinds.empty()) line("GPU: " + joined(kinds, "; "));
    if (gpus.cuda_major == 0) return;
    line("Driver: " + (gpus.driver.empty() ? "" : gpus.driver + ", ") + "supports CUDA up to " +
         cuda_text(gpus));
    if (!is_long) return;
    const loader::Fitting fits = fitting_release(gpus);
    prose(fits.summary);
    if (!fits.pip.empty()) line("  pip install " + fits.pip);
    if (!fits.conda.empty()) line("  conda install -c conda-forge " + fits.conda);
  }

  // A line for each cuDNN, with all that get it.
  void what_they_get(const std::deque<ExaminedClient>& clients) {
    std::map<std::string, std::vector<const Start*>> by_cudnn;
    for (const ExaminedClient& each : clients) {
      if (!each.today.cudnn) continue;
      const loader::Installation& cudnn = *each.today.cudnn;
      by_cudnn["cuDNN " + release_text(cudnn) + " in " +
               to_text(cudnn.folder().lexically_normal()) +
               (each.today.has_shim ? ", through cudnnshim" : "")]
          .push_back(&each.start);
    }
    for (const auto& [cudnn, users] : by_cudnn) prose(names_doing(users, "uses", "use") + cudnn);
  }

  void client(const ExaminedClient& examined) {
    const Client& client = *examined.start.client;
    const ImportsSorted& imports = examined.imports;
    line("File: " + to_text(client.library.file));
    if (examined.today.level != 0) {
      line(client.linking == Linking::by_name
               ? "it loads cuDNN at run time, so its calls are not known"
               : std::to_string(imports.forwarded.size()) + " functions forwarded, " +
                     std::to_string(imports.adapted.size()) + " adapted, " +
                     std::to_string(imports.refused.size()) + " unsupported",
           "  built for cuDNN " + std::to_string(examined.today.level) +
               (examined.today.has_shim ? ", runs through cudnnshim; "
                                        : ", runs without cudnnshim; "));
    }
    if (!imports.adapted.empty()) line("  adapted: " + joined(imports.adapted, ", "));
    for (const std::string& refused : imports.refused) line("  unsupported: " + refused);
    for (const std::string& each : tree_of(examined)) line(each, "  ");
    if (examined.tried != Tried::no) line(tried_text(examined.tried), "  Test: ");
  }

  void candidate(const loader::Candidate& candidate, bool is_chosen, bool is_long = true) {
    const loader::Installation& cudnn = candidate.installation;
    std::string text = release_text(cudnn) + (cudnn.is_jit_edition ? " JIT" : "");
    if (const int cuda = cudnn.gpu_code.cuda_major) text += " for CUDA " + std::to_string(cuda);
    if (!cudnn.gpu_code.native.empty()) text += ", GPUs " + joined(capability_range(cudnn), " to ");
    text += cudnn.faults.empty() ? ", complete: " : ", incomplete: ";
    line(text + to_text(cudnn.folder()) + " (" + loader::origin_text(cudnn.found_in) + ')',
         is_chosen ? "* " : "  ");
    if (!is_long) return;
    line(candidate.verdict, is_chosen ? "    chosen: " : "    not chosen: ");
    for (const std::string& fault : fault_texts(cudnn)) line("    " + fault);
  }

  void choice(const LevelChoice& choice) {
    line("What cudnnshim would choose for a program built for cuDNN " +
         std::to_string(choice.level) + (choice.candidates.empty() ? ": none" : ":"));
    for (const loader::Candidate& each : choice.candidates) {
      candidate(each, choice.has_chosen && &each == choice.candidates.data());
    }
    for (const loader::Problem& file : choice.passed_over) {
      line("  skipped " + to_text(file.file) + ": " + file.reason);
    }
    if (choice.tried != Tried::no) line(tried_text(choice.tried), "  Test: ");
  }

  // Leaves so many lines, of which the last tells of the rest.
  void shorten(size_t most) {
    if (lines_.size() <= most) return;
    lines_.resize(most - 1);
    prose("Add --verbose to see the rest.");
  }

  [[nodiscard]] std::string text() const { return joined(lines_, ""); }

 private:
  const Diagnosis& diagnosis_;
  bool is_long_;
  Terminal terminal_;
  std::vector<WordedFinding> findings_ = worded_findings(diagnosis_);
  std::vector<std::string> lines_;
};

}  // namespace

std::string outcome_text(const Diagnosis& diagnosis) {
  Page page(diagnosis, false);
  page.verdict();
  page.evidence();
  for (const Severity each : {Severity::problem, Severity::unseen, Severity::note})
    page.findings(each);
  return page.text();
}

std::string report_text(const Diagnosis& diagnosis, bool is_verbose, bool offers_fix) {
  const Verdict verdict = diagnosis.verdict();
  Page page(diagnosis, is_verbose);
  page.verdict();
  page.evidence();
  if (diagnosis.source) {
    // The indented ones are the compiler's arguments, and places in the source.
    for (const std::string& line : source_lines(*diagnosis.source, is_verbose))
      line.starts_with(' ') ? page.command(line) : page.prose(line);
  }
  page.findings(Severity::problem);
  page.findings(Severity::unseen);
  const bool is_of_machine = diagnosis.clients.empty();
  page.machine(diagnosis.machine.gpus, is_verbose || diagnosis.target.kind == Target::Kind::none);
  if (verdict != Verdict::fails) page.what_they_get(diagnosis.clients);
  if (is_of_machine && !is_verbose && diagnosis.choices[0].has_chosen &&
      diagnosis.target.probes.empty()) {
    page.candidate(diagnosis.choices[0].candidates[0], true, false);
  }
  page.findings(Severity::note);
  if (offers_fix && verdict == Verdict::fails &&
      (diagnosis.has_repair || !diagnosis.packages.empty())) {
    page.command(own_command("fix", diagnosis.target),
                 {"To repair it automatically:", Colour::cyan});
  }
  if (!is_verbose) {
    constexpr int healthy_lines = 10;
    if (verdict == Verdict::works) page.shorten(healthy_lines);
    return page.text();
  }
  page.findings(Severity::detail);
  for (const loader::Framework& each : diagnosis.target.frameworks) {
    page.line(each.name + ' ' + each.version + " was built with " +
              (each.cudnn.empty() ? "" : "cuDNN " + each.cudnn + " and ") + "CUDA " + each.cuda);
  }
  for (const std::string& line : surroundings_of(diagnosis)) page.line(line);
  for (const auto& [file, owner, gpu, kernels] : diagnosis.kernels) {
    constexpr std::array verdicts{" run", " are compiled on first use", " cannot run"};
    page.line("On compute capability " + loader::capability(gpu) + " the kernels of " +
              to_text(file) + verdicts.at(static_cast<size_t>(kernels.run)));
  }
  for (const ExaminedClient& client : diagnosis.clients) page.client(client);
  for (const LevelChoice& choice : diagnosis.choices) page.choice(choice);
  return page.text();
}

}  // namespace cudnnshim::cli
