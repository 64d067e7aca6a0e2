#include <algorithm>

#include "loader/choose/advice.h"
#include "loader/cli/doctor/path_text.h"
#include "loader/cli/doctor/report.h"
#include "loader/cli/doctor/wording.h"
#include "loader/os/text.h"
#include "loader/places/origin.h"

namespace cudnnshim::cli {
namespace {

class Page {
 public:
  // A file's name may hold what a terminal would take for a command.
  void line(std::string text, std::string_view start = {}) {
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
    text_.append(start).append(without_home(std::move(text))) += '\n';
  }

  void machine(const loader::Gpus& gpus) {
    for (size_t i = 0; i < gpus.architectures.size(); ++i) {
      line("GPU: " + gpus.names[i] + ", compute capability " +
           loader::capability(gpus.architectures[i]));
    }
    if (gpus.cuda_major == 0) return;
    const loader::Fitting fits = fitting_release(gpus);
    line("Driver: " + gpus.driver + ", for CUDA up to " + cuda_text(gpus));
    line(fits.summary);
    if (!fits.pip.empty()) line("  pip install " + fits.pip);
    if (!fits.conda.empty()) line("  conda install -c conda-forge " + fits.conda);
  }

  void client(const ServedClient& served) {
    const Client& client = *served.client;
    const ImportsSorted& imports = served.imports;
    line("Client: " + to_text(client.library.file));
    if (client.linking == Linking::statically) return;
    const std::string start = "  level " + std::to_string(client.level) + ", the shim is " +
                              (served.has_shim_in_front ? "" : "not ") + "in front; ";
    if (client.linking == Linking::by_name) {
      return line("it opens cuDNN when it runs, so its calls are not known", start);
    }
    line(std::to_string(imports.forwarded.size()) + " imports forwarded, " +
             std::to_string(imports.adapted.size()) + " adapted, " +
             std::to_string(imports.refused.size()) + " refused",
         start);
    if (!imports.adapted.empty()) line("  adapted: " + joined(imports.adapted, ", "));
    for (const std::string& refused : imports.refused) line("  refused: " + refused);
  }

  void candidate(const loader::Candidate& candidate, bool is_chosen) {
    const loader::Installation& cudnn = candidate.installation;
    std::string text = release_text(cudnn) + (cudnn.is_jit_edition ? " JIT" : "");
    if (const int cuda = cudnn.gpu_code.cuda_major) text += " for CUDA " + std::to_string(cuda);
    if (!cudnn.gpu_code.native.empty()) text += ", GPUs " + joined(capability_range(cudnn), " to ");
    text += cudnn.faults.empty() ? ", complete: " : ", incomplete: ";
    line(text + to_text(cudnn.folder()) + " (" + loader::origin_text(cudnn.found_in) + ')',
         is_chosen ? "* " : "  ");
    line(candidate.verdict, is_chosen ? "    chosen: " : "    not chosen: ");
    for (const std::string& fault : fault_texts(cudnn)) line("    " + fault);
  }

  void choice(const LevelChoice& choice) {
    line("cuDNN for level " + std::to_string(choice.level) +
         (choice.candidates.empty() ? ": none" : ":"));
    for (const loader::Candidate& each : choice.candidates) {
      candidate(each, choice.has_chosen && &each == choice.candidates.data());
    }
    for (const loader::Problem& file : choice.passed_over) {
      line("  passed over " + to_text(file.file) + ": " + file.reason);
    }
    if (choice.tried != Tried::no) line(tried_text(choice.tried), "  Tried: ");
  }

  std::string take() { return std::move(text_); }

 private:
  std::string text_;
};

}  // namespace

std::string report_text(const Diagnosis& diagnosis, bool has_colour) {
  const auto coloured = [&](const char* code, const std::string& word) {
    return has_colour ? "\033[" + (code + ('m' + word)) + "\033[0m" : word;
  };
  Page page;
  page.machine(diagnosis.gpus);
  for (const loader::Framework& each : diagnosis.target.frameworks) {
    page.line(each.name + ' ' + each.version + " was built with " +
              (each.cudnn.empty() ? "" : "cuDNN " + each.cudnn + " and ") + "CUDA " + each.cuda);
  }
  for (const ServedClient& client : diagnosis.clients) page.client(client);
  for (const LevelChoice& choice : diagnosis.choices) page.choice(choice);
  for (const WordedFinding& finding : worded_findings(diagnosis)) {
    const char* colour = finding.severity == Severity::problem ? "31" : "33";
    page.line(' ' + finding.cause,
              coloured(colour, severity_text(finding.severity) + std::string(":")));
    if (!finding.fix.empty()) page.line("  fix: " + finding.fix);
  }
  page.line({},
            diagnosis.is_healthy() ? coloured("32", "Healthy.") : coloured("31", "Not healthy."));
  return page.take();
}

}  // namespace cudnnshim::cli
