#include "loader/cli/doctor/diagnosis.h"

#include <algorithm>
#include <utility>

#include "loader/cli/install/status.h"
#include "loader/client/today.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/origin.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

Host host_of(const Target& target, const Client* client) {
  if (client != nullptr) return {client->library, client->path, target.python};
  const os::LoadedLibrary tool = os::loaded_libraries().front();
  return {tool, os::search_path(tool.file), target.python};
}

// The doctor gets its own back, because it may have another level to survey.
os::Finished run_self_with(const std::vector<std::string>& arguments,
                           std::vector<std::pair<const char*, std::string>> variables,
                           std::chrono::seconds limit) {
  const auto swap_all = [&] {
    for (auto& [name, value] : variables) {
      os::set_variable(name, std::exchange(value, os::environment(name).value_or("")));
    }
  };
  swap_all();
  os::Finished finished = os::run_self(arguments, limit);
  swap_all();
  return finished;
}

LevelChoice choice_of(const Survey& survey, const Survey& everything) {
  LevelChoice choice{survey.level, survey.candidates, survey.best() != nullptr,
                     everything.search.passed_over};
  std::ranges::copy(everything.search.distrusted, std::back_inserter(choice.passed_over));
  for (const Candidate& other : everything.candidates) {
    const auto is_it = [&](auto& each) {
      return each.installation.base == other.installation.base;
    };
    if (std::ranges::none_of(survey.candidates, is_it)) {
      choice.candidates.push_back({other.installation, "it is too old for this level"});
    }
  }
  return choice;
}

class Examination {
 public:
  Examination(const Target& target, const DoctorOptions& options)
      : target_(target), options_(options) {}

  Diagnosis run() {
    if (found_.gpus.architectures.empty()) note(cause::NoGpu{});
    for (const std::string& how : install_.problems) {
      problem(cause::InstallUndone{how}, action::PutShimInFront{});
    }
    for (const int level : target_.levels()) examine(level);
    if (target_.levels().empty()) examine(0);
    for (const Client& client : target_.clients) {
      if (client.linking != Linking::statically) continue;
      found_.clients.push_back({&client, {}, false});
      note(cause::StaticClient{&client});
    }
    const bool should_have =
        target_.kind == Target::Kind::binary || target_.kind == Target::Kind::python;
    if (should_have && target_.clients.empty()) note(cause::NoClient{});
    return std::move(found_);
  }

 private:
  void add(Severity severity, cause::Any cause, action::Any fix) {
    found_.findings.push_back({severity, std::move(cause), std::move(fix)});
  }
  void note(cause::Any cause, action::Any fix = {}) {
    add(Severity::note, std::move(cause), std::move(fix));
  }
  void problem(cause::Any cause, action::Any fix) {
    add(Severity::problem, std::move(cause), std::move(fix));
  }

  // Level 0 is that of the newest cuDNN there is.
  void examine(int level) {
    std::vector<const Client*> clients;
    for (const Client& client : target_.clients) {
      if (client.level == level && client.linking != Linking::statically)
        clients.push_back(&client);
    }
    const Host host = host_of(target_, clients.empty() ? nullptr : clients.front());
    const std::vector<os::Path> only = target_.kind == Target::Kind::cudnn
                                           ? std::vector{target_.path}
                                           : paths_in_variable("CUDNNSHIM_PATH");
    const Survey everything(levels.front(), only, host);
    if (level == 0) {
      for (const auto& each : everything.candidates)
        level = std::max(level, each.installation.major);
    }
    const Survey survey(level != 0 ? level : levels.back(), only, host);
    const Companions companions(host.system_path, host.order);
    LevelChoice choice = choice_of(survey, everything);
    const bool is_whole = check_choice(survey);
    if (is_whole && !options_.only_inspects) choice.tried = try_out(*survey.best(), companions);
    found_.choices.push_back(std::move(choice));

    bool are_all_served = !clients.empty();
    for (const Client* client : clients) are_all_served &= check_client(*client, survey.best());
    if (is_whole && !are_all_served && target_.kind != Target::Kind::cudnn) {
      check_hazards(*survey.best(), host, companions);
    }
  }

  // Returns whether there is a cuDNN that is fit to be tried.
  bool check_choice(const Survey& survey) {
    if (survey.best() == nullptr) {
      std::vector<Problem> seen = survey.search.passed_over;
      std::ranges::copy(survey.search.distrusted, std::back_inserter(seen));
      problem(cause::NoUsableCudnn{seen}, action::GetFittingCudnn{});
      return false;
    }
    const Installation& cudnn = *survey.best();
    for (const Problem& fault : cudnn.faults)
      problem(cause::BadPart{fault}, action::GetAgain{cudnn});
    // A packager asks about the files, and not about the machine that checks them.
    const Severity of_machine =
        target_.kind == Target::Kind::cudnn ? Severity::note : Severity::problem;
    const Fit fit = fit_of(cudnn.gpu_code, found_.gpus);
    if (fit >= Fit::driver_too_old)
      add(of_machine, cause::Misfit{cudnn}, action::GetFittingCudnn{});
    if (fit == Fit::partly) note(cause::NoMachineCode{cudnn}, action::GetFittingCudnn{});
    for (const KnownFault& fault :
         faults_of(cudnn.version.value_or(Version{}), found_.gpus.architectures)) {
      note(cause::ComputesWrongly{cudnn, fault}, action::GetFittingCudnn{});
    }
    if (!cudnn.missing_cublas.empty()) {
      add(of_machine, cause::NoCublas{cudnn}, action::GetCublas{cudnn.gpu_code.cuda_major});
    }
    if (cudnn.major < survey.level) {
      problem(cause::OlderThanLevel{cudnn, survey.level}, action::GetFittingCudnn{});
    }
    return cudnn.faults.empty();
  }

  // What would go wrong for a program that used it without the shim.
  void check_hazards(const Installation& cudnn, const Host& host, const Companions& companions) {
    const os::Origin origin = cudnn.found_in.origin;
    if (!is_on_path(cudnn, host) && !cudnn.is_shipped && origin != os::Origin::shim_path) {
      note(cause::OffSearchPath{cudnn.folder()}, action::PutShimInFront{});
    }
    std::set<os::Path> seen;
    for (const os::Place& place : host.system_path) {
      if (is_shipped(place.origin) || is_same(place.path, cudnn.folder())) continue;
      for (const os::Path& file : entries_of(place.path, os::is_windows ? "cudnn_" : "libcudnn_")) {
        const LibraryName name(file);
        if (name.major != cudnn.major || cudnn.file_of(name.part()) == file) continue;
        if (seen.insert(canonical(place.path)).second) {
          note(cause::StrayPart{file}, action::PutShimInFront{});
        }
      }
    }
    if (os::is_windows && cudnn.major == 8) check_zlib(cudnn.file_of("cnn_infer"), companions);
  }

  static bool is_on_path(const Installation& cudnn, const Host& host) {
    return std::ranges::any_of(host.system_path,
                               [&](auto& place) { return is_same(place.path, cudnn.folder()); });
  }

  void check_zlib(const os::Path& part, const Companions& companions) {
    const std::string zlib = "zlibwapi.dll";
    const auto found = companions.locate(zlib, part);
    if (std::ranges::count(LibraryFile(part)->needed, zlib, lower_case) != 0 && found &&
        is_same(found->parent_path(), os::own_folder())) {
      note(cause::NoZlib{part}, action::PutShimInFront{});
    }
  }

  // Returns whether the shim is in front of it.
  bool check_client(const Client& client, const Installation* chosen) {
    ImportsSorted imports = sort_imports(client, chosen != nullptr ? chosen->major : levels.back());
    for (const std::string& name : imports.unknown) note(cause::UnknownFunction{&client, name});
    const std::optional<os::Path> given = todays_front(client);
    const bool is_in_front = client.linking == Linking::to_shim ||
                             (given && is_shim_file(*given)) ||
                             std::ranges::count(install_.served_names, client.cudnn_name) != 0;
    found_.clients.push_back({&client, std::move(imports), is_in_front});
    if (is_in_front || chosen == nullptr) return is_in_front;

    // A framework loads its wheel by itself.
    const bool is_reached =
        chosen->major == client.level &&
        (chosen->is_todays || (target_.kind == Target::Kind::python && chosen->is_shipped) ||
         (given &&
          is_same(canonical(*given).parent_path(), canonical(chosen->base).parent_path())));
    if (is_reached) {
      note(cause::WorksWithoutShim{&client}, action::PutShimInFront{});
    } else if (given) {
      problem(cause::GetsOtherCudnn{&client, *given}, action::PutShimInFront{});
    } else {
      problem(cause::GetsNoCudnn{&client}, action::PutShimInFront{});
    }
    return false;
  }

  // In a child process.
  Tried try_out(const Installation& cudnn, const Companions& companions) {
    const bool on_gpu = !options_.skips_gpu_test && !found_.gpus.architectures.empty() &&
                        !cudnn.is_jit_edition && cudnn.missing_cublas.empty() &&
                        cudnn.major >= oldest_to_convolve &&
                        fit_of(cudnn.gpu_code, found_.gpus) < Fit::driver_too_old;
    std::vector<std::string> arguments{"confirm", "--level", std::to_string(cudnn.major)};
    if (on_gpu) arguments.emplace_back("--gpu");
    if (cudnn.is_jit_edition) arguments.emplace_back("--jit");
    std::vector<std::string> places{
        to_text(is_one_file(cudnn.major) ? cudnn.base : cudnn.folder())};
    for (const auto& [part, file] : cudnn.parts_elsewhere)
      places.push_back(to_text(file.parent_path()));
    // The child is no Python, and would not find the cuBLAS of its wheels.
    const auto cublas =
        companions.locate(library_name("cublasLt", cudnn.gpu_code.cuda_major), cudnn.base);
    const std::chrono::seconds limit(options_.seconds);
    const os::Finished child =
        run_self_with(arguments,
                      {{"CUDNNSHIM_PATH", joined(places, os::is_windows ? ";" : ":")},
                       {"CUDNN_PATH", cublas ? to_text(cublas->parent_path()) : ""},
                       {"CUDNNSHIM_LOG", "warn"},
                       {"CUDNNSHIM_LOG_FILE", ""},
                       {"CUDNNSHIM_TRACE", "off"}},
                      limit);
    if (!child.timed_out && child.ending.empty()) return on_gpu ? Tried::convolves : Tried::loads;
    problem(cause::FailedTrial{cudnn, child, limit}, action::GetAgain{cudnn});
    return Tried::no;
  }

  static constexpr int oldest_to_convolve = 6;  // The trial's calls have its signatures.

  const Target& target_;
  const DoctorOptions& options_;
  InstallStatus install_ = install_status(target_);
  Diagnosis found_{target_, query_gpus()};
};

}  // namespace

bool Diagnosis::is_healthy() const {
  return std::ranges::count(findings, Severity::problem, &Finding::severity) == 0;
}

Diagnosis diagnose(const Target& target, const DoctorOptions& options) {
  return Examination(target, options).run();
}

}  // namespace cudnnshim::cli
