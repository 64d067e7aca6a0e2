#include "loader/cli/diagnosis.h"

#include <algorithm>
#include <utility>

#include "loader/cli/imports.h"
#include "loader/cli/process.h"
#include "loader/cli/record.h"
#include "loader/folders.h"
#include "loader/names.h"
#include "loader/selection.h"
#include "loader/text.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

Surroundings surroundings_of(const Target& target, const Client* client) {
  if (client != nullptr) return Surroundings::of(client->library, client->path, target.python);
  const os::LoadedLibrary tool = os::loaded_libraries().front();
  return Surroundings::of(tool, os::search_path(tool.file), target.python);
}

bool is_same_folder(const os::Path& a, const os::Path& b) {
  std::error_code error;
  return equivalent(a, b, error);
}

// The doctor gets its own back, because it may have another level to survey.
Finished run_self_with(const std::vector<std::string>& arguments,
                       std::vector<std::pair<const char*, std::string>> variables,
                       std::chrono::seconds limit) {
  const auto swap_all = [&] {
    for (auto& [name, value] : variables) {
      set_variable(name, std::exchange(value, os::environment(name).value_or("")));
    }
  };
  swap_all();
  Finished finished = run_self(arguments, limit);
  swap_all();
  return finished;
}

}  // namespace

Survey::Survey(const Target& target, const Client* client, int level)
    : level(level), surroundings(surroundings_of(target, client)), dependencies(surroundings) {
  const Request request{
      level, target.kind == Target::Kind::cudnn
                 ? std::vector{target.path}
                 : split_paths(unwrapped(os::environment("CUDNNSHIM_PATH").value_or("")))};
  survey(request, surroundings, dependencies, report);
}

std::string Diagnosis::pip() const {
  if (target_.kind != Target::Kind::python) return "pip install ";
  const char* python = !os::is_windows                         ? "bin/python3"
                       : is_there(target_.path / "pyvenv.cfg") ? "Scripts\\python"
                                                               : "python";
  return for_shell(target_.path / python) + " -m pip install ";
}

std::string Diagnosis::get_fitting() const {
  const Fitting fitting = fitting_release(gpus_);
  if (!fitting.pip.empty()) return pip() + fitting.pip;
  return fitting.conda.empty() ? "" : "conda install -c conda-forge " + fitting.conda;
}

std::string Diagnosis::get_again(const Install& install) const {
  const int cuda = install.gpu_code.cuda_major;
  if (!install.version || cuda < 11) return get_fitting();
  if (is_there(install.folder().parent_path() / "conda-meta")) {
    return "conda install --force-reinstall -c conda-forge cudnn=" + install.version->text();
  }
  return pip() + "--force-reinstall --no-deps \"nvidia-cudnn-cu" + std::to_string(cuda) +
         "==" + install.version->text() + ".*\"";
}

std::string Diagnosis::put_in_front() const {
  if (target_.kind == Target::Kind::python || target_.kind == Target::Kind::application) {
    return "cudnnshim install " + for_shell(target_.path);
  }
  const bool is_program = target_.kind == Target::Kind::binary &&
                          LibraryName(target_.path).version.empty() &&
                          target_.path.extension() != ".so" && target_.path.extension() != ".dll";
  return "cudnnshim run -- " + (is_program ? for_shell(target_.path) : "PROGRAM");
}

bool Diagnosis::check_backend(const Survey& survey) {
  const Install* install = survey.chosen();
  if (install == nullptr) {
    std::string cause = "no usable cuDNN was found";
    for (const Problem& file : survey.report.passed_over) {
      cause += "; " + to_text(file.file) + ": " + file.reason;
    }
    findings_.problem(cause, get_fitting());
    return false;
  }
  for (const Problem& fault : install->faults) {
    findings_.problem(to_text(fault.file) + ": " + fault.reason, get_again(*install));
  }
  // A packager asks about the files, and not about the machine that checks them.
  const bool machine_matters = target_.kind != Target::Kind::cudnn;
  const std::string misfit = explain_misfit(install->gpu_code, gpus_);
  if (!misfit.empty()) {
    findings_.add({machine_matters,
                   install->description() + ' ' + misfit + ". " + fitting_release(gpus_).summary,
                   get_fitting()});
  } else if (fit_of(install->gpu_code, gpus_) == Fit::partly) {
    findings_.note(install->description() +
                       " lacks machine code for a GPU here, which then starts "
                       "slowly or does not work",
                   get_fitting());
  }
  if (!install->missing_cublas.empty()) {
    findings_.add(
        {machine_matters,
         install->description() + " needs " + install->missing_cublas + ", which was not found",
         pip() + cublas_package(install->gpu_code.cuda_major)});
  }
  if (install->major < survey.level) {
    findings_.problem("level 9 has only the older " + install->description(), get_fitting());
  }
  return install->faults.empty();
}

void Diagnosis::check_hazards(const Survey& survey) {
  const Install& install = *survey.chosen();
  if (install.standing == os::Standing::elsewhere && install.source != "CUDNNSHIM_PATH") {
    findings_.note(
        to_text(install.folder()) + " is not on the search path, so only the shim finds it",
        put_in_front());
  }
  std::set<os::Path> seen;
  for (const os::Place& place : survey.surroundings.places) {
    if (place.standing != os::Standing::on_path || is_same_folder(place.path, install.folder()))
      continue;
    for (const os::Path& file : entries_of(place.path, os::is_windows ? "cudnn_" : "libcudnn_")) {
      if (LibraryName(file).major != install.major || !seen.insert(canonical(place.path)).second)
        continue;
      findings_.note(to_text(file) +
                         " is of another install, and on the search path: without the "
                         "shim, cuDNN can take parts from there",
                     put_in_front());
    }
  }
  if (os::is_windows && install.major == 8) check_zlib(survey);
}

void Diagnosis::check_zlib(const Survey& survey) {
  const std::string zlib = "zlibwapi.dll";
  const os::Path part = survey.chosen()->file_of("cnn_infer");
  LibraryFile library(part);
  const auto found = survey.dependencies.locate(zlib, part.parent_path());
  if (std::ranges::count(library->needed, zlib, lower_case) != 0 && found &&
      is_same_folder(found->parent_path(), os::own_folder())) {
    findings_.note(to_text(part) + " needs " + zlib +
                       ", and no 64-bit one is installed: without "
                       "the shim, which brings its own, the program dies with 0xC0000409",
                   put_in_front());
  }
}

bool Diagnosis::is_installed_for(const Client& client) const {
  const std::optional<Record> record = read_record(target_.path);
  return record && std::ranges::any_of(record->files, [&](const Placed& placed) {
           return to_path(placed.file).filename() == client.cudnn_name &&
                  is_intact(target_.path, placed);
         });
}

bool Diagnosis::check_client(const Client& client, const Survey& survey) {
  const std::string name = to_text(client.library.file);
  const Install* chosen = survey.chosen();
  const ImportsSorted imports = sort_imports(client, chosen != nullptr ? chosen->major : 9);
  for (const std::string& function : imports.unknown) {
    findings_.note((name + " needs ").append(function) +
                   ", which this release of cudnnshim does not have");
  }
  const std::optional<os::Path> given = cudnn_without_help(client);
  if (client.linking == Linking::to_shim || (given && is_shim_file(*given)) ||
      is_installed_for(client)) {
    return true;
  }
  if (chosen == nullptr) return false;

  // A framework loads its wheel by itself, and a bundled front takes parts from the search path.
  const bool is_reached =
      chosen->major == client.level &&
      ((given &&
        is_same_folder(canonical(*given).parent_path(), canonical(chosen->base).parent_path())) ||
       (given && is_same_folder(given->parent_path(), chosen->folder())) ||
       (target_.kind == Target::Kind::python && chosen->standing == os::Standing::shipped) ||
       (client.linking == Linking::bundled && chosen->standing == os::Standing::on_path));
  const std::string why_not_path =
      client.linking == Linking::bundled
          ? ". It bundles that front, so the search path cannot put the shim there"
      : client.has_rpath ? ". Its DT_RPATH comes before LD_LIBRARY_PATH"
                         : "";
  if (is_reached) {
    findings_.note(name + " uses cuDNN without the shim" + why_not_path, put_in_front());
  } else if (given) {
    findings_.problem("without the shim, " + name + " gets " + to_text(*given) +
                          ", which is incomplete or does not fit" + why_not_path,
                      put_in_front());
  } else {
    findings_.problem("without the shim, " + name + " does not find " + client.cudnn_name,
                      put_in_front());
  }
  return false;
}

void Diagnosis::check_record() {
  const std::optional<Record> record = read_record(target_.path);
  if (!record) return;
  if (!record->is_complete)
    return findings_.problem("`cudnnshim install` was interrupted", put_in_front());
  for (const Placed& placed : record->files) {
    if (is_intact(target_.path, placed)) continue;
    findings_.problem(placed.file +
                          " has been replaced or removed since `cudnnshim install`, as "
                          "by an upgrade",
                      put_in_front());
  }
}

std::string Diagnosis::confirm(const Survey& survey, bool on_gpu, std::chrono::seconds limit) {
  const Install& install = *survey.chosen();
  on_gpu = on_gpu && !gpus_.architectures.empty() && !install.is_jit_edition &&
           install.missing_cublas.empty() && fit_of(install.gpu_code, gpus_) < Fit::driver_too_old;
  std::vector<std::string> arguments{"confirm", "--level", std::to_string(install.major)};
  if (on_gpu) arguments.emplace_back("--gpu");
  if (install.is_jit_edition) arguments.emplace_back("--jit");
  // The child is no Python, and would not find the cuBLAS of its wheels.
  const auto cublas = survey.dependencies.locate(
      library_name("cublasLt", install.gpu_code.cuda_major), install.folder());
  const Finished child = run_self_with(
      arguments,
      {{"CUDNNSHIM_PATH", to_text(install.major == 7 ? install.base : install.folder())},
       {"CUDNN_PATH", cublas ? to_text(cublas->parent_path()) : ""},
       {"CUDNNSHIM_LOG", "warn"},
       {"CUDNNSHIM_LOG_FILE", ""},
       {"CUDNNSHIM_TRACE", "off"}},
      limit);
  if (!child.timed_out && child.ending.empty())
    return on_gpu ? "it loads, and convolves correctly" : "it loads";
  const std::string what = child.timed_out
                               ? "did not answer within " + std::to_string(limit.count()) + " s"
                               : "failed when it was tried (" + child.ending + ')';
  std::string cause = install.description() + ' ' + what;
  for (const std::string& line : split_list(child.output, '\n')) cause += ": " + line;
  findings_.problem(cause, get_again(install));
  return {};
}

}  // namespace cudnnshim::cli
