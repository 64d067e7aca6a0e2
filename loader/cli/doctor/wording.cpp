#include "loader/cli/doctor/wording.h"

#include <algorithm>

#include "loader/choose/advice.h"
#include "loader/choose/builds.h"
#include "loader/cli/doctor/commands.h"
#include "loader/cli/doctor/framework_wording.h"
#include "loader/cli/doctor/path_text.h"
#include "loader/cli/install/root.h"
#include "loader/cli/target/scan.h"
#include "loader/cli/terminal/phrases.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

std::string filled(std::string_view pattern, const std::string& word) {
  std::string text(pattern);
  const size_t at = text.find("{}");
  return at != std::string::npos ? text.replace(at, 2, word) : text;
}

std::string minor_text(Version version) {
  return std::to_string(version.major) + '.' + std::to_string(version.minor);
}

std::string tidy(const os::Path& file) { return to_text(file.lexically_normal()); }

// As NVIDIA names it. cuFFT's own number is not CUDA's, so it gets none.
std::string title_of(const std::string& name) {
  const CudaLibrary* library = cuda_library(name);
  if (library == nullptr || library->title.empty()) return {};
  const int cuda = cuda_major_in(name);
  const bool has_number =
      cuda != 0 && LibraryName(to_path(name)).version.starts_with(std::to_string(cuda));
  return std::string(library->title) + (has_number ? ' ' + std::to_string(cuda) : "");
}

// Such as "cuBLAS 12 (libcublas.so.12, libcublasLt.so.12)".
std::vector<std::string> libraries_in(const std::vector<Lookup>& gaps) {
  std::vector<std::string> texts;
  for (const Lookup& gap : gaps) {
    const std::string title = title_of(gap.name);
    std::vector<std::string> names;
    for (const Lookup& each : gaps) {
      if (title_of(each.name) == title) add_once(names, each.name);
    }
    add_once(texts, title.empty() ? gap.name : title + " (" + joined(names, ", ") + ')');
  }
  return texts;
}

struct Words {
  Words(std::string cause, std::string error = {})
      : cause(std::move(cause)), error(std::move(error)) {}

  std::string cause, error;
};

struct CauseText {
  static constexpr const char* ask_to_watch =
      ". To find out, run `cudnnshim doctor -- COMMAND` with the command that starts your program";

  const Diagnosis& diagnosis;
  const Finding& finding;
  const Machine& machine = diagnosis.machine;
  const Gpus& gpus = machine.gpus;
  const Start* first = finding.clients.empty() ? nullptr : finding.clients[0];
  const Framework* framework = first != nullptr ? first->framework : nullptr;
  const std::string who = names_of(finding.clients);

  // The clients, and a verb that agrees with them.
  [[nodiscard]] std::string they(const char* one, const char* several) const {
    return names_doing(finding.clients, one, several);
  }

  [[nodiscard]] const ExaminedClient& examined() const {
    return *std::ranges::find(diagnosis.clients, first, [](auto& each) { return &each.start; });
  }

  [[nodiscard]] std::string getting(const Installation& cudnn) const {
    Installation shown = cudnn;
    shown.front = cudnn.front.lexically_normal();
    return first != nullptr ? they("loads", "load") + shown.description() + ", which "
                            : shown.description() + ' ';
  }

  [[nodiscard]] std::string why_not_path() const {
    return first->client->linking == Linking::bundled
               ? ". It bundles its own copy, which the search path cannot override"
           : first->client->has_rpath ? ". Its RPATH overrides LD_LIBRARY_PATH"
                                      : "";
  }

  [[nodiscard]] std::string unless_it_helps_itself() const {
    if (first->is_in_python && is_in_packaged_app(first->process.program))
      return ". The Microsoft Store's Python does not look for DLLs on PATH";
    if (finding.severity == Severity::unseen)
      return ", unless its Python code loads that first" + std::string(ask_to_watch);
    // Files do not tell what a program imports before it.
    const bool may_follow_other =
        first->is_in_python && diagnosis.target.command.empty() &&
        std::ranges::any_of(diagnosis.target.frameworks, &Framework::preloads_wheels);
    return may_follow_other && (framework == nullptr || !framework->preloads_wheels)
               ? " (unless another framework that you import loads it first)"
               : "";
  }

  // What the system, cuDNN or the framework prints.
  [[nodiscard]] std::string error_of(const Lookup& gap) const {
    const LibraryName name(to_path(gap.name));
    const bool is_cudnns = is_file_of_cudnn(gap.asker);
    if (!is_cudnns && !gap.is_linked && framework != nullptr && !framework->when_missing.empty())
      return filled(framework->when_missing, gap.name);
    const char* of_glibc =
        gap.defect == Defect::other_version ? "version `{}' not found"
        : !is_cudnns || gap.is_linked
            ? (gap.ends_at_file() ? ""
                                  : "{}: cannot open shared object file: No such file or directory")
        : name.stem.starts_with("cublas")
            ? "Cannot load symbol cublasLtCreate, or Could not load library {}"
        : name.major == 8 || name.part().empty() ? "Could not load library {}"
                                                 : "Unable to load any of {..., {}, ...}";
    const char* of_windows =
        is_cudnns ? "Could not locate {}, Error code 126, or exit code 0xC0000409"
                  : "{} was not found, error 126, DLL load failed, or exit code 0xC0000135";
    return filled(os::by_system(of_glibc, of_windows), gap.name);
  }

  static std::string what_is_there(const Lookup& gap) {
    return gap.file.empty() ? "" : ". " + tidy(gap.file) + " cannot be used: " + gap.reason;
  }

  [[nodiscard]] Words driver_failure() const {
    if (!machine.ending.empty())
      return "the NVIDIA driver " + tidy(machine.driver) + " failed to start (" + machine.ending +
             ')';
    const std::string error = "CUDA error " + std::to_string(machine.status);
    if (machine.status == driver_mismatch && gpus.nvml_status != 0) {
      return {"the NVIDIA driver was upgraded, but the old one keeps running until you reboot",
              "Driver/library version mismatch, or " + error};
    }
    if (machine.status == driver_mismatch || machine.status == not_compatible) {
      return {tidy(machine.driver) + " does not match the version of the running NVIDIA driver",
              error};
    }
    return {"the NVIDIA driver cannot initialize CUDA", error};
  }

  Words operator()(cause::Plain c) const {
    using enum cause::Plain;
    switch (c) {
      case no_gpu:
        return {machine.driver.empty() ? "no NVIDIA GPU or driver was found"
                                       : "the NVIDIA driver is installed, but it finds no GPU"};
      case gpus_hidden:
        return {"CUDA_VISIBLE_DEVICES hides every GPU"};
      case gpu_order_assumed:
        return {
            "CUDA may number your GPUs differently from nvidia-smi, so this report may be about "
            "the wrong one. Set CUDA_DEVICE_ORDER=PCI_BUS_ID to make them agree"};
      case no_nvml:
        return {
            "the driver works, but its NVML library does not, so cudnnshim chooses a cuDNN without "
            "knowing your GPU. In a container, set NVIDIA_DRIVER_CAPABILITIES=compute,utility"};
      case no_cuda_driver:
        return {"there is a GPU, but the driver's " + std::string(driver_name) +
                    " was not found. Reinstall the NVIDIA driver, or in a container set "
                    "NVIDIA_DRIVER_CAPABILITIES=compute,utility",
                "Found no NVIDIA driver, or CUDA error 35"};
      case driver_fails:
        return driver_failure();
      case no_client:
        return diagnosis.target.command.empty() ? "nothing in " + to_text(diagnosis.target.path) +
                                                      " appears to use cuDNN" + ask_to_watch
                                                : std::string(
                                                      "the command did not load cuDNN or any CUDA "
                                                      "library. Try one that uses the GPU");
      case only_source:
        return {
            "nothing has been built there yet. After the build, run `cudnnshim doctor` on the "
            "program"};
      case command_failed:
        return "the command failed (" + diagnosis.target.ending +
               "), but not because of a missing or mismatched CUDA library, as far as can be seen. "
               "See its own error message";
      case name_not_seen:
        return they("chooses", "choose") + "which cuDNN to load at run time" + ask_to_watch;
      case version_not_seen:
        return they("checks", "check") +
               "the version of cuDNN, which could not be read from cuDNN's files";
      case static_client:
        return they("has", "have") +
               "cuDNN linked in statically, so cudnnshim can neither check nor replace it. If it "
               "fails, you need another build";
      case works_without_shim:
        return they("uses", "use") + "cuDNN directly, without cudnnshim" + why_not_path();
      case depends_on_call_order:
        return {they("uses", "use") +
                    "a cuDNN whose sub-libraries cannot find each other, so it may fail, depending "
                    "on the order of its calls" +
                    ask_to_watch,
                "Could not load library libcudnn_...: cannot open shared object file"};
      case overwritten:
        return {"the CPU-only package " + framework->overwritten_by + " was installed over " +
                    framework->package + ' ' + framework->version,
                "Specified provider 'CUDAExecutionProvider' is not in available provider names"};
      case results_not_checked:
        return {
            "this driver accepts kernels but does not run them, so cuDNN's results could not be "
            "checked"};
      case no_nvrtc:
        return they("uses", "use") +
               "a cuDNN that cannot find NVRTC, so its runtime-compiled kernels are unavailable";
    }
    return {""};
  }
  Words operator()(const cause::StubDriver& c) const {
    return {
        tidy(c.file) +
            " is the CUDA Toolkit's stub, which is only for linking, and it hides the real driver",
        "CUDA driver is a stub library, or CUDA error 34"};
  }
  Words operator()(cause::CudaTooNew c) const {
    const std::string built = they("is", "are") + "built for CUDA " + std::to_string(c.cuda_major);
    if (gpus.cuda_major != 0 && c.cuda_major > gpus.cuda_major) {
      return {built + ", but the driver only supports CUDA up to " + cuda_text(gpus) +
                  ". Update the NVIDIA driver, or install a build for CUDA " +
                  std::to_string(gpus.cuda_major),
              "CUDA driver version is insufficient for CUDA runtime version"};
    }
    return {built + ", which requires compute capability " +
                capability(oldest_gpu_of(c.cuda_major)) + " or later, but this GPU has " +
                capability(std::ranges::max(gpus.architectures)) +
                ". Install a build for an older CUDA",
            "no kernel image is available for execution on the device"};
  }
  Words operator()(const cause::NoUsableCudnn& c) const {
    std::string text = "no usable cuDNN was found" + (first != nullptr ? " for " + who : "");
    for (const Problem& file : c.passed_over)
      text += ". " + tidy(file.file) + " was skipped: " + file.reason;
    if (finding.fix.empty()) text += ". " + what_fits();
    return {text, first != nullptr ? "CUDNN_STATUS_NOT_INITIALIZED" : ""};
  }
  Words operator()(const cause::GetsNoCudnn& c) const {
    const std::string wanted =
        "cuDNN" + (c.level != 0 ? ' ' + std::to_string(c.level) : "") + " (" + c.gap.name + ')';
    const Installation* other = c.elsewhere.empty() ? nullptr : examined().chosen();
    std::string text = they("needs", "need") + wanted;
    if (other == nullptr) {
      text += ", which was not found" + what_is_there(c.gap);
    } else if (c.gap.file.empty() && is_there(c.elsewhere / to_path(c.gap.name).filename())) {
      text = wanted + " is installed in " + tidy(c.elsewhere) + ", but " + they("does", "do") +
             "not look there" + unless_it_helps_itself();
    } else {
      text += ", and you have " + release_text(*other) + " in " + tidy(c.elsewhere) +
              unless_it_helps_itself() + what_is_there(c.gap) +
              ". cudnnshim can make it work with " + release_text(*other);
    }
    if (finding.fix.empty()) text += ". " + what_fits(c.level);
    return {text, error_of(c.gap)};
  }
  Words operator()(const cause::Incomplete& c) const {
    std::vector<std::string> faults;
    for (const Problem& fault : c.cudnn.faults)
      faults.push_back(tidy(fault.file) + ": " + fault.reason);
    const bool is_mixed = c.cudnn.faults[0].defect == Defect::other_version;
    return {getting(c.cudnn) + (is_mixed ? "has files from two releases. " : "is incomplete. ") +
                joined(faults, "; "),
            is_mixed ? "undefined symbol, or CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH"
                     : error_of({to_text(c.cudnn.faults[0].file.filename()), c.cudnn.front})};
  }
  [[nodiscard]] std::string what_fits(int level) const {
    if (first == nullptr) return fitting_release(gpus).summary;
    return fitting_for({level, first->cuda_major(), first->accepted(), gpus}).summary;
  }
  [[nodiscard]] std::string what_fits() const {
    return what_fits(first != nullptr ? first->client->level : 0);
  }
  Words operator()(const cause::Misfit& c) const {
    return {getting(c.cudnn) + explain_misfit(c.cudnn.gpu_code, gpus) + ". " + what_fits(),
            fit_of(c.cudnn.gpu_code, gpus) > Fit::driver_too_old
                ? "CUDNN_STATUS_ARCH_MISMATCH, or CUDNN_STATUS_EXECUTION_FAILED"
                : "CUDNN_STATUS_NOT_INITIALIZED"};
  }
  Words operator()(const cause::OtherMajor& c) const {
    return getting(c.cudnn) + "is the wrong version: it was built for cuDNN " +
           std::to_string(c.level);
  }
  Words operator()(const cause::VersionRefused& c) const {
    return {they("requires", "require") + "cuDNN " + minor_text(c.accepted.oldest) +
                (c.accepted.is_only_that_minor ? ".x" : " or later") + ", but " + tidy(c.front) +
                " reports " + c.told.text() + (finding.fix.empty() ? ". " + what_fits() : ""),
            filled(framework->when_refusing, c.told.text())};
  }
  Words operator()(const cause::AbsentFunctions& c) const {
    return {
        they("needs", "need") + listed(c.names, 3) + ", which " + tidy(c.front) + " does not have",
        filled(os::by_system("undefined symbol: {}",
                             "the entry point {} could not be located, or error 127"),
               c.names[0])};
  }
  Words operator()(const cause::FailedTrial& c) const {
    std::string text = getting(c.cudnn);
    text += c.child.timed_out ? "did not respond within " + std::to_string(c.limit.count()) + " s"
                              : "failed a test run (" + c.child.ending + ')';
    for (const std::string& line : split_list(c.child.output, '\n')) text += ": " + line;
    return text;
  }
  Words operator()(const cause::MissingLibraries& c) const {
    using enum cause::MissingLibraries::Where;
    const std::vector<std::string> libraries = libraries_in(c.gaps);
    const std::string is = libraries.size() == 1 ? " is" : " are";
    std::string files;
    std::vector<std::string> folders;
    bool is_only_cudnns = true;
    for (const Lookup& gap : c.gaps) {
      files += what_is_there(gap);
      is_only_cudnns &= is_file_of_cudnn(gap.asker);
      for (const Supply& each : examined().others) {
        if (each.request.name == gap.name && each.gives())
          add_once(folders, tidy(each.file.parent_path()));
      }
    }
    const auto subject = [&](const char* one, const char* several) {
      return is_only_cudnns ? "the cuDNN of " + who + ' ' + one + ' ' : they(one, several);
    };
    const std::string text =
        c.where == off_the_path
            ? listed(libraries, 8) + is + " installed" +
                  (folders.size() == 1 ? " in " + folders[0] : "") + ", but " +
                  subject("does", "do") + "not look there" + unless_it_helps_itself()
            : subject("needs", "need") + listed(libraries, 8) + ", which" +
                  (c.where == nowhere ? is + " not installed"
                                      : " cannot be found" + unless_it_helps_itself());
    return {text + files, error_of(c.gaps[0])};
  }
  Words operator()(const cause::KernelsDoNotRun& c) const {
    const auto& [file, owner, gpu, kernels] = c.first;
    const bool is_own = owner == JudgedKernels::Owner::program;
    const std::string subject =
        is_own && framework != nullptr
            ? who
            : tidy(file) + (is_own || first == nullptr ? "" : ", which " + they("uses,", "use,"));
    std::string text = std::string(unwrapped(subject)) +
                       (kernels.runs_in_part ? " lacks some kernels" : " has no kernels") +
                       " for this GPU (compute capability " + capability(gpu) + ')';
    if (kernels.needs_newer_driver) {
      return {text + ", and the driver (CUDA " + cuda_text(gpus) +
                  ") is too old to compile its PTX. Update the NVIDIA driver",
              "the provided PTX was compiled with an unsupported toolchain"};
    }
    std::set<int> all = kernels.built_for.native;
    all.insert(kernels.built_for.portable.begin(), kernels.built_for.portable.end());
    std::vector<std::string> built(all.size());
    std::ranges::transform(all, built.begin(), capability);
    text += ". It was built for " + listed(built, built.size());
    if (owner == JudgedKernels::Owner::cudnn) return text;
    const std::string_view known =
        framework != nullptr && gpu > *all.rbegin() ? oldest_build_for(framework->name, gpu) : "";
    text += known.empty()
                ? ". Install a build that supports this GPU; changing cuDNN will not help"
                : ". Upgrade to " + framework->name + ' ' + std::string(known) + " or later";
    return {text, "no kernel image is available for execution on the device"};
  }
  Words operator()(const cause::KernelsAreCompiled& c) const {
    std::vector<std::string> names;
    for (const os::Path& file : c.files) add_once(names, to_text(file.filename()));
    return listed(names, 3) + (names.size() == 1 ? " has" : " have") +
           " no precompiled kernels for this GPU, so the driver compiles them on first use, which "
           "can take minutes. " +
           (os::environment("CUDA_CACHE_DISABLE") == "1"
                ? "With CUDA_CACHE_DISABLE set, that happens on every run"
                : "If its cache is too small, that happens on every run");
  }
  Words operator()(const cause::NotWishedFor& c) const {
    return getting(c.cudnn) + "is not the one that you asked for";
  }
  Words operator()(cause::WishCannotServe /*c*/) const {
    const auto accepted = first->accepted();
    return who + " cannot use the cuDNN that you asked for on this machine. " +
           (accepted && !accepted->is_only_that_minor
                ? "It requires cuDNN " + minor_text(accepted->oldest) + " or later. "
                : "") +
           what_fits();
  }
  Words operator()(const cause::ComputesWrongly& c) const {
    std::vector<std::string> texts(c.faults.size());
    std::ranges::transform(c.faults, texts.begin(), &KnownFault::text);
    return getting(c.cudnn) + "has a known bug that can silently give wrong results in " +
           listed(texts, texts.size());
  }
  Words operator()(const cause::NoCublas& c) const {
    return getting(c.cudnn) + "needs " + c.cudnn.missing_cublas + ", which was not found";
  }
  Words operator()(const cause::Hazard& c) const {
    using enum cause::Hazard::Kind;
    return to_text(c.file) +
           (c.kind == off_search_path ? " is not on " + std::string(os::search_variable) +
                                            ", so programs find it only through cudnnshim"
            : c.kind == stray_part
                ? " belongs to another cuDNN installation, but is on the search path, so programs "
                  "may mix the two"
                : " needs zlibwapi.dll, and no 64-bit one is installed, so programs crash with "
                  "0xC0000409 unless cudnnshim supplies its own");
  }
  Words operator()(const cause::Unread& c) const {
    return tidy(c.file.file) + " could not be fully checked: " + c.file.reason;
  }
  Words operator()(cause::CpuBuild c) const { return words_for(c, diagnosis); }
  Words operator()(cause::ProbeStopped c) const { return {words_for(c), c.probe->last_words}; }
  Words operator()(const cause::TwoReleases& c) const {
    return {words_for(c, finding),
            os::by_system("undefined symbol",
                          "[WinError 127] The specified procedure could not be found")};
  }
  Words operator()(const cause::BadRecord& c) const { return c.why; }

  Words operator()(const cause::EarlierRepair& c) const {
    std::vector<std::string> names(c.files.size());
    std::ranges::transform(c.files, names.begin(), tidy);
    constexpr std::array texts{
        "the repair of {} has been undone, probably by an upgrade",
        "the repair of {} is no longer needed",
        "an earlier cudnnshim installed {} as a link, so copying a new release over it would "
        "change the original too",
        "an earlier cudnnshim installed {}, which loads libraries every time this Python starts",
        "the repair of {} is out of date"};
    return filled(texts.at(static_cast<size_t>(c.state)), listed(names, 1));
  }

  Words operator()(const cause::OutOfReach& c) const {
    return "`cudnnshim fix` cannot repair " + who + ": " + c.why;
  }
  Words operator()(const cause::DroppedChoice& c) const { return c.why; }
};

}  // namespace

std::vector<WordedFinding> worded_findings(const Diagnosis& diagnosis) {
  std::vector<WordedFinding> all;
  for (const Severity severity :
       {Severity::problem, Severity::unseen, Severity::note, Severity::detail}) {
    for (const Finding& finding : diagnosis.findings) {
      if (finding.severity != severity) continue;
      const Words words = std::visit(CauseText{diagnosis, finding}, finding.cause);
      // `fix` leaves it alone unless it is told.
      const bool is_kept = severity != Severity::problem &&
                           std::holds_alternative<cause::ComputesWrongly>(finding.cause);
      all.push_back(
          {severity, words.cause, severity >= Severity::unseen ? words.error : "",
           command_for(finding.fix, diagnosis.target, is_kept ? "fix --replace-faulty" : "fix"),
           std::holds_alternative<cause::EarlierRepair>(finding.cause)});
    }
  }
  return all;
}

std::string names_of(const std::vector<const Start*>& clients) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const Start* each : clients) {
    const Framework* framework = each->framework;
    const std::string name =
        framework != nullptr ? full_name(*framework) : tidy(each->client->library.file);
    if (seen.insert(name).second) names.push_back(name);
  }
  return listed(names, 3);
}

std::string names_doing(const std::vector<const Start*>& clients, const char* one,
                        const char* several) {
  const std::string names = names_of(clients);
  const bool is_one =
      std::ranges::all_of(clients, [&](const Start* each) { return names_of({each}) == names; });
  return names + ' ' + (is_one ? one : several) + ' ';
}

std::string with_short_paths(std::string text, const Target& target) {
  // Nothing would tell the reader where they start: a command names no folder, and the system's
  // Python has none of its own.
  if (!target.command.empty() || (!target.interpreter.empty() && !is_environment(target.path)))
    return text;
  const os::Path root = install_root(target);
  for (const os::Path& packages : target.python.package_folders) {
    if (packages.filename() == "site-packages" && is_within(packages, root))
      text = relative_to(packages.parent_path(), std::move(text));
  }
  return relative_to(root, std::move(text));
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
