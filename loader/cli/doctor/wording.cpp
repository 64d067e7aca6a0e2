#include "loader/cli/doctor/wording.h"

#include <algorithm>

#include "loader/choose/advice.h"
#include "loader/cli/doctor/path_text.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

struct CauseText {
  const Diagnosis& diagnosis;

  static std::string name(const Client* client) { return to_text(client->library.file); }
  static std::string why_not_path(const Client* client) {
    return client->linking == Linking::bundled
               ? ". It bundles that front, so the search path cannot put the shim there"
           : client->has_rpath ? ". Its DT_RPATH comes before LD_LIBRARY_PATH"
                               : "";
  }

  std::string operator()(cause::NoGpu /*c*/) const { return "no NVIDIA GPU or driver was found"; }
  std::string operator()(cause::NoClient /*c*/) const {
    return "nothing in " + to_text(diagnosis.target.path) + " is seen to use cuDNN";
  }
  std::string operator()(const cause::NoUsableCudnn& c) const {
    std::string text = "no usable cuDNN was found";
    for (const Problem& file : c.passed_over) text += "; " + (*this)(cause::BadPart{file});
    return text;
  }
  std::string operator()(const cause::BadPart& c) const {
    return to_text(c.part.file) + ": " + c.part.reason;
  }
  std::string operator()(const cause::Misfit& c) const {
    return c.cudnn.description() + ' ' + explain_misfit(c.cudnn.gpu_code, diagnosis.gpus) + ". " +
           fitting_release(diagnosis.gpus).summary;
  }
  std::string operator()(const cause::NoMachineCode& c) const {
    return c.cudnn.description() +
           " lacks machine code for a GPU here, which then starts slowly or does not work";
  }
  std::string operator()(const cause::ComputesWrongly& c) const {
    return c.cudnn.description() + " has a known fault: " + c.fault.text();
  }
  std::string operator()(const cause::NoCublas& c) const {
    return c.cudnn.description() + " needs " + c.cudnn.missing_cublas + ", which was not found";
  }
  std::string operator()(const cause::OlderThanLevel& c) const {
    return "level " + std::to_string(c.level) + " has only the older " + c.cudnn.description();
  }
  std::string operator()(const cause::FailedTrial& c) const {
    std::string text = c.cudnn.description();
    text += c.child.timed_out ? " did not answer within " + std::to_string(c.limit.count()) + " s"
                              : " failed when it was tried (" + c.child.ending + ')';
    for (const std::string& line : split_list(c.child.output, '\n')) text += ": " + line;
    return text;
  }
  std::string operator()(const cause::OffSearchPath& c) const {
    return to_text(c.folder) + " is not on the search path, so only the shim finds it";
  }
  std::string operator()(const cause::StrayPart& c) const {
    return to_text(c.file) +
           " is of another install, and on the search path: without the shim, cuDNN can take "
           "parts from there";
  }
  std::string operator()(const cause::NoZlib& c) const {
    return to_text(c.part) +
           " needs zlibwapi.dll, and no 64-bit one is installed: without the shim, which brings "
           "its own, the program dies with 0xC0000409";
  }
  std::string operator()(cause::StaticClient c) const {
    return name(c.client) +
           " has cuDNN linked in statically, so the shim cannot help it: only another build can";
  }
  std::string operator()(const cause::UnknownFunction& c) const {
    return name(c.client) + " needs " + c.function +
           ", which this release of cudnnshim does not have";
  }
  std::string operator()(cause::WorksWithoutShim c) const {
    return name(c.client) + " uses cuDNN without the shim" + why_not_path(c.client);
  }
  std::string operator()(const cause::GetsOtherCudnn& c) const {
    return "without the shim, " + name(c.client) + " gets " + to_text(c.front) +
           ", which is incomplete or does not fit" + why_not_path(c.client);
  }
  std::string operator()(cause::GetsNoCudnn c) const {
    return "without the shim, " + name(c.client) + " does not find " + c.client->cudnn_name;
  }
  std::string operator()(const cause::InstallUndone& c) const { return c.how; }
};

struct ActionCommand {
  const Target& target;
  const Gpus& gpus;

  [[nodiscard]] std::string pip() const {
    if (target.kind != Target::Kind::python) return "pip install ";
    const char* python = !os::is_windows                        ? "bin/python3"
                         : is_there(target.path / "pyvenv.cfg") ? "Scripts\\python"
                                                                : "python";
    return for_shell(target.path / python) + " -m pip install ";
  }

  std::string operator()(action::None /*a*/) const { return {}; }
  std::string operator()(action::GetFittingCudnn /*a*/) const {
    const Fitting fitting = fitting_release(gpus);
    if (!fitting.pip.empty()) return pip() + fitting.pip;
    return fitting.conda.empty() ? "" : "conda install -c conda-forge " + fitting.conda;
  }
  std::string operator()(const action::GetAgain& a) const {
    const int cuda = a.cudnn.gpu_code.cuda_major;
    if (!a.cudnn.version || cuda < 11 || !faults_of(*a.cudnn.version, gpus.architectures).empty()) {
      return (*this)(action::GetFittingCudnn{});
    }
    if (is_there(a.cudnn.folder().parent_path() / "conda-meta")) {
      return "conda install --force-reinstall -c conda-forge cudnn=" + a.cudnn.version->text();
    }
    return pip() + "--force-reinstall --no-deps \"nvidia-cudnn-cu" + std::to_string(cuda) +
           "==" + a.cudnn.version->text() + ".*\"";
  }
  std::string operator()(action::GetCublas a) const { return pip() + cublas_package(a.cuda_major); }
  std::string operator()(action::PutShimInFront /*a*/) const {
    if (target.kind == Target::Kind::python || target.kind == Target::Kind::application) {
      return "cudnnshim install " + for_shell(target.path);
    }
    const bool is_program = target.kind == Target::Kind::binary &&
                            LibraryName(target.path).version.empty() &&
                            target.path.extension() != ".so" && target.path.extension() != ".dll";
    return "cudnnshim run -- " + (is_program ? for_shell(target.path) : "PROGRAM");
  }
};

}  // namespace

std::vector<WordedFinding> worded_findings(const Diagnosis& diagnosis) {
  std::vector<WordedFinding> all;
  for (const Finding& finding : diagnosis.findings) {
    WordedFinding worded{finding.severity, std::visit(CauseText{diagnosis}, finding.cause),
                         std::visit(ActionCommand{diagnosis.target, diagnosis.gpus}, finding.fix)};
    if (std::ranges::find(all, worded) == all.end()) all.push_back(std::move(worded));
  }
  return all;
}

const char* severity_text(Severity severity) {
  return severity == Severity::problem ? "problem" : "note";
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
