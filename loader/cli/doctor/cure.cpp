#include "loader/cli/doctor/cure.h"

#include <algorithm>

#include "loader/choose/advice.h"
#include "loader/choose/known_faults.h"
#include "loader/cli/install/plan.h"
#include "loader/cli/target/imports.h"
#include "loader/cli/target/own_files.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

constexpr const char* cudnn_below_nvidia = os::is_windows ? "cudnn\\bin" : "cudnn/lib";

// For what belongs to no environment. pip keeps one package of NVIDIA's in a folder.
os::Path folder_for(const std::string& name) {
  return with_home("~") / ".cudnnshim" / to_path(name.substr(0, name.find('~')));
}

// A list in a variable has no way to hold its separator.
os::Path listable(const os::Path& folder, Plan& plan) {
  const std::string text = to_text(folder);
  if (os::is_windows || text.find_first_of(":;") == std::string::npos) return folder;
  os::Path link = folder_for("link-" + std::to_string(std::hash<std::string>{}(text) % 100'000));
  add_to(plan, {action::Link{folder, link}});
  return link;
}

Plan make_reachable(const Patient& patient, const os::Path& folder, bool is_linked) {
  const Start& start = patient.needs.start;
  if (is_linked && start.dll_folders)
    return {action::CopyLibraries{folder, start.entry.parent_path()}};
  Plan plan;
  add_to(plan, {action::PutOnSearchPath{listable(folder, plan)}});
  return plan;
}

// Whether the client will find a library in that folder that it finds nowhere today.
bool looks_in(const Patient& patient, const os::Path& folder) {
  const auto is_it = [&](const os::Path& each) {
    return each.lexically_normal() / "" == folder / "";
  };
  const Framework* framework = patient.needs.framework;
  return (framework != nullptr && framework->preloads_wheels && patient.needs.is_in_python) ||
         std::ranges::any_of(patient.today.path, is_it, &os::Place::path);
}

// pip then takes it for installed, whatever has become of its files.
bool is_recorded(std::string spec, const os::Path& packages) {
  std::ranges::replace(spec, '-', '_');
  return !entries_of(packages, spec.substr(0, spec.find('~')) + '-').empty();
}

const Names* names_for_cudnn(const Client& client) {
  const auto names = std::ranges::find_if(
      client.opens, [](const Names& each) { return cuda_library(each[0]) == nullptr; });
  return names != client.opens.end() ? &*names : nullptr;
}

// The shim has neither the parts' names nor functions that are newer than itself.
bool can_have_shim(const Client& client) {
  return !client.links_parts() && sort_imports(client, levels.back()).unknown.empty();
}

}  // namespace

void add_to(Plan& plan, const Plan& more) {
  for (const action::Any& each : more) {
    if (std::ranges::find(plan, each) != plan.end()) continue;
    const auto is_later = [&](const action::Any& other) { return other.index() > each.index(); };
    plan.insert(std::ranges::find_if(plan, is_later), each);
  }
}

bool Cures::can_install() {
  if (can_install_) return *can_install_;
  can_install_ = target_.kind == Target::Kind::python || target_.kind == Target::Kind::application;
  try {
    if (*can_install_) plan_install(target_, Traces(target_.path, Traces::Search::record_only));
  } catch (const std::runtime_error&) {
    can_install_ = false;
  }
  return *can_install_;
}

Plan Cures::shim_in_front(const Patient* patient) {
  if (patient == nullptr) {
    const bool has_folder =
        target_.kind == Target::Kind::python || target_.kind == Target::Kind::application;
    return has_folder ? Plan{action::InstallShim{target_.path}} : Plan{action::RunWithShim{}};
  }
  const ClientNeeds& needs = patient->needs;
  const os::Path& file = needs.client->library.file;
  // A copy in the target comes after LD_LIBRARY_PATH, unless Python loads it first.
  const os::Path& front = patient->today.front;
  const bool is_shadowed = !os::is_windows && !needs.is_in_python && !front.empty() &&
                           !is_inside(front.lexically_normal(), target_.path) &&
                           !needs.client->has_rpath;
  const bool is_beside_python = target_.kind == Target::Kind::python && !needs.is_in_python;
  if (!is_shadowed && !is_beside_python && can_install())
    return {action::InstallShim{target_.path}};
  // As for a package in the user's own site-packages.
  if (needs.client->linking == Linking::bundled && !package_folder_of(file).empty()) {
    return {action::InstallShim{package_folder_of(file)}};
  }
  // Windows looks beside a client before it looks where `run` puts the shim.
  if (os::is_windows && needs.is_in_python && !target_.python.prefixes.empty()) {
    return {action::InstallShim{target_.python.prefixes.front()}};
  }
  if (os::is_windows && !needs.start.program.empty()) {
    return {action::InstallShim{needs.start.program.parent_path()}};
  }
  const int level = patient->today.level;
  if (!target_.command.empty()) return {action::RunWithShim{level, target_.command}};
  if (needs.is_in_program) {
    const bool is_as_typed = target_.kind == Target::Kind::binary;
    return {action::RunWithShim{0, {to_text(is_as_typed ? target_.path : needs.start.program)}}};
  }
  if (target_.script.empty()) return {action::RunWithShim{level, {}}};
  return {action::RunWithShim{level, {to_text(target_.interpreter), to_text(target_.script)}}};
}

// `is_chosen` says that the shim would take that folder's cuDNN by itself.
Plan Cures::serve(const Patient& patient, const os::Path& folder, int major, bool is_chosen) {
  const Client& client = *patient.needs.client;
  const int level = patient.survey.level;
  const Names* names = names_for_cudnn(client);
  const auto has_name = [&](const std::string& name) {
    return names == nullptr || std::ranges::count(*names, name_key(name), name_key) != 0;
  };
  const bool is_bare = !has_name(front_name(level)) && has_name("libcudnn.so");
  // Nothing that we can put on a path answers to a full path.
  if (!has_name(front_name(level)) && !is_bare) return {};
  if (!can_have_shim(client)) {
    const bool is_shadowed = client.has_rpath && !patient.today.front.empty();
    return major == level && !is_shadowed ? make_reachable(patient, folder, true) : Plan{};
  }
  Plan plan;
  if (!patient.today.has_shim) {
    plan = is_bare ? make_reachable(patient, drop_in(shim_root(), level).parent_path(), false)
                   : shim_in_front(&patient);
  }
  if (!is_chosen) add_to(plan, {action::UseCudnn{listable(folder, plan)}});
  if (const auto accepted = patient.needs.accepted(); accepted && accepted->is_only_that_minor) {
    add_to(plan, {action::ReportVersion{accepted->oldest}});
  }
  return plan;
}

Plan Cures::for_cudnn(const Patient& patient, const std::vector<const Installation*>& usable) {
  for (const Installation* cudnn : usable) {
    Plan plan = serve(patient, cudnn->folder(), cudnn->major, cudnn == patient.survey.best());
    if (plan.empty()) continue;
    const bool is_direct = !can_have_shim(*patient.needs.client);
    const std::string cublas =
        find_missing_cublas(*cudnn, [&](const std::string& name, auto& folder) {
          return is_direct
                     ? find_on(patient.today.path, name) || Companions::locate_beside(name, folder)
                     : cudnn->missing_cublas.empty();
        });
    if (!cublas.empty()) add_to(plan, for_library(patient, {cublas, cudnn->base}));
    return plan;
  }
  const std::optional<Installation>& broken = patient.today.cudnn;
  const bool is_packaged = broken && !broken->faults.empty() && broken->parts_elsewhere.empty() &&
                           (is_there(broken->folder().parent_path() / "conda-meta") ||
                            is_same(broken->folder(), wheels_folder(patient) / cudnn_below_nvidia));
  const bool would_do = is_packaged && fit_of(broken->gpu_code, gpus_) < Fit::driver_too_old &&
                        is_accepted(*broken, patient.today.level, patient.needs.accepted());
  Plan again = would_do ? same_cudnn_again(*broken) : Plan{};
  return !again.empty() ? again : fetch_cudnn(patient);
}

Plan Cures::fetch_cudnn(const Patient& patient) {
  const Today& today = patient.today;
  const int level = patient.survey.level;
  Version oldest =
      level == levels.back() ? patient.needs.accepted().value_or(Accepted{}).oldest : Version{};
  const bool is_too_old = !today.absent_functions.empty() && today.cudnn && today.cudnn->version &&
                          today.cudnn->major == levels.back();
  if (is_too_old) oldest = std::max(oldest, {levels.back(), today.cudnn->version->minor + 1});
  const Fitting fitting = fitting_release(gpus_, patient.needs.cuda_major(), oldest);
  if (fitting.major < level) return {};
  if (fitting.pip.empty()) return {action::GetCondaPackage{fitting.conda}};

  const os::Path wheels = wheels_folder(patient);
  const os::Path into = folder_for("nvidia-cudnn-cu" + std::to_string(fitting.cuda_major));
  const os::Path folder = (wheels.empty() ? into / "nvidia" : wheels) / cudnn_below_nvidia;
  const bool is_replaced = today.front.empty() || is_same(today.front.parent_path(), folder);
  const Client& client = *patient.needs.client;
  const bool is_reached =
      !wheels.empty() && fitting.major == level && is_replaced && looks_in(patient, folder) &&
      client.linking != Linking::bundled &&
      (!today.cudnn || today.cudnn->parts_elsewhere.empty()) &&
      (names_for_cudnn(client) == nullptr || names_for_cudnn(client)->front() == front_name(level));
  const bool is_chosen =
      !wheels.empty() && paths_in_variable("CUDNNSHIM_PATH").empty() && !is_too_old;
  Plan plan = is_reached ? Plan{} : serve(patient, folder, fitting.major, is_chosen);
  if (plan.empty() && !is_reached && !today.has_shim) return {};
  add_to(plan, wheels.empty() ? Plan{action::GetPackage{fitting.pip, false, into}}
                              : get_cudnn_wheel(fitting.pip, fitting.cuda_major));
  return plan;
}

// The wheels for all CUDA majors share one folder, and pip trusts its record of what is there.
Plan Cures::get_cudnn_wheel(const std::string& spec, int cuda_major) const {
  Plan plan;
  bool is_there_already = false;
  const std::string wanted = "nvidia-cudnn-cu" + std::to_string(cuda_major);
  for (const os::Path& packages : target_.python.package_folders) {
    for (const os::Path& record : entries_of(packages, "nvidia_cudnn_cu")) {
      const std::string name = "nvidia-cudnn-" + to_text(record.filename()).substr(13, 4);
      is_there_already |= name == wanted;
      if (name != wanted) add_to(plan, {action::RemovePackage{name}});
    }
  }
  add_to(plan, {action::GetPackage{spec, is_there_already}});
  return plan;
}

// Where pip puts NVIDIA's wheels for the client's Python, or nothing.
os::Path Cures::wheels_folder(const Patient& patient) const {
  if (!patient.needs.is_in_python || target_.interpreter.empty()) return {};
  for (const os::Path& packages : target_.python.package_folders) {
    const bool is_own = is_inside(packages, target_.python.prefixes.front());
    if (is_own && is_there(packages)) return canonical(packages) / "nvidia";
  }
  return {};
}

std::optional<os::Path> Cures::locate(const Patient& patient, const std::string& name) const {
  const CudaLibrary* library = cuda_library(name);
  const bool is_bare = library != nullptr && LibraryName(to_path(name)).major == 0;
  const std::string wanted = is_bare ? library->name_in(patient.needs.cuda_major()) : name;
  if (auto file = patient.companions.locate_elsewhere(wanted)) return file;
  const auto own = target_.binaries.find(name_key(wanted));
  return own != target_.binaries.end() ? std::optional(own->second.file) : std::nullopt;
}

Plan Cures::for_library(const Patient& patient, const Gap& gap) {
  const CudaLibrary* library = cuda_library(gap.name);
  const bool is_cudnns = is_file_of_cudnn(gap.needer);
  // The shim brings its own zlib.
  if (os::is_windows && is_cudnns && library == nullptr) return shim_in_front(&patient);

  // The search ends at a damaged file.
  const bool is_in_the_way = !gap.file.empty() && gap.reason.find("32-bit") == std::string::npos;
  Plan plan = is_in_the_way ? Plan{action::SetAside{gap.file}} : Plan{};
  std::optional<os::Path> file = locate(patient, gap.name);
  if (file && is_same(*file, gap.file)) file.reset();
  const bool is_bare = LibraryName(to_path(gap.name)).major == 0;
  if (!file) {
    int cuda = cuda_major_in(gap.name) != 0 ? cuda_major_in(gap.name) : patient.needs.cuda_major();
    const auto has_it = [&](int major) {
      return name_key(library->name_in(major)) == name_key(gap.name);
    };
    if (library == nullptr) return {};
    for (const int major : {12, 11, 13}) {
      if (!is_bare && !has_it(cuda)) cuda = major;
    }
    if (is_bare ? library->name_in(cuda).empty() : !has_it(cuda)) return {};
    const os::Path wheels = wheels_folder(patient);
    const os::Path into = wheels.empty() ? folder_for(library->package_in(cuda)) : os::Path();
    const os::Path folder =
        (wheels.empty() ? into / "nvidia" : wheels) / library->wheel_folder_in(cuda);
    Plan get = package_of(*library, cuda, into);
    std::get<action::GetPackage>(get[0]).is_again =
        into.empty() && is_recorded(library->package_in(cuda), wheels.parent_path());
    // A new wheel takes the damaged file's place.
    if (is_same(gap.file.parent_path(), folder)) plan.clear();
    add_to(plan, get);
    file = folder / library->name_in(cuda);
  }
  const os::Path folder = file->parent_path();
  if (is_bare && library != nullptr) add_to(plan, {action::Link{*file, folder / gap.name}});
  // A wheel of cuDNN has the path to the wheels beside it, and the shim looks there.
  const std::optional<Installation>& cudnn = patient.today.cudnn;
  const bool is_beside =
      !os::is_windows && cudnn && is_same(cudnn->folder() / "../..", folder / "../..");
  const bool is_found =
      is_cudnns ? is_beside || (patient.today.has_shim && !wheels_folder(patient).empty())
                : looks_in(patient, folder);
  if (!is_found) add_to(plan, make_reachable(patient, folder, gap.is_linked));
  return plan;
}

Plan Cures::out_of_the_way(const os::Path& file) {
  for (const os::Path& folder : paths_in_variable(os::is_windows ? "PATH" : "LD_LIBRARY_PATH")) {
    // The folder may have other libraries that the program needs.
    const bool is_for_stubs = (folder / "").parent_path().filename() == "stubs" ||
                              (folder / "").parent_path().filename() == "compat";
    if (is_for_stubs && is_same(folder, file.parent_path()))
      return {action::TakeOffSearchPath{folder}};
  }
  return {action::SetAside{file}};
}

Plan Cures::fitting_cudnn() const {
  const Fitting fitting = fitting_release(gpus_);
  if (!fitting.pip.empty()) return get_cudnn_wheel(fitting.pip, fitting.cuda_major);
  return fitting.conda.empty() ? Plan{} : Plan{action::GetCondaPackage{fitting.conda}};
}

Plan Cures::same_cudnn_again(const Installation& cudnn) const {
  const int cuda = cudnn.gpu_code.cuda_major;
  if (!cudnn.version || cuda < CudaLibrary::first_cuda ||
      !faults_of(*cudnn.version, gpus_.architectures).empty()) {
    return {};
  }
  if (const os::Path prefix = cudnn.folder().parent_path(); is_there(prefix / "conda-meta")) {
    return {action::GetCondaPackage{"cudnn=" + cudnn.version->text(), prefix}};
  }
  Plan plan = get_cudnn_wheel(
      "\"nvidia-cudnn-cu" + std::to_string(cuda) + "==" + cudnn.version->text() + ".*\"", cuda);
  std::get<action::GetPackage>(plan.back()).is_again = true;
  return plan;
}

Plan Cures::package_of(const CudaLibrary& library, int cuda_major, const os::Path& into) {
  const std::string spec = library.package_in(cuda_major);
  return {action::GetPackage{spec.find('~') == std::string::npos ? spec : '"' + spec + '"', false,
                             into}};
}

}  // namespace cudnnshim::cli
