#include "loader/cli/doctor/advice.h"

#include <algorithm>

#include "loader/choose/builds.h"
#include "loader/cli/install/install.h"
#include "loader/cli/install/root.h"
#include "loader/cli/target/scan.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

// Whether the client will get it from that folder of its Python, with no more done.
bool is_reached_in(const os::Path& folder, const ClientSupplies& client, const Supply& supply) {
  const Lookup& request = supply.request;
  const auto is_it = [&](const os::Path& each) {
    return each.lexically_normal() / "" == folder / "";
  };
  const std::optional<Installation>& cudnn = client.today.cudnn;
  // A wheel of cuDNN has the path to the wheels beside it.
  if (is_file_of_cudnn(request.asker))
    return client.gets_shim() ||
           (os::has_rpaths && cudnn &&
            is_same(cudnn->folder() / "../..", (folder / "../..").lexically_normal()));
  const Framework* framework = client.start.framework;
  const bool looks_there =
      (framework != nullptr && framework->preloads_wheels && !package_folder_of(folder).empty()) ||
      std::ranges::any_of(*request.path, is_it, &os::Place::path);
  const bool is_in_the_way = request.ends_at_file() && !is_same(request.file.parent_path(), folder);
  const bool has_that_name =
      supply.package->library != nullptr
          ? !LibraryName(to_path(request.name)).is_bare()
          : request.name == front_name(supply.package->allowed.newest_major()) &&
                (!cudnn || cudnn->parts_elsewhere.empty());
  return looks_there && !is_in_the_way && has_that_name;
}

// pip then takes it for installed, whatever has become of its files.
bool is_recorded(std::string name, const os::Path& packages) {
  std::ranges::replace(name, '-', '_');
  return !entries_of(packages, name.substr(0, name.find_first_of("~<>=")) + '-').empty();
}

std::string conda_spec(const Package& package) {
  std::string name(package.library != nullptr ? package.library->archive : "");
  std::ranges::replace(name, '_', '-');
  if (package.library == nullptr) name = "cudnn" + package.preferred.text();
  if (name.empty()) name = package.library->wheel;
  // conda-forge has the libraries of CUDA 11 in one package.
  if (package.library != nullptr && !package.library->is_apart &&
      package.cuda_major == CudaLibrary::first_cuda)
    name = "cudatoolkit";
  return name + " cuda-version=" + std::to_string(package.cuda_major);
}

bool is_set(const char* variable) {
  return !unwrapped(os::environment(variable).value_or("")).empty();
}

}  // namespace

void add_to(Steps& steps, const Steps& more) {
  for (const action::Any& each : more) {
    if (std::ranges::find(steps, each) != steps.end()) continue;
    const auto is_later = [&](const action::Any& other) { return other.index() > each.index(); };
    steps.insert(std::ranges::find_if(steps, is_later), each);
  }
}

Steps Adviser::for_supplies(const ClientSupplies& client, const Route& route,
                            const std::vector<const Supply*>& some) {
  Steps steps;
  os::Path pinned = client.pinned.empty() ? os::Path() : client.pinned[0];
  bool must_deliver = false;
  bool has_fetched_cudnn = false;
  for (const Supply* supply : some) {
    const bool is_cudnn = supply == &client.cudnn;
    if (Steps again = is_cudnn && !supply->gives() ? mended_in_place(client) : Steps{};
        !again.empty())
      return again;
    if (supply->kind == Supply::Kind::blocked) {
      const Fitting fitting = is_cudnn ? fitting_for(client.needs) : Fitting{};
      return !fitting.can_fetch && !fitting.conda.empty()
                 ? Steps{action::GetCondaPackage{fitting.conda}}
                 : Steps{};
    }
    must_deliver |= supply->gives();
    if (!supply->package) continue;
    os::Path packages =
        unless_refused(packages_for(client.start, *supply->package), *supply->package);
    if (is_cudnn && !packages.empty() && !pythons_cudnn_) pythons_cudnn_ = supply->package;
    if (is_cudnn && pythons_cudnn_ != supply->package) packages.clear();
    const bool is_condas = !packages.empty() && target_.manager.tool == Manager::Tool::conda;
    // In an environment pip brings cuDNN's own needs along.
    if (has_fetched_cudnn && !packages.empty() && is_file_of_cudnn(supply->request.asker)) continue;
    has_fetched_cudnn |= is_cudnn && !packages.empty();
    add_to(steps, get(*supply->package, packages));
    const os::Path folder = is_condas ? os::conda_libraries_in(target_.path)
                                      : (packages.empty() ? supply->package->entry() : packages) /
                                            supply->package->folder();
    const bool is_the_shims =
        client.today.has_shim && (is_cudnn || is_file_of_cudnn(supply->request.asker));
    const bool keeps_todays = is_set("CUDNNSHIM_PATH") || !client.today.linked_base.empty() ||
                              supply->shortfall == Shortfall::lacks_functions ||
                              supply->shortfall == Shortfall::known_fault;
    const bool is_reached = !packages.empty() && is_reached_in(folder, client, *supply);
    if (is_cudnn && keeps_todays && !is_reached) pinned = folder;
    // A shim that it gets through a variable finds the store by itself.
    const bool is_ours = is_same(route.home, client.today.front().parent_path());
    must_deliver |= !is_reached && (!is_the_shims || is_ours || !pinned.empty());
  }
  if (must_deliver) add_to(steps, delivery(client, route, pinned));
  return steps;
}

Steps Adviser::delivery(const ClientSupplies& client, const Route& route, const os::Path& pinned) {
  const Start& start = client.start;
  const bool is_installed =
      route.obstacle.empty() && (!route.placements.empty() || !route.home.empty());
  Steps steps;
  if (is_installed) {
    try {
      if (!can_install_ && !spares_packages_)
        plan_install(target_, Traces(install_root(target_), Traces::Search::record_only), gpus_,
                     {});
      can_install_ = can_install_.value_or(true);
    } catch (const std::runtime_error&) {
      can_install_ = false;
    }
    // `install` goes by the files alone.
    const bool is_seen_by_trial = start.probe != nullptr && start.probe->has_failed();
    steps = {*can_install_ && !is_seen_by_trial ? action::Any(action::InstallShim{pinned})
                                                : action::Fix{}};
  } else if (!route.obstacle.empty() && client.cudnn.is_shim_too_old) {
    return {};
  } else if (!route.obstacle.empty()) {
    const os::Path program =
        target_.kind == Target::Kind::binary ? target_.path : start.process.program;
    const std::vector<std::string> command =
        !target_.command.empty() ? target_.command
        : start.is_in_program    ? std::vector{to_text(program)}
        : target_.script.empty()
            ? std::vector<std::string>{}
            : std::vector{to_text(target_.interpreter), to_text(target_.script)};
    steps = {action::RunWithShim{
        start.is_in_program && target_.command.empty() ? 0 : client.today.level, command}};
  }
  // A variable comes before what `install` notes.
  if (!pinned.empty() && (!is_installed || is_set("CUDNNSHIM_PATH")))
    add_to(steps, {action::UseCudnn{pinned}});
  const auto accepted = start.accepted();
  if (accepted && accepted->is_only_that_minor && (!is_installed || is_set("CUDNNSHIM_VERSION")))
    add_to(steps, {action::ReportVersion{accepted->oldest}});
  return steps;
}

// A package that has lost a file is best installed again.
Steps Adviser::mended_in_place(const ClientSupplies& client) const {
  const std::optional<Installation>& broken = client.today.cudnn;
  const Package any{nullptr, 0};
  const os::Path packages = packages_for(client.start, any);
  const bool is_packaged = broken && !broken->faults.empty() && broken->parts_elsewhere.empty() &&
                           !packages.empty() &&
                           (is_there(broken->folder().parent_path() / "conda-meta") ||
                            is_same(broken->folder(), packages / any.folder()));
  const bool would_do = is_packaged && fit_of(broken->gpu_code, gpus_) < Fit::driver_too_old &&
                        is_accepted(*broken, client.today.level, client.start.accepted());
  return would_do ? same_cudnn_again(*broken) : Steps{};
}

// Into `packages`, or with none into the store. cuDNN's wheels for all CUDA majors share one
// folder, and pip trusts its record of what is there.
Steps Adviser::get(const Package& package, const os::Path& packages) const {
  if (packages.empty()) return {action::GetPackage{package}};
  if (target_.manager.tool == Manager::Tool::conda && !is_recorded(package.spec({}), packages))
    return {action::GetCondaPackage{conda_spec(package), target_.path}};
  Steps steps;
  for (const os::Path& record : entries_of(packages, "nvidia_cudnn_cu")) {
    const std::string name = "nvidia-cudnn-" + to_text(record.filename()).substr(13, 4);
    if (package.library == nullptr && name != package.spec({}))
      add_to(steps, {action::RemovePackage{name}});
  }
  add_to(steps, {action::GetPackage{package, false, is_recorded(package.spec({}), packages)}});
  return steps;
}

// Where the target's pip puts NVIDIA's wheels, if it may. The system's own Python refuses.
os::Path Adviser::own_packages() const {
  if (spares_packages_ || target_.interpreter.empty() ||
      !is_environment(target_.python.prefixes.front()))
    return {};
  for (const os::Path& packages : target_.python.package_folders) {
    if (is_inside(packages, target_.python.prefixes.front()) && is_there(packages))
      return canonical(packages);
  }
  return {};
}

// A project's tool takes no second opinion on a package that is in its lock file.
os::Path Adviser::unless_refused(const os::Path& packages, const Package& package) const {
  const bool is_there_already = package.library == nullptr
                                    ? !entries_of(packages, "nvidia_cudnn_cu").empty()
                                    : is_recorded(package.spec({}), packages);
  return !package.has_wheel() || (target_.manager.tool != Manager::Tool::none && is_there_already)
             ? os::Path()
             : packages;
}

// Another framework there may need the very cuDNN that pip would replace.
os::Path Adviser::packages_for(const Start& start, const Package& package) const {
  const os::Path packages = start.is_in_python ? own_packages() : os::Path();
  const bool has_other = std::ranges::any_of(target_.frameworks, [&](const Framework& each) {
    return &each != start.framework && !each.cudnn.empty();
  });
  return package.library == nullptr && has_other && is_there(packages / package.folder())
             ? os::Path()
             : packages;
}

Steps Adviser::out_of_the_way(const os::Path& file) {
  for (const os::Path& folder : paths_in_variable(os::search_variable)) {
    // The folder may have other libraries that the program needs.
    const bool is_for_stubs = (folder / "").parent_path().filename() == "stubs" ||
                              (folder / "").parent_path().filename() == "compat";
    if (is_for_stubs && is_same(folder, file.parent_path()))
      return {action::TakeOffSearchPath{{folder}}};
  }
  return {action::SetAside{file}};
}

Steps Adviser::other_build(const Framework& framework) const {
  const FrameworkBuild* build = build_for(framework.name, gpus_);
  if (build == nullptr || target_.interpreter.empty()) return {};
  const std::string conda(conda_build_of(framework.name));
  if (!conda.empty() &&
      !entries_of(target_.path / "conda-meta", conda.substr(0, conda.find('=')) + '-').empty()) {
    return {action::GetCondaPackage{conda + " cuda-version=" + std::to_string(build->cuda / 10),
                                    target_.path}};
  }
  // Or else pip takes this build for the one that is asked for, or mixes the files of the two.
  Steps steps{action::GetBuild{std::string(build->pip), std::string(build->index)}};
  if (!framework.package.empty()) add_to(steps, {action::RemovePackage{framework.package}});
  return steps;
}

Steps Adviser::fitting_cudnn() const {
  const Fitting fitting = fitting_release(gpus_);
  if (fitting.can_fetch) return get(Package::of(fitting));
  return fitting.conda.empty() ? Steps{} : Steps{action::GetCondaPackage{fitting.conda}};
}

Steps Adviser::same_cudnn_again(const Installation& cudnn) const {
  const int cuda = cudnn.gpu_code.cuda_major;
  if (!cudnn.version || cuda < CudaLibrary::first_cuda || !is_sound(cudnn, gpus_)) return {};
  if (const os::Path prefix = cudnn.folder().parent_path();
      !spares_packages_ && is_there(prefix / "conda-meta")) {
    return {action::GetCondaPackage{"cudnn=" + cudnn.version->text(), prefix, true}};
  }
  Steps steps = get({nullptr, cuda, Releases::only(*cudnn.version), Releases::only(*cudnn.version)},
                    own_packages());
  if (auto* last = std::get_if<action::GetPackage>(&steps.back())) last->is_again = true;
  return steps;
}

}  // namespace cudnnshim::cli
