#include "loader/cli/doctor/wording.h"

#include <algorithm>

#include "loader/choose/advice.h"
#include "loader/cli/doctor/commands.h"
#include "loader/cli/doctor/cure.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

// "a, b and c", or "a, b, c and 4 more".
std::string listed(std::vector<std::string> words, size_t most) {
  if (words.size() > most + 1) {
    const size_t more = words.size() - most;
    words.resize(most);
    words.push_back(std::to_string(more) + " more");
  }
  if (words.size() < 2) return joined(words, "");
  const std::string last = words.back();
  words.pop_back();
  return joined(words, ", ") + " and " + last;
}

std::string filled(std::string_view pattern, const std::string& word) {
  std::string text(pattern);
  const size_t at = text.find("{}");
  return at != std::string::npos ? text.replace(at, 2, word) : text;
}

std::string minor_text(Version version) {
  return std::to_string(version.major) + '.' + std::to_string(version.minor);
}

std::string tidy(const os::Path& file) { return to_text(file.lexically_normal()); }

struct Words {
  Words(std::string cause, std::string error = {})
      : cause(std::move(cause)), error(std::move(error)) {}

  std::string cause, error;
};

struct CauseText {
  static constexpr const char* ask_to_watch = ". To find out: cudnnshim doctor -- COMMAND";

  const Diagnosis& diagnosis;
  const Finding& finding;
  const Machine& machine = diagnosis.machine;
  const Gpus& gpus = machine.gpus;
  const ClientNeeds* first = finding.clients.empty() ? nullptr : finding.clients[0];
  const Framework* framework = first != nullptr ? first->framework : nullptr;
  const std::string who = names_of(finding.clients);

  // The clients, and a verb that agrees with them.
  [[nodiscard]] std::string they(const char* one, const char* several) const {
    const bool is_one = std::ranges::all_of(
        finding.clients, [&](const ClientNeeds* each) { return names_of({each}) == who; });
    return who + ' ' + (is_one ? one : several) + ' ';
  }

  [[nodiscard]] std::string getting(const Installation& cudnn) const {
    Installation shown = cudnn;
    shown.front = cudnn.front.lexically_normal();
    return first != nullptr ? they("gets", "get") + shown.description() + ", which "
                            : shown.description() + ' ';
  }

  [[nodiscard]] std::string why_not_path() const {
    return first->client->linking == Linking::bundled
               ? ". It bundles that library, so the search path cannot put the shim there"
           : first->client->has_rpath ? ". Its DT_RPATH comes before LD_LIBRARY_PATH"
                                      : "";
  }

  [[nodiscard]] std::string unless_it_helps_itself() const {
    if (finding.severity == Severity::unseen)
      return ", unless its package loads that by itself" + std::string(ask_to_watch);
    // Files do not tell what a program imports before it.
    const bool may_follow_other =
        first->is_in_python && diagnosis.target.command.empty() &&
        std::ranges::any_of(diagnosis.target.frameworks, &Framework::preloads_wheels);
    return may_follow_other && (framework == nullptr || !framework->preloads_wheels)
               ? " (unless another framework has loaded that first)"
               : "";
  }

  // What the system, cuDNN or the framework prints.
  [[nodiscard]] std::string error_of(const Gap& gap) const {
    const LibraryName name(to_path(gap.name));
    if (is_file_of_cudnn(gap.needer) && (os::is_windows || !gap.is_linked)) {
      if (os::is_windows)
        return "Could not locate " + gap.name + ", Error code 126, or exit code 0xC0000409";
      if (name.stem.starts_with("cublas"))
        return "Cannot load symbol cublasLtCreate, or Could not load library " + gap.name;
      return name.major == 8 ? "Could not load library " + gap.name
                             : "Unable to load any of {..., " + gap.name + ", ...}";
    }
    if (!gap.is_linked && framework != nullptr && !framework->when_missing.empty()) {
      return filled(framework->when_missing, gap.name);
    }
    if (os::is_windows)
      return gap.name + " was not found, error 126, DLL load failed, or exit code 0xC0000135";
    if (gap.reason.starts_with("it is really")) return "version `" + gap.name + "' not found";
    return gap.file.empty()
               ? gap.name + ": cannot open shared object file: No such file or directory"
               : "";
  }

  static std::string what_is_there(const Gap& gap) {
    return gap.file.empty() ? "" : ". " + tidy(gap.file) + " cannot be used: " + gap.reason;
  }

  [[nodiscard]] Words driver_failure() const {
    if (!machine.ending.empty())
      return "starting the driver " + tidy(machine.driver) + " failed (" + machine.ending + ')';
    const std::string error = "CUDA error " + std::to_string(machine.status);
    if (machine.status == driver_mismatch && gpus.nvml_status != 0) {
      return {
          "the NVIDIA driver was upgraded, and the old one still runs until the machine is "
          "restarted",
          "Driver/library version mismatch, or " + error};
    }
    if (machine.status == driver_mismatch || machine.status == not_compatible) {
      return {tidy(machine.driver) + " does not go with the NVIDIA driver that is running", error};
    }
    return {"the NVIDIA driver does not start CUDA", error};
  }

  Words operator()(cause::Plain c) const {
    using enum cause::Plain;
    switch (c) {
      case no_gpu:
        return {machine.driver.empty()
                    ? "no NVIDIA GPU or driver was found"
                    : "the NVIDIA driver's libraries are here, but they see no GPU"};
      case gpus_hidden:
        return {"CUDA_VISIBLE_DEVICES hides every GPU"};
      case gpu_order_assumed:
        return {
            "CUDA_VISIBLE_DEVICES is taken to count as nvidia-smi does. CUDA does so only with "
            "CUDA_DEVICE_ORDER=PCI_BUS_ID"};
      case no_nvml:
        return {
            "the driver works, but its NVML does not, as in a container without the `utility` "
            "capability. The shim then chooses without knowing the GPU"};
      case no_cuda_driver:
        return {"there is a GPU, but not the driver's " + std::string(driver_name) +
                    ". A container needs NVIDIA_DRIVER_CAPABILITIES=compute,utility",
                "Found no NVIDIA driver, or CUDA error 35"};
      case driver_fails:
        return driver_failure();
      case no_client:
        return diagnosis.target.command.empty()
                   ? "nothing in " + to_text(diagnosis.target.path) + " is seen to use cuDNN" +
                         ask_to_watch
                   : std::string("the command was not seen to ask for cuDNN or a CUDA library");
      case only_source:
        return {"no program there uses cuDNN yet. Once one is built, run the doctor on it"};
      case command_failed:
        return "the command failed (" + diagnosis.target.ending +
               "), and its CUDA libraries do not show why";
      case name_not_seen:
        return they("puts", "put") + "cuDNN's name together only when running" + ask_to_watch;
      case version_not_seen:
        return they("checks", "check") + "cuDNN's version, which its files do not tell";
      case static_client:
        return they("has", "have") +
               "cuDNN linked in statically, so its fit is not known, and the shim cannot help it: "
               "only another build can";
      case works_without_shim:
        return they("uses", "use") + "cuDNN without the shim" + why_not_path();
      case depends_on_call_order:
        return {"the cuDNN of " + who +
                    " has sub-libraries that do not find each other, so it depends on the order of "
                    "the calls whether they load" +
                    ask_to_watch,
                "Could not load library libcudnn_...: cannot open shared object file"};
      case no_nvrtc:
        return "the cuDNN of " + who +
               " finds no NVRTC, and does without the kernels that it would compile";
    }
    return {""};
  }
  Words operator()(const cause::StubDriver& c) const {
    return {tidy(c.file) +
                " is the CUDA Toolkit's stub, which is only for linking, and is found before the "
                "driver",
            "CUDA driver is a stub library, or CUDA error 34"};
  }
  Words operator()(cause::CudaTooNew c) const {
    const std::string built = they("is", "are") + "built for CUDA " + std::to_string(c.cuda_major);
    if (gpus.cuda_major != 0 && c.cuda_major > gpus.cuda_major) {
      return {built + ", and this driver runs CUDA up to " + cuda_text(gpus) +
                  ". Update the NVIDIA driver, or take a build for CUDA " +
                  std::to_string(gpus.cuda_major),
              "CUDA driver version is insufficient for CUDA runtime version"};
    }
    return {built + ", which needs a GPU of compute capability " +
                capability(oldest_gpu_of(c.cuda_major)) + " or later, and this one has " +
                capability(std::ranges::max(gpus.architectures)) +
                ". Take a build for an older CUDA",
            "no kernel image is available for execution on the device"};
  }
  Words operator()(const cause::NoUsableCudnn& c) const {
    std::string text =
        "no usable cuDNN was found" + (first != nullptr ? " by the shim, for " + who : "");
    for (const Problem& file : c.passed_over) text += "; " + tidy(file.file) + ": " + file.reason;
    if (finding.fix.empty()) text += ". " + what_fits();
    return {text, first != nullptr ? "CUDNN_STATUS_NOT_INITIALIZED" : ""};
  }
  Words operator()(const cause::GetsNoCudnn& c) const {
    const bool is_fronts = is_file_of_cudnn(c.gap.needer);
    std::string text = is_fronts ? they("loads", "load") + tidy(c.gap.needer) +
                                       ", which does not find its sub-library "
                                 : they("does", "do") + "not find ";
    text +=
        c.gap.name + (c.elsewhere.empty() ? "" : unless_it_helps_itself()) + what_is_there(c.gap);
    if (!c.elsewhere.empty()) text += ". The cuDNN in " + tidy(c.elsewhere) + " can serve it";
    if (finding.fix.empty()) text += ". " + what_fits(c.level);
    return {text, error_of(c.gap)};
  }
  Words operator()(const cause::Incomplete& c) const {
    std::vector<std::string> faults;
    for (const Problem& fault : c.cudnn.faults)
      faults.push_back(tidy(fault.file) + ": " + fault.reason);
    const bool is_mixed = c.cudnn.faults[0].reason.starts_with("it is of ");
    return {getting(c.cudnn) + (is_mixed ? "is mixed from two releases. " : "is incomplete. ") +
                joined(faults, "; "),
            is_mixed ? "undefined symbol, or CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH"
                     : error_of({to_text(c.cudnn.faults[0].file.filename()), c.cudnn.front})};
  }
  [[nodiscard]] std::string what_fits(int level) const {
    if (first == nullptr) return fitting_release(gpus).summary;
    return fitting_for(*first, level, gpus).summary;
  }
  [[nodiscard]] std::string what_fits() const {
    return what_fits(first != nullptr ? first->client->level : 0);
  }
  Words operator()(const cause::Misfit& c) const {
    return {getting(c.cudnn) + explain_misfit(c.cudnn.gpu_code, gpus) + ". " + what_fits(),
            fit_of(c.cudnn.gpu_code, gpus) == Fit::gpu_too_old
                ? "CUDNN_STATUS_ARCH_MISMATCH, or CUDNN_STATUS_EXECUTION_FAILED"
                : "CUDNN_STATUS_NOT_INITIALIZED"};
  }
  Words operator()(const cause::OtherMajor& c) const {
    return getting(c.cudnn) + "is not the cuDNN " + std::to_string(c.level) +
           " that it was built for";
  }
  Words operator()(const cause::VersionRefused& c) const {
    return {they("takes", "take") + "only cuDNN " + minor_text(c.accepted.oldest) +
                (c.accepted.is_only_that_minor ? ".x" : " or later") + ", and is told " +
                c.told.text() + " by " + tidy(c.front) +
                (finding.fix.empty() ? ". " + what_fits() : ""),
            filled(framework->when_refusing, c.told.text())};
  }
  Words operator()(const cause::AbsentFunctions& c) const {
    return {
        they("needs", "need") + listed(c.names, 3) + ", which " + tidy(c.front) + " does not have",
        os::is_windows ? "the entry point " + c.names[0] + " could not be located, or error 127"
                       : "undefined symbol: " + c.names[0]};
  }
  Words operator()(const cause::FailedTrial& c) const {
    std::string text = getting(c.cudnn);
    text += c.child.timed_out ? "did not answer within " + std::to_string(c.limit.count()) + " s"
                              : "failed when it was tried (" + c.child.ending + ')';
    for (const std::string& line : split_list(c.child.output, '\n')) text += ": " + line;
    return text;
  }
  Words operator()(const cause::MissingLibraries& c) const {
    using enum cause::MissingLibraries::Where;
    std::vector<std::string> names;
    std::string files;
    for (const Gap& gap : c.gaps) {
      names.push_back(gap.name + (is_file_of_cudnn(gap.needer) ? " (for cuDNN)" : ""));
      files += what_is_there(gap);
    }
    const std::string is = names.size() == 1 ? "is" : "are";
    const std::string why = c.where == off_the_path ? " on this machine, but off the search path" +
                                                          unless_it_helps_itself()
                            : c.where == nowhere ? " not installed"
                                                 : " not found" + unless_it_helps_itself();
    return {they("needs", "need") + listed(names, 8) + ", which " + is + why + files,
            error_of(c.gaps[0])};
  }
  Words operator()(const cause::NoMachineCode& c) const {
    return getting(c.cudnn) +
           "lacks machine code for a GPU here, which then starts slowly or does not work";
  }
  Words operator()(const cause::ComputesWrongly& c) const {
    return getting(c.cudnn) + "has a known fault: " + c.fault.text();
  }
  Words operator()(const cause::NoCublas& c) const {
    return getting(c.cudnn) + "needs " + c.cudnn.missing_cublas + ", which was not found";
  }
  Words operator()(const cause::Hazard& c) const {
    using enum cause::Hazard::Kind;
    return to_text(c.file) +
           (c.kind == off_search_path ? " is not on the search path, so only the shim finds it"
            : c.kind == stray_part
                ? " is of another install, and on the search path: without the shim, cuDNN can "
                  "take sub-libraries from there"
                : " needs zlibwapi.dll, and no 64-bit one is installed: without the shim, which "
                  "brings its own, the program dies with 0xC0000409");
  }
  Words operator()(const cause::Unread& c) const {
    return tidy(c.file.file) + " was not examined in full: " + c.file.reason;
  }
  Words operator()(const cause::InstallUndone& c) const { return c.how; }
};

}  // namespace

std::vector<WordedFinding> worded_findings(const Diagnosis& diagnosis) {
  std::vector<WordedFinding> all;
  for (const Severity severity :
       {Severity::problem, Severity::unseen, Severity::note, Severity::detail}) {
    for (const Finding& finding : diagnosis.findings) {
      if (finding.severity != severity) continue;
      const Words words = std::visit(CauseText{diagnosis, finding}, finding.cause);
      all.push_back({severity, words.cause, severity >= Severity::unseen ? words.error : "",
                     command_for(finding.fix, diagnosis.target)});
    }
  }
  return all;
}

std::string names_of(const std::vector<const ClientNeeds*>& clients) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const ClientNeeds* each : clients) {
    const Framework* framework = each->framework;
    const std::string name =
        framework != nullptr ? std::string(unwrapped(framework->name + ' ' + framework->version))
                             : tidy(each->client->library.file);
    if (seen.insert(name).second) names.push_back(name);
  }
  return listed(names, 3);
}

std::string target_text(const Target& target) {
  return target.command.empty() ? to_text(target.path) : joined(target.command, " ");
}

const char* tried_text(Tried tried) {
  return tried == Tried::convolves ? "it loads, and convolves correctly"
         : tried == Tried::loads   ? "it loads"
                                   : "";
}

std::string release_text(const Installation& cudnn) {
  return cudnn.version ? cudnn.version->text() : std::to_string(cudnn.major);
}

std::vector<std::string> fault_texts(const Installation& cudnn) {
  std::vector<std::string> texts(cudnn.faults.size());
  std::ranges::transform(cudnn.faults, texts.begin(), [](const Problem& fault) {
    return to_text(fault.file.filename()) + ": " + fault.reason;
  });
  return texts;
}

std::vector<std::string> capability_range(const Installation& cudnn) {
  const std::set<int>& native = cudnn.gpu_code.native;
  if (native.empty()) return {};
  return {capability(*native.begin()), capability(*native.rbegin())};
}

std::string cuda_text(const Gpus& gpus) {
  return std::to_string(gpus.cuda_major) + '.' + std::to_string(gpus.cuda_minor);
}

}  // namespace cudnnshim::cli
