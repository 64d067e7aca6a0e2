#include "loader/cli/doctor/cure.h"

#include <algorithm>

#include "loader/choose/known_faults.h"
#include "loader/cli/install/plan.h"
#include "loader/cli/target/imports.h"
#include "loader/cli/target/scan.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

// A list in a variable has no way to hold its separator.
os::Path listable(const os::Path& folder, Plan& plan) {
  const std::string text = to_text(folder);
  if (os::is_windows || text.find_first_of(":;") == std::string::npos) return folder;
  os::Path link =
      with_home("~/.cudnnshim/link-" + std::to_string(std::hash<std::string>{}(text) % 100'000));
  add_to(plan, {action::Link{folder, link}});
  return link;
}

// Without the shim's help.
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
  const bool is_preloaded = framework != nullptr && framework->preloads_wheels &&
                            patient.needs.is_in_python && !package_folder_of(folder).empty();
  return is_preloaded || std::ranges::any_of(patient.today.path, is_it, &os::Place::path);
}

// pip then takes it for installed, whatever has become of its files.
bool is_recorded(std::string name, const os::Path& packages) {
  std::ranges::replace(name, '-', '_');
  return !entries_of(packages, name.substr(0, name.find_first_of("~<>=")) + '-').empty();
}

// The shim has no functions that are newer than itself.
bool can_have_shim(const Client& client) {
  return sort_imports(client, levels.back()).unknown.empty();
}

bool is_set(const char* variable) {
  return !unwrapped(os::environment(variable).value_or("")).empty();
}

}  // namespace

void add_to(Plan& plan, const Plan& more) {
  for (const action::Any& each : more) {
    if (std::ranges::find(plan, each) != plan.end()) continue;
    const auto is_later = [&](const action::Any& other) { return other.index() > each.index(); };
    plan.insert(std::ranges::find_if(plan, is_later), each);
  }
}

Fitting fitting_for(const ClientNeeds& needs, int level, const Gpus& gpus, Version oldest) {
  const Accepted accepted = needs.accepted().value_or(Accepted{});
  if (!accepted.is_only_that_minor) oldest = std::max(oldest, accepted.oldest);
  return fitting_release(gpus, needs.cuda_major(), std::max(oldest, Version{level}));
}

Cures::Cures(const Target& target, const Gpus& gpus, bool spares_packages)
    : target_(target),
      gpus_(gpus),
      spares_packages_(spares_packages),
      root_(install_root(target)) {}

Plan Cures::install(os::Path cudnn, bool wants_shim) {
  if (!installs_whole_) installs_whole_ = spares_packages_ || can_install(target_, gpus_);
  return {action::InstallShim{std::move(cudnn), wants_shim, !*installs_whole_}};
}

Plan Cures::run(const Patient& patient) const {
  const ClientNeeds& needs = patient.needs;
  const int level = patient.today.level;
  if (!target_.command.empty()) return {action::RunWithShim{level, target_.command}};
  if (needs.is_in_program) {
    const bool is_as_typed = target_.kind == Target::Kind::binary;
    return {action::RunWithShim{0, {to_text(is_as_typed ? target_.path : needs.start.program)}}};
  }
  if (target_.script.empty()) return {action::RunWithShim{level, {}}};
  return {action::RunWithShim{level, {to_text(target_.interpreter), to_text(target_.script)}}};
}

Plan Cures::shim_in_front(const Patient* patient) {
  if (patient == nullptr) return {action::RunWithShim{}};
  return patient->reach.takes_shim() ? install() : run(*patient);
}

// `is_chosen` says that the shim would take that folder's cuDNN by itself.
Plan Cures::serve(const Patient& patient, const os::Path& folder, int major, bool is_chosen) {
  const Client& client = *patient.needs.client;
  if (!can_have_shim(client)) {
    const bool is_shadowed = client.has_rpath && !patient.today.front.empty();
    return major == patient.outlook.survey.level && !is_shadowed
               ? make_reachable(patient, folder, true)
               : Plan{};
  }
  const bool is_installed = patient.reach.takes_shim() && client.linking != Linking::to_shim;
  // A shim that it gets today cannot keep it from the parts that it links.
  const bool has_all = patient.today.has_shim && patient.reach.parts.empty();
  Plan plan = is_installed ? install(is_chosen ? os::Path() : folder)
              : has_all    ? Plan{}
                           : run(patient);
  // A variable comes before what `install` notes.
  if (!is_chosen && (!is_installed || is_set("CUDNNSHIM_PATH")))
    add_to(plan, {action::UseCudnn{listable(folder, plan)}});
  const auto accepted = patient.needs.accepted();
  if (accepted && accepted->is_only_that_minor && (!is_installed || is_set("CUDNNSHIM_VERSION"))) {
    add_to(plan, {action::ReportVersion{accepted->oldest}});
  }
  return plan;
}

Plan Cures::for_cudnn(const Patient& patient, const std::vector<const Installation*>& usable) {
  const Installation* best = patient.outlook.survey.best();
  for (const Installation* cudnn : usable) {
    Plan plan =
        serve(patient, cudnn->folder(), cudnn->major, best != nullptr && cudnn->base == best->base);
    if (plan.empty()) continue;
    const bool is_direct = !can_have_shim(*patient.needs.client);
    const std::string cublas =
        find_missing_cublas(*cudnn, [&](const std::string& name, auto& folder) {
          return Companions::locate_beside(name, folder) ||
                 (is_direct ? find_on(patient.today.path, name)
                            : patient.outlook.companions.locate_elsewhere(name));
        });
    if (!cublas.empty()) add_to(plan, for_library(patient, {cublas, cudnn->base}));
    return plan;
  }
  const std::optional<Installation>& broken = patient.today.cudnn;
  const Package any{nullptr, 0};
  const os::Path packages = packages_for(patient, any);
  const bool is_packaged = broken && !broken->faults.empty() && broken->parts_elsewhere.empty() &&
                           !packages.empty() &&
                           (is_there(broken->folder().parent_path() / "conda-meta") ||
                            is_same(broken->folder(), packages / any.folder()));
  const bool would_do = is_packaged && fit_of(broken->gpu_code, gpus_) < Fit::driver_too_old &&
                        is_accepted(*broken, patient.today.level, patient.needs.accepted());
  Plan again = would_do ? same_cudnn_again(*broken) : Plan{};
  return !again.empty() ? again : fetch_cudnn(patient);
}

Plan Cures::fetch_cudnn(const Patient& patient) {
  const Today& today = patient.today;
  const int level = patient.outlook.survey.level;
  const bool is_too_old = !today.absent_functions.empty() && today.cudnn && today.cudnn->version &&
                          today.cudnn->major == levels.back();
  const Fitting fitting =
      fitting_for(patient.needs, level, gpus_,
                  is_too_old ? Version{levels.back(), today.cudnn->version->minor + 1} : Version{});
  if (fitting.major == 0) return {};
  if (fitting.pip.empty()) return {action::GetCondaPackage{fitting.conda}};

  const Package package = Package::of(fitting);
  const os::Path packages = packages_for(patient, package);
  const os::Path folder = (packages.empty() ? package.entry() : packages) / package.folder();
  const bool is_replaced = today.front.empty() || is_same(today.front.parent_path(), folder);
  const Reach& reach = patient.reach;
  const bool is_reached = !packages.empty() && fitting.major == level && is_replaced &&
                          looks_in(patient, folder) && reach.asks_by_name && !reach.asks_bare &&
                          (!today.cudnn || today.cudnn->parts_elsewhere.empty());
  const bool is_chosen = !is_set("CUDNNSHIM_PATH") && !is_too_old && today.linked_base.empty();
  Plan plan = is_reached ? Plan{} : serve(patient, folder, fitting.major, is_chosen);
  if (plan.empty() && !is_reached && !today.has_shim) return {};
  add_to(plan, get(package, packages));
  // In an environment pip brings it along.
  if (packages.empty()) have(patient, library_name("cublasLt", fitting.cuda_major), {}, plan);
  return plan;
}

// Into `packages`, or with none into the store. cuDNN's wheels for all CUDA majors share one
// folder, and pip trusts its record of what is there.
Plan Cures::get(const Package& package, const os::Path& packages) const {
  if (packages.empty()) return {action::GetPackage{package}};
  Plan plan;
  for (const os::Path& record : entries_of(packages, "nvidia_cudnn_cu")) {
    const std::string name = "nvidia-cudnn-" + to_text(record.filename()).substr(13, 4);
    if (package.library == nullptr && name != package.spec({}))
      add_to(plan, {action::RemovePackage{name}});
  }
  add_to(plan, {action::GetPackage{package, false, is_recorded(package.spec({}), packages)}});
  return plan;
}

// Where the target's pip puts NVIDIA's wheels, if it may. The system's own Python refuses.
os::Path Cures::own_packages() const {
  if (spares_packages_ || target_.interpreter.empty() ||
      !is_environment(target_.python.prefixes.front()))
    return {};
  for (const os::Path& packages : target_.python.package_folders) {
    if (is_inside(packages, target_.python.prefixes.front()) && is_there(packages))
      return canonical(packages);
  }
  return {};
}

// Another framework there may need the very cuDNN that pip would replace.
os::Path Cures::packages_for(const Patient& patient, const Package& package) const {
  const os::Path packages = patient.needs.is_in_python ? own_packages() : os::Path();
  const bool has_other = std::ranges::any_of(target_.frameworks, [&](const Framework& each) {
    return &each != patient.needs.framework && !each.cudnn.empty();
  });
  return package.library == nullptr && has_other && is_there(packages / package.folder())
             ? os::Path()
             : packages;
}

std::optional<Package> Cures::package_with(const std::string& name, int clients_cuda) const {
  const CudaLibrary* library = cuda_library(name);
  if (library == nullptr) return std::nullopt;
  const bool is_bare = LibraryName(to_path(name)).major == 0;
  const auto has_it = [&](int cuda) {
    return is_bare ? cuda == clients_cuda && !library->name_in(cuda).empty()
                   : name_key(library->name_in(cuda)) == name_key(name);
  };
  // Some keep their names from one CUDA to the next.
  for (const int cuda : {clients_cuda, fitting_release(gpus_).cuda_major, 12, 11, 13}) {
    if (has_it(cuda)) return Package{library, cuda};
  }
  return std::nullopt;
}

// Where a library is, or will be once the plan has fetched it and what it links.
// NOLINTNEXTLINE(misc-no-recursion): it ends at `deepest`.
std::optional<os::Path> Cures::have(const Patient& patient, const std::string& name,
                                    const os::Path& broken, Plan& plan, int depth) {
  constexpr int deepest = 3;
  std::optional<os::Path> file = locate_for(patient.needs, name, patient.outlook, target_);
  if (const auto library =
          file && !is_same(*file, broken) ? LibraryFile::try_open(*file) : nullptr) {
    for (const std::string& each : (*library)->needed) {
      const bool is_missing =
          cuda_library(each) != nullptr && !Companions::locate_beside(each, file->parent_path());
      if (is_missing && depth < deepest) have(patient, each, {}, plan, depth + 1);
    }
    return file;
  }
  const std::optional<Package> package = package_with(name, patient.needs.cuda_major());
  if (!package) return std::nullopt;
  const os::Path packages = packages_for(patient, *package);
  add_to(plan, get(*package, packages));
  return (packages.empty() ? package->entry() : packages) / package->folder() /
         package->library->name_in(package->cuda_major);
}

Plan Cures::for_library(const Patient& patient, const Gap& gap) {
  const bool is_cudnns = is_file_of_cudnn(gap.needer);
  // The shim brings its own zlib.
  if (os::is_windows && is_cudnns && cuda_library(gap.name) == nullptr)
    return shim_in_front(&patient);

  Plan plan;
  const std::optional<os::Path> file = have(patient, gap.name, gap.file, plan);
  if (!file) return {};
  const os::Path folder = file->parent_path();
  // A wheel of cuDNN has the path to the wheels beside it.
  const std::optional<Installation>& cudnn = patient.today.cudnn;
  const bool is_beside = !os::is_windows && cudnn && !package_folder_of(folder).empty() &&
                         is_same(cudnn->folder() / "../..", (folder / "../..").lexically_normal());
  // The search ends at a damaged file, unless a new wheel takes its place.
  const bool is_in_the_way = !gap.file.empty() && gap.reason.find("32-bit") == std::string::npos &&
                             !is_same(gap.file.parent_path(), folder);
  const bool is_found = is_cudnns ? is_beside
                                  : looks_in(patient, folder) &&
                                        name_key(to_text(file->filename())) == name_key(gap.name);
  if (is_found && !is_in_the_way && !plan.empty()) return plan;

  const bool is_for_shim = is_cudnns && (patient.reach.takes_shim() || patient.today.has_shim);
  // Only `install` knows the target's own folders.
  const bool is_searched =
      !is_there(*file) || patient.outlook.companions.locate_elsewhere(to_text(file->filename()));
  if (can_have_shim(*patient.needs.client) &&
      (is_for_shim ? patient.reach.takes_shim() : !is_cudnns && patient.reach.takes(gap.name))) {
    add_to(plan, install({}, is_cudnns));
  } else if (!can_have_shim(*patient.needs.client) || !is_searched) {
    if (is_in_the_way) add_to(plan, {action::SetAside{gap.file}});
    add_to(plan, make_reachable(patient, folder, gap.is_linked));
  } else if (!is_for_shim) {
    add_to(plan, run(patient));
  }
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
  if (!fitting.pip.empty()) return get(Package::of(fitting));
  return fitting.conda.empty() ? Plan{} : Plan{action::GetCondaPackage{fitting.conda}};
}

Plan Cures::same_cudnn_again(const Installation& cudnn) const {
  const int cuda = cudnn.gpu_code.cuda_major;
  if (!cudnn.version || cuda < CudaLibrary::first_cuda ||
      !faults_of(*cudnn.version, gpus_.architectures).empty()) {
    return {};
  }
  if (const os::Path prefix = cudnn.folder().parent_path();
      !spares_packages_ && is_there(prefix / "conda-meta")) {
    return {action::GetCondaPackage{"cudnn=" + cudnn.version->text(), prefix}};
  }
  Plan plan = get({nullptr, cuda, Releases::only(*cudnn.version), Releases::only(*cudnn.version)});
  std::get<action::GetPackage>(plan.back()).is_again = true;
  return plan;
}

}  // namespace cudnnshim::cli
