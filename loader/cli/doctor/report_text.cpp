#include <algorithm>

#include "loader/choose/advice.h"
#include "loader/cli/doctor/commands.h"
#include "loader/cli/doctor/path_text.h"
#include "loader/cli/doctor/report.h"
#include "loader/cli/doctor/wording.h"
#include "loader/cli/doctor/work.h"
#include "loader/cli/flags/source_report.h"
#include "loader/os/command.h"
#include "loader/os/text.h"
#include "loader/places/origin.h"

namespace cudnnshim::cli {
namespace {

class Page {
 public:
  void line(std::string text, std::string_view start = {}) {
    command(without_home(std::move(text)), start);
  }

  // It has the home folder in its shell's words already, where that can be done.
  void command(std::string text, std::string_view start) {
    text_.append(start).append(printable(std::move(text))) += '\n';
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
    line("Driver: " + (gpus.driver.empty() ? "" : gpus.driver + ", ") + "for CUDA up to " +
         cuda_text(gpus));
    if (!is_long) return;
    const loader::Fitting fits = fitting_release(gpus);
    line(fits.summary);
    if (!fits.pip.empty()) line("  pip install " + fits.pip);
    if (!fits.conda.empty()) line("  conda install -c conda-forge " + fits.conda);
  }

  // A line for each cuDNN, with all that get it.
  void what_they_get(const std::deque<ExaminedClient>& clients) {
    std::map<std::string, std::vector<const ClientNeeds*>> by_cudnn;
    for (const ExaminedClient& each : clients) {
      if (!each.today.cudnn) continue;
      const loader::Installation& cudnn = *each.today.cudnn;
      by_cudnn["cuDNN " + release_text(cudnn) + " in " +
               to_text(cudnn.folder().lexically_normal()) +
               (each.today.has_shim ? ", through the shim," : "")]
          .push_back(&each.needs);
    }
    for (const auto& [cudnn, users] : by_cudnn) line(cudnn + " serves " + names_of(users));
  }

  void client(const ExaminedClient& examined) {
    const Client& client = *examined.needs.client;
    const ImportsSorted& imports = examined.imports;
    line("Client: " + to_text(client.library.file));
    if (examined.today.level != 0) {
      line(client.linking == Linking::by_name
               ? "it opens cuDNN when it runs, so its calls are not known"
               : std::to_string(imports.forwarded.size()) + " imports forwarded, " +
                     std::to_string(imports.adapted.size()) + " adapted, " +
                     std::to_string(imports.refused.size()) + " refused",
           "  built for cuDNN " + std::to_string(examined.today.level) + ", the shim is " +
               (examined.today.has_shim ? "" : "not ") + "in front; ");
    }
    if (!imports.adapted.empty()) line("  adapted: " + joined(imports.adapted, ", "));
    for (const std::string& refused : imports.refused) line("  refused: " + refused);
    for (const os::Path& file : examined.today.libraries)
      line("  gets " + to_text(file.lexically_normal()));
    if (examined.tried != Tried::no) line(tried_text(examined.tried), "  Tried: ");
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
    line("The shim's choice for a program that was built for cuDNN " +
         std::to_string(choice.level) + (choice.candidates.empty() ? ": none" : ":"));
    for (const loader::Candidate& each : choice.candidates) {
      candidate(each, choice.has_chosen && &each == choice.candidates.data());
    }
    for (const loader::Problem& file : choice.passed_over) {
      line("  passed over " + to_text(file.file) + ": " + file.reason);
    }
    if (choice.tried != Tried::no) line(tried_text(choice.tried), "  Tried: ");
  }

  // Leaves so many lines, of which the last tells of the rest.
  void shorten(int most) {
    if (std::ranges::count(text_, '\n') <= most) return;
    size_t end = 0;
    for (int i = 1; i < most; ++i) end = text_.find('\n', end) + 1;
    text_.resize(end);
    line("There is more: add --verbose");
  }

  std::string take() { return std::move(text_); }

 private:
  std::string text_;
};

std::string verdict_sentence(const Diagnosis& diagnosis) {
  const Target& target = diagnosis.target;
  const std::string subject =
      target.command.empty() ? target_text(target) : '`' + target_text(target) + '`';
  const bool is_program = !target.clients.empty();
  if (diagnosis.source) return subject + source_verdict(*diagnosis.source);
  if (diagnosis.verdict() == Verdict::unknown) {
    return "No problem was found" + (subject.empty() ? "" : " with " + subject) +
           ", but not all could be seen.";
  }
  if (diagnosis.verdict() == Verdict::works) {
    return is_program
               ? subject + " gets CUDA libraries that load and fit."
               : "There is a complete cuDNN" + (subject.empty() ? "" : " for " + subject) + '.';
  }
  std::vector<const ClientNeeds*> failing;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity != Severity::problem) continue;
    if (finding.clients.empty())
      return is_program ? subject + " cannot use the GPU." : "Programs that use cuDNN will fail.";
    failing.insert(failing.end(), finding.clients.begin(), finding.clients.end());
  }
  const std::string who = names_of(failing);
  return who + " cannot use the GPU" + (who.starts_with(subject) ? "." : ", in " + subject + '.');
}

}  // namespace

std::string report_text(const Diagnosis& diagnosis, bool is_verbose, bool offers_fix) {
  const bool has_colour = os::prepare_terminal() && !os::environment("NO_COLOR");
  const auto coloured = [&](const char* code, const std::string& word) {
    return (has_colour ? "\033[" + (code + ('m' + word)) + "\033[0m" : word) + ' ';
  };
  Page page;
  const Verdict verdict = diagnosis.verdict();
  page.line(verdict_sentence(diagnosis), verdict == Verdict::works ? coloured("32", "Healthy.")
                                         : verdict == Verdict::fails
                                             ? coloured("31", "Not healthy.")
                                             : coloured("33", "Unknown."));
  const std::vector<WordedFinding> findings = worded_findings(diagnosis);
  const auto show = [&](Severity severity, const std::string& label) {
    for (const WordedFinding& finding : findings) {
      if (finding.severity != severity) continue;
      page.line(finding.cause, label);
      if (!finding.error.empty()) page.line("  error: " + finding.error);
      if (!finding.fix.empty()) page.command(finding.fix, "  fix: ");
    }
  };
  if (diagnosis.source) {
    for (const std::string& line : source_lines(*diagnosis.source, is_verbose)) page.line(line);
  }
  show(Severity::problem, coloured("31", "problem:"));
  show(Severity::unseen, coloured("33", "not seen:"));
  if (offers_fix && !work_in(diagnosis).is_empty()) {
    page.command(own_command("fix", diagnosis.target), "To have this done for you: ");
  }
  const bool is_of_machine = diagnosis.clients.empty();
  page.machine(diagnosis.machine.gpus, is_verbose || diagnosis.target.kind == Target::Kind::none);
  if (verdict != Verdict::fails) page.what_they_get(diagnosis.clients);
  if (is_of_machine && !is_verbose && diagnosis.choices[0].has_chosen) {
    page.candidate(diagnosis.choices[0].candidates[0], true, false);
  }
  show(Severity::note, coloured("33", "note:"));
  if (!is_verbose) {
    constexpr int healthy_lines = 10;
    if (verdict == Verdict::works) page.shorten(healthy_lines);
    return page.take();
  }
  show(Severity::detail, coloured("33", "note:"));
  for (const loader::Framework& each : diagnosis.target.frameworks) {
    page.line(each.name + ' ' + each.version + " was built with " +
              (each.cudnn.empty() ? "" : "cuDNN " + each.cudnn + " and ") + "CUDA " + each.cuda);
  }
  for (const ExaminedClient& client : diagnosis.clients) page.client(client);
  for (const LevelChoice& choice : diagnosis.choices) page.choice(choice);
  return page.take();
}

}  // namespace cudnnshim::cli
