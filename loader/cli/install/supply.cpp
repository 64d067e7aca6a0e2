#include "loader/cli/install/supply.h"

#include "loader/cli/install/files.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/origin.h"
#include "loader/places/system_path.h"

namespace cudnnshim::cli {
namespace {

using loader::LibraryName;

// What it links of NVIDIA's, and what NVRTC opens when it first compiles.
std::vector<std::string> needed_with(const os::Path& file) {
  std::vector<std::string> names = loader::LibraryFile(file)->needed;
  std::erase_if(names, [](const std::string& name) { return !loader::is_nvidias(name); });
  if (LibraryName(file).stem != "nvrtc") return names;
  const char* start = os::is_windows ? "nvrtc-builtins" : "libnvrtc-builtins.so.";
  for (const os::Path& builtins : entries_of(file.parent_path(), start)) {
    if (const auto library = loader::LibraryFile::try_open(builtins))
      add_once(names, os::is_windows ? to_text(builtins.filename()) : (*library)->name);
  }
  return names;
}

std::vector<std::string> opened_by(const loader::Installation& cudnn) {
  std::vector<std::string> names;
  for (const char* stem : {"cublasLt", "cublas", "nvrtc"}) {
    names.push_back(
        loader::cuda_library(loader::library_name(stem, 0))->name_in(cudnn.gpu_code.cuda_major));
  }
  std::erase(names, "");
  return names;
}

// The folders and files whose loading by Python means that the client is about to be needed.
std::set<os::Path> heralds_of(const ClientNeeds& needs, const os::Path& packages,
                              const os::Path& library) {
  std::set<os::Path> heralds;
  if (const loader::Framework* framework = needs.framework)
    heralds.insert(framework->folders.begin(), framework->folders.end());
  for (const os::Path& file : {needs.client->library.file, needs.start.entry}) {
    const os::Path folder = loader::package_folder_of(file);
    if (is_same(file, needs.start.program)) {
      heralds.insert(packages / library.filename());  // The script asks ctypes for that name.
    } else if (folder.empty()) {
      heralds.insert({file.parent_path(), file});
    } else {
      os::Path package = folder / *file.lexically_relative(folder).begin();
      heralds.insert(package);
      if (package.extension() == ".libs") heralds.insert(package.replace_extension());
    }
  }
  return heralds;
}

}  // namespace

std::string out_of_reach(const os::Path& client, const std::string& name, const os::Path& root) {
  return to_text(client) + " does not look for " + name + " in " + to_text(root) +
         ": start it with `cudnnshim run` instead";
}

std::optional<os::Path> Supplier::locate(const std::string& name, const os::Path& beside) const {
  const loader::Installation* cudnn = outlook.survey.best();
  if (const std::string part = LibraryName(to_path(name)).part(); !part.empty()) {
    return cudnn != nullptr && is_there(cudnn->file_of(part)) ? std::optional(cudnn->file_of(part))
                                                              : std::nullopt;
  }
  auto file = beside.empty() ? std::nullopt : loader::Companions::locate_beside(name, beside);
  return file ? file : locate_for(needs, name, outlook, target);
}

void Supplier::preload(const os::Path& file, bool is_spare) {
  const os::Path real = weakly_canonical(file.parent_path()) / file.filename();
  for (const os::Path& herald : heralds_of(needs, reach.packages, file)) {
    add_once(files.notes_in(reach.packages).preloads, {herald, real, is_spare});
  }
}

// A link in `folder`, or with no folder a preload. What it needs comes first, since a link does not
// find what lies beside its file.
// NOLINTNEXTLINE(misc-no-recursion): each name is taken once.
void Supplier::add_with_its_needs(const std::string& name, const os::Path& file,
                                  const os::Path& folder) {
  if (!added.insert(loader::name_key(name)).second || !loader::LibraryFile::try_open(file)) return;
  for (const std::string& each : needed_with(file)) {
    const bool is_part = !LibraryName(to_path(each)).part().empty();
    // The client keeps the copy that it gets today.
    const auto own = is_part ? std::nullopt : loader::find_on(today.path, each);
    if (own && !folder.empty() && is_same(own->parent_path(), folder)) continue;
    if (const auto other = own ? own : locate(each, file.parent_path()))
      add_with_its_needs(each, *other, folder);
  }
  if (folder.empty()) return preload(file);
  files.add_link(folder / to_path(name), file);
}

void Supplier::add_alias(const os::Path& home, const std::string& name) {
  files.add_alias(home / to_path(name), reach.level);
  if (home == reach.packages) preload(home / to_path(name));
}

// Today's may be found through a variable or a mount that the next start does not have.
void Supplier::add_spare_parts(const loader::Installation& todays) {
  if (todays.is_shipped) return;
  for (const loader::Candidate& each : outlook.survey.candidates) {
    const loader::Installation& own = each.installation;
    if (!own.is_shipped || own.major != todays.major || !own.faults.empty()) continue;
    preload(own.base, true);
    for (const std::string& name : reach.parts)
      preload(own.file_of(LibraryName(to_path(name)).part()), true);
    return;
  }
}

void Supplier::add_other_names_of_cudnn(const os::Path& home) {
  if (reach.asks_bare) add_alias(home, bare_name);

  const loader::Installation* cudnn = outlook.survey.best();
  if (reach.parts.empty() || cudnn == nullptr) return;
  if (cudnn->major != reach.level) {
    for (const std::string& name : reach.parts) add_alias(home, name);
    return;
  }
  // The real parts find each other by name, so those names must stay theirs.
  const auto gets_it_today = [&](const std::string& name) {
    const os::Path file = cudnn->file_of(LibraryName(to_path(name)).part());
    return std::ranges::any_of(today.libraries,
                               [&](const os::Path& each) { return is_same(each, file); });
  };
  const bool is_preloaded = home == reach.packages;
  if (std::ranges::all_of(reach.parts, gets_it_today)) {
    if (is_preloaded) add_spare_parts(*cudnn);
    return;
  }
  if (os::is_windows && is_preloaded) preload(home / zlib_name);
  // The shim takes the folder of the loaded parts for its cuDNN, which must then be whole.
  std::vector<std::string> names = reach.parts;
  for (const auto parts : {loader::required_parts(cudnn->major),
                           loader::added_parts(cudnn->version.value_or(Version{}))}) {
    for (const std::string_view part : parts) {
      if (!is_preloaded) names.push_back(loader::part_name(part, cudnn->major));
    }
  }
  // Its calls may go straight to the parts, and then no shim finds these for them.
  std::ranges::copy_if(opened_by(*cudnn), std::back_inserter(names),
                       [&](const std::string& name) { return !loader::find_on(today.path, name); });
  for (const std::string& name : names) {
    if (const auto file = locate(name, cudnn->folder()))
      add_with_its_needs(name, *file, is_preloaded ? os::Path() : home);
  }
}

void Supplier::add_companions(bool has_shim) {
  for (const loader::Gap& gap : today.gaps) {
    if (!loader::is_nvidias(gap.name) || LibraryName(to_path(gap.name)).stem.starts_with("cudnn") ||
        (has_shim && reach.parts.empty() && loader::is_file_of_cudnn(gap.needer))) {
      continue;
    }
    const os::Path needer = gap.needer.parent_path();
    const auto file =
        locate(gap.name, loader::is_nvidias(to_text(gap.needer.filename())) ? needer : os::Path());
    if (!file || is_same(*file, gap.file)) continue;
    const os::Path folder = reach.spot_for(gap.name).folder;
    if (reach.packages.empty() ? folder.empty() : !reach.takes(gap.name)) {
      add_once(notes, to_text(needs.client->library.file) + " cannot be given " + gap.name +
                          ": start it with `cudnnshim run`");
      continue;
    }
    add_with_its_needs(gap.name, *file, reach.packages.empty() ? folder : os::Path());
    if (!reach.packages.empty() && gap.name.ends_with(".so"))
      files.add_link(folder / gap.name, *file);
  }
}

std::vector<os::Path> Supplier::folders_to_note() const {
  const loader::Installation* cudnn = outlook.survey.best();
  if (cudnn == nullptr) return {};
  const auto is_always_searched = [&](const os::Path& folder) {
    const auto is_it = [&](const os::Path& each) { return is_same(each, folder); };
    return std::ranges::any_of(loader::wheel_folders(outlook.host.order), is_it) ||
           std::ranges::any_of(outlook.host.order.places, [&](const os::Place& place) {
             return !loader::is_named(place.origin) && place.origin != os::Origin::store &&
                    is_it(place.path);
           });
  };
  std::vector<os::Path> folders;
  const os::Origin origin = cudnn->found_in.origin;
  if (origin != os::Origin::shim_path && origin != os::Origin::remembered)
    folders.push_back(cudnn->folder());
  for (const std::string& name : opened_by(*cudnn)) {
    const auto file = locate(name, cudnn->folder());
    // The shim looks beside its cuDNN, which links to the parts would hide.
    const bool is_beside =
        file && reach.parts.empty() && loader::Companions::locate_beside(name, cudnn->folder());
    if (file && !is_beside) folders.push_back(file->parent_path());
  }
  std::erase_if(folders, is_always_searched);
  for (os::Path& folder : folders) folder = canonical(folder);
  return folders;
}

}  // namespace cudnnshim::cli
