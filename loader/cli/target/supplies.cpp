#include "loader/cli/target/supplies.h"

#include "loader/cli/target/imports.h"
#include "loader/cli/target/own_files.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/store.h"
#include "loader/resolve/origin.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

// The one that the shim was seen to load, or must take because the client links its parts.
os::Path bound_backend(const ClientSupplies& client) {
  if (!client.today.has_shim) return {};
  if (!client.today.linked_base.empty()) return client.today.linked_base.parent_path();
  const auto& seen = client.start.process.seen;
  for (const int major : backends_for(seen ? client.today.level : 0)) {
    const auto base = seen->find(name_key(base_name(major)));
    if (base != seen->end() && is_there(base->second) && !is_shim_file(base->second))
      return base->second.parent_path();
  }
  return {};
}

// Beside the copy of the shim that it gets, or that it got before an upgrade.
Remembered notes_for(const ClientSupplies& client, const Python& python) {
  const Loading& today = client.today;
  const os::Path home = today.has_shim ? today.front().parent_path()
                                       : today.request.asker.parent_path() / private_folder_name;
  return Remembered::for_client(client.needs.level, home, python.package_folders, *today.path);
}

std::optional<Version> version_to_report(const ClientSupplies& client) {
  const auto named = Version::parse(unwrapped(os::environment("CUDNNSHIM_VERSION").value_or("")));
  if (named && named->major == client.needs.level) return named;
  const auto noted = client.noted.versions.find(client.needs.level);
  return noted != client.noted.versions.end() ? std::optional(noted->second) : std::nullopt;
}

bool is_cuda_too_new(int cuda, const Gpus& gpus) {
  return (gpus.cuda_major != 0 && cuda > gpus.cuda_major) ||
         (!gpus.architectures.empty() &&
          std::ranges::max(gpus.architectures) < oldest_gpu_of(cuda));
}

// Nothing is known of what a client gets that puts a name together, or whose cuDNN is gone.
bool can_be_judged(const ClientSupplies& client, const Policy& policy) {
  const Client& it = *client.start.client;
  const Loading& today = client.today;
  if (today.level == 0 || it.linking == Linking::statically || it.linking == Linking::none)
    return false;
  if (policy.purpose != Policy::Purpose::repair) return it.linking != Linking::to_shim;
  if (it.composes_name && (today.front().empty() || it.level == 0)) return false;
  return today.cudnn || today.has_shim || std::ranges::any_of(today.gaps, is_for_cudnn);
}

// Of several pins, the one for its CUDA and then for its major. One for too old a major is another
// client's.
std::optional<Wish> wish_for(const Needs& needs, std::vector<Wish> wishes) {
  std::erase_if(wishes, [&](const Wish& each) {
    return !each.is_for_all && each.releases.newest_major() < needs.level;
  });
  const auto merit = [&](const Wish& each) {
    return std::tuple(each.is_for_all, each.cuda_major == needs.cuda_major,
                      each.releases.newest_major() == needs.level);
  };
  return wishes.empty() ? std::nullopt : std::optional(std::ranges::max(wishes, {}, merit));
}

std::vector<os::Path> folders_to_note(const ClientSupplies& client, const Host& host) {
  const Installation* cudnn = client.chosen();
  if (cudnn == nullptr) return {};
  std::vector<os::Path> folders;
  const os::Origin origin = cudnn->found_in.origin;
  if (origin != os::Origin::shim_path && !client.noted.cudnn.contains(client.needs.level))
    folders.push_back(cudnn->folder());
  for (const std::string& name : companions_of(*cudnn)) {
    // The shim looks beside its cuDNN.
    if (Companions::locate_beside(name, cudnn->folder())) continue;
    if (const auto file = host.companions.locate_elsewhere(name))
      folders.push_back(file->parent_path());
  }
  const std::vector<os::Path> wheels = wheel_folders(host.companions.order->python);
  std::erase_if(folders, [&](const os::Path& folder) {
    const auto is_it = [&](const os::Path& each) { return is_same(each, folder); };
    // A shim that it has today has only to be told of the store.
    if (client.cudnn.kind == Supply::Kind::keep) return !is_inside(folder, store_folder());
    return std::ranges::any_of(wheels, is_it) ||
           std::ranges::any_of(host.places(), [&](auto& place) {
             return !is_named(place.origin) && place.origin != os::Origin::store &&
                    place.origin != os::Origin::library_path && is_it(place.path);
           });
  });
  for (os::Path& folder : folders) folder = canonical(folder);
  return folders;
}

}  // namespace

const Installation* ClientSupplies::chosen() const {
  if (cudnn.kind == Supply::Kind::keep) return today.cudnn ? &*today.cudnn : nullptr;
  return cudnn.gives() && !cudnn.cudnns.empty() ? &cudnn.cudnns[0].installation : nullptr;
}

bool ClientSupplies::gets_shim() const {
  return cudnn.kind == Supply::Kind::shim || today.has_shim ||
         (cudnn.kind == Supply::Kind::fetch && !cudnn.is_shim_too_old);
}

SupplyPlanner::SupplyPlanner(const Target& target, const Gpus& gpus, Policy policy,
                             std::vector<os::Path> named)
    : policy(policy), target_(target), gpus_(gpus), named_(std::move(named)) {}

Host SupplyPlanner::host_for(const ClientSupplies& client, Remembered noted) const {
  const Start& start = client.start;
  os::Places path = *client.today.path;
  // The shim looks in more places than a system that has no RPATH.
  if (!os::has_rpaths) {
    path = start.process.path;
    path.insert(path.begin(),
                {{start.process.program.parent_path(), os::Origin::program_folder},
                 {start.client->library.file.parent_path(), os::Origin::client_folder}});
    std::erase_if(path, [](auto& place) { return place.path.empty(); });
  }
  const bool has_python = start.is_in_python || target_.kind == Target::Kind::none;
  Host host(start.client->library, path, has_python ? target_.python : Python{}, std::move(noted));
  host.cuda_major = start.cuda_major();
  // The shim has only the files to tell it.
  host.accepted =
      start.probe != nullptr ? accepted_by(start.client->library.file) : start.accepted();
  return host;
}

// With what bears on it for this client.
Installation SupplyPlanner::judged(Installation cudnn, const ClientSupplies& client) const {
  const auto names_it = [&](const os::Path& path) {
    return !is_inside(path, store_folder()) &&
           (is_inside(cudnn.folder(), path) || is_same(path.parent_path(), cudnn.folder()));
  };
  const auto noted = client.noted.cudnn.find(client.needs.level);
  cudnn.is_named =
      !named_.empty() || (client.wish && client.wish->has(cudnn)) ||
      is_same(client.today.linked_base, cudnn.base) ||
      (noted != client.noted.cudnn.end() && std::ranges::any_of(noted->second, names_it));
  // Behind the shim, a function of the client's own major is the real cuDNN's to have.
  if (cudnn.major == client.needs.level && client.start.client->linking != Linking::to_shim) {
    const ImportsSorted imports = sort_imports(*client.start.client, cudnn.major);
    std::vector<os::Path> all{cudnn.base};
    for (const std::string_view part : all_parts(cudnn.major, cudnn.version))
      all.push_back(cudnn.file_of(part));
    cudnn.absent_functions = absent_from(imports.unknown, {cudnn.front});
    std::ranges::copy(absent_from(imports.forwarded, all),
                      std::back_inserter(cudnn.absent_functions));
  }
  return cudnn;
}

Supply SupplyPlanner::cudnn_under(const Policy& under, const ClientSupplies& client) const {
  const Loading& today = client.today;
  Situation s{Situation::Kind::cudnn, today.request, client.needs};
  s.has_shim = today.has_shim;
  s.links_parts = client.start.client->links_parts();
  s.newer = client.newer;
  s.wish = client.wish;
  s.coming = coming;
  const bool is_incomplete = today.cudnn && !today.cudnn->faults.empty();
  if (is_incomplete || std::ranges::none_of(today.gaps, is_for_cudnn)) s.today = today.cudnn;
  const bool is_repair = under.purpose == Policy::Purpose::repair;
  if (is_repair && s.today && is_sound(*s.today, gpus_)) {
    if (Supply supply = decide(s, under); supply.kind == Supply::Kind::keep) return supply;
  }
  // A repair may take any that the shim could be told to use, also in the target's own folders.
  constexpr size_t most_folders = 8;
  Remembered more = client.noted;
  if (is_repair) {
    std::error_code error;
    for (const os::Path& noted : more.cudnn[client.needs.level]) {
      more.folders.insert(more.folders.begin(),
                          is_directory(noted, error) ? noted : noted.parent_path());
    }
    more.cudnn.clear();
  }
  for (const os::Path& front : target_.fronts) {
    if (is_repair && more.folders.size() < most_folders)
      more.folders.push_back(front.parent_path());
  }
  const Host host = host_for(client, std::move(more));
  const bool has_folder = s.wish && !s.wish->folder.empty();
  for (Installation& each :
       Survey(client.needs.level, has_folder ? std::vector{s.wish->folder} : named_, host, &gpus_)
           .search.installations) {
    s.installations.push_back(judged(std::move(each), client));
  }
  // It will open a part from there whatever the shim loads.
  const auto is_its_own = [&](const Installation& each) {
    return is_same(each.folder(), today.own_parts) && each.faults.empty();
  };
  if (std::ranges::any_of(s.installations, is_its_own))
    std::erase_if(s.installations, std::not_fn(is_its_own));
  // Trying takes time, and the first is nearly always the one.
  while (true) {
    Supply supply = decide(s, under);
    if (!supply.gives() || supply.cudnns.empty() || !fails_trial ||
        !fails_trial(supply.cudnns[0].installation, host)) {
      return supply;
    }
    std::ranges::find(s.installations, supply.cudnns[0].installation.base, &Installation::base)
        ->has_failed_trial = true;
  }
}

ClientSupplies SupplyPlanner::plan(size_t index) const {
  Start start = start_of(target_, index, files, follows_earlier_repair);
  Resolution resolution = resolve(start.process, files);
  ClientSupplies client{start, loading_of(start, resolution)};
  Loading& today = client.today;
  const Client& it = *start.client;
  client.needs = {today.level != 0 ? today.level : levels.back(), start.cuda_major(),
                  start.accepted(), gpus_};
  client.noted = notes_for(client, start.is_in_python ? target_.python : Python{});
  client.wish = wish_for(client.needs, wishes);
  client.needs.told = version_to_report(client);
  const Host host = host_for(client, client.noted);
  const os::Path bound = bound_backend(client);
  const Survey survey(client.needs.level, bound.empty() ? named_ : std::vector{bound}, host,
                      &gpus_);
  if (on_survey) on_survey(survey, host);
  client.dropped = survey.dropped;
  if (today.has_shim && survey.best() != nullptr) today.cudnn = judged(*survey.best(), client);
  if (today.has_shim && !today.cudnn) client.passed_over = survey.search.all_passed_over();
  if (today.cudnn) {
    Installation& cudnn = *today.cudnn;
    if (today.has_shim && !cudnn.missing_cublas.empty())
      today.gaps.push_back({cudnn.missing_cublas, cudnn.base, false, false, today.path});
    if (!today.absent_functions.empty()) cudnn.absent_functions = today.absent_functions;
    if (const auto request =
            fatal_request && !today.has_shim && !start.has_run() && today.gaps.empty()
                ? fatal_request(today)
                : std::nullopt;
        request && resolution.open(*request) == nullptr)
      today.gaps.push_back(resolution.lookups.back());
    bool can_load = true;
    for (const Lookup& gap : today.gaps) {
      if (!is_file_of_cudnn(gap.asker) || is_for_cudnn(gap) || name_key(gap.name) == driver_name)
        continue;
      cudnn.missing_cublas = gap.name;
      can_load &= !gap.is_linked;
    }
    cudnn.has_failed_trial = fails_trial && can_load &&
                             std::ranges::none_of(today.gaps, is_for_cudnn) &&
                             shortfall_of(cudnn, client.needs, today.has_shim) == Shortfall::none &&
                             fails_trial(cudnn, host);
  }
  const bool is_repair = policy.purpose == Policy::Purpose::repair;
  client.is_cuda_too_new = is_repair && is_cuda_too_new(start.cuda_major(), gpus_);
  client.cudnn = {Supply::Kind::keep, today.request, today.level};
  if (client.is_cuda_too_new || start.is_optional()) return client;
  if (can_be_judged(client, policy)) {
    const bool has_own = !today.has_shim && today.request.is_found();
    const os::Path front = has_own                    ? today.front()
                           : survey.best() != nullptr ? survey.best()->front
                                                      : "";
    client.newer = newer_function_for(it.library.file, today.level, front,
                                      start.is_in_python && has_own && !is_repair);
    client.cudnn = cudnn_under(policy, client);
    if (client.cudnn.kind == Supply::Kind::keep && today.has_shim &&
        fetched_for.contains(it.library.file))
      client.cudnn = cudnn_under({Policy::Purpose::install}, client);
  }
  const Installation* chosen = client.chosen();
  if (client.cudnn.kind == Supply::Kind::shim && chosen != nullptr) {
    const Survey own = bound.empty() ? survey : Survey(client.needs.level, named_, host, &gpus_);
    if ((client.wish && client.wish->is_for_all) || own.best() == nullptr ||
        own.best()->base != chosen->base)
      client.pinned = {chosen->folder()};
  }
  if (client.cudnn.cudnns.size() > 1) client.cudnn.cudnns.resize(1);
  if (client.gets_shim()) client.folders = folders_to_note(client, host);
  plan_others(client, host);
  return client;
}

void SupplyPlanner::plan_others(ClientSupplies& client, const Host& host) const {
  const Supply& cudnn = client.cudnn;
  const Installation* chosen = client.chosen();
  const Client& it = *client.start.client;
  Supplier supplier{policy, shim_root(), host.companions.order->python};
  supplier.host = &host;
  supplier.gpus = &gpus_;
  supplier.cudnn = chosen;
  supplier.in_target = [&](const std::string& name) -> std::optional<os::Path> {
    const auto own = target_.binaries.find(name_key(name));
    if (own != target_.binaries.end()) return own->second.file;
    for (const os::Path& packages : target_.python.package_folders) {
      for (const Preload& each : Remembered::in(packages).preloads) {
        if (each.file.filename() == name && is_there(each.file)) return each.file;
      }
    }
    return std::nullopt;
  };
  Process process = client.start.process;
  if (cudnn.gives() && chosen != nullptr && it.links_parts()) supplier.levels = {cudnn.level};
  // Whatever it gets in place of its cuDNN has needs of its own, or none.
  if (cudnn.kind != Supply::Kind::keep) {
    const os::Path given =
        cudnn.kind == Supply::Kind::file ? cudnn.file : drop_in(shim_root(), cudnn.level);
    process.given[name_key(cudnn.request.name)] = given;
    if (cudnn.kind == Supply::Kind::file) add_requests_of(given, chosen, process);
  }
  // Of cuDNN's own needs, what it lacks without the shim is the shim's to find, but not to fetch.
  const bool is_direct = !client.gets_shim() || it.links_parts();
  for (const Lookup& gap :
       cudnn.kind == Supply::Kind::keep && is_direct ? client.today.gaps : std::vector<Lookup>{}) {
    if (is_file_of_cudnn(gap.asker) && !gap.is_linked && !is_for_cudnn(gap))
      process.requests.push_back({{gap.name}, gap.asker});
  }
  client.others = supplier.supplies_for(process, files);
  std::erase_if(client.others, [&](const Supply& each) {
    const bool is_of_cudnn = is_for_cudnn(each.request) || is_file_of_cudnn(each.request.asker);
    return is_of_cudnn && !cudnn.gives() && cudnn.kind != Supply::Kind::keep;
  });
  const int cuda = cudnn.package       ? cudnn.package->cuda_major
                   : chosen != nullptr ? chosen->gpu_code.cuda_major
                                       : 0;
  if (cudnn.kind == Supply::Kind::keep && !client.today.has_shim) return;
  std::vector<std::string> names{cudnn.package       ? cuda_name("cublasLt", cuda)
                                 : chosen != nullptr ? chosen->missing_cublas
                                                     : ""};
  // The program's own cannot compile for this GPU.
  if (cudnn.kind != Supply::Kind::keep &&
      fitting_for(client.needs).cuda_major > client.needs.cuda_major &&
      client.needs.cuda_major == CudaLibrary::first_cuda)
    names.push_back(cuda_name("nvrtc", cuda));
  for (const std::string& name : names) {
    if (cuda_library(name) == nullptr) continue;
    Supply supply = supplier.supply_for(
        {name, chosen != nullptr ? chosen->base : os::Path(front_name(cudnn.level)), false, false,
         client.today.path});
    if (supply.kind == Supply::Kind::file)
      add_once(client.folders, canonical(supply.file.parent_path()));
    if (supply.kind == Supply::Kind::fetch) client.others.push_back(std::move(supply));
  }
}

}  // namespace cudnnshim::cli
