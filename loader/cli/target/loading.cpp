#include "loader/cli/target/loading.h"

#include <algorithm>

#include "loader/cli/target/imports.h"
#include "loader/client/mentions.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

// On Linux cuDNN 9 asks for its own release first, and for any last.
Names names_of_part(std::string_view part, int major, std::optional<Version> release) {
  const std::string name = part_name(part, major);
  if (!os::has_bare_names || major < 9) return {name};
  Names names{name, name.substr(0, name.rfind('.'))};
  if (!release) return names;
  const std::string with_minor = name + '.' + std::to_string(release->minor);
  names.insert(names.begin(), {with_minor + '.' + std::to_string(release->patch), with_minor});
  return names;
}

// PyTorch 2.2 opens a part by itself, and may get another release's than the front would.
void follow_own_parts(Resolution& process, const Client& client, const Module& base, int major,
                      Loading& today) {
  Names others;
  for (const std::string_view part : required_parts(major)) {
    const auto file = find_on(*today.path, part_name(part, major));
    if (file && !is_same(file->parent_path(), base.file.parent_path()))
      others.push_back(part_name(part, major));
  }
  const auto library = others.empty() ? nullptr : LibraryFile::try_open(client.library.file);
  for (const std::string& name : library ? mentioned_by(*library, others) : Names{}) {
    if (std::ranges::count(client.library.needed, name) != 0) continue;
    if (const Module* part = process.open({{name}, client.library.file, true}))
      today.own_parts = part->file.parent_path();
  }
}

// Follows cuDNN's own loading from its front, or from the base for a client that links no front.
void follow_cudnn(Resolution& process, const Client& client, const Module& front, int major,
                  Loading& today) {
  const Module* base = &front;
  std::optional<Version> release = release_at(front.file, major);
  if (!release) release = release_at(front.file.parent_path() / base_name(major), major);
  const auto parts = required_parts(major);
  if (!parts.empty()) base = process.open({names_of_part(parts[0], major, release), front.file});
  if (base == nullptr || base->facts == nullptr) return;
  today.has_shim = base->facts->is_shim;
  if (today.has_shim) return;
  follow_own_parts(process, client, *base, major, today);
  Installation cudnn{front.file, base->file, major, {}};
  const std::optional<Version> of_base = release_at(base->file, major);
  std::vector<std::string_view> all(parts.begin(), parts.end());
  if (major >= 9) all.emplace_back("engines_tensor_ir");
  const Disk disk;
  for (const std::string_view part : all) {
    const bool is_engine = part.starts_with("engines") || part == "heuristic";
    // What is not there at all is for inspect() to judge, which knows the editions.
    const Module* module =
        process.open({names_of_part(part, major, is_engine ? of_base : release),
                      is_engine ? base->file : front.file, !is_there(cudnn.file_of(part))});
    if (module == nullptr) continue;
    if (!is_same(module->file, cudnn.file_of(part)))
      cudnn.parts_elsewhere.emplace(part, module->file);
    for (const std::string& name :
         module->facts != nullptr ? module->facts->headers.needed : Names{}) {
      today.depends_on_call_order |=
          os::has_rpaths && is_file_of_cudnn(to_path(name)) && !find_on(*module->path, name, disk);
    }
  }
  // What is not available is a gap.
  const auto ask = [&](const std::string& name, const os::Path& /*folder*/) {
    if (cuda_library(name) != nullptr) process.open({{name}, base->file});
    return true;
  };
  inspect(cudnn, {}, ask);
  find_missing_cublas(cudnn, ask);
  const std::string nvrtc = cuda_name("nvrtc", cudnn.gpu_code.cuda_major);
  if (major >= 9 && !nvrtc.empty())
    today.lacks_nvrtc = process.open({{nvrtc}, base->file, !cudnn.is_jit_edition}) == nullptr;
  today.cudnn = std::move(cudnn);
}

// The first to ask decides for all. One that links only parts has yet to ask.
Lookup request_for_front(const Client& client, const Resolution& process, const Loading& today) {
  const auto is_it = [&](const Lookup& each) {
    const os::Path name = to_path(each.name);
    if (client.linking != Linking::by_name || is_in_private_folder(name))
      return name_key(to_text(name.filename())) == name_key(client.cudnn_name);
    return !each.is_linked && LibraryName(name).is_front();
  };
  auto found = std::ranges::find_if(process.lookups, is_it);
  if (found == process.lookups.end())
    return {client.cudnn_name, client.library.file, true, false, today.path};
  Lookup request = *std::ranges::find(process.lookups, found->name, &Lookup::name);
  if (request.is_found() != found->is_found()) request = *found;
  if (is_in_private_folder(to_path(request.name))) request.name = client.cudnn_name;
  return request;
}

}  // namespace

bool is_for_cudnn(const Lookup& request) {
  return LibraryName(to_path(request.name)).stem.starts_with("cudnn");
}

std::vector<std::string> absent_from(std::vector<std::string> functions,
                                     const std::vector<os::Path>& files) {
  for (auto file = files.begin(); file != files.end() && !functions.empty(); ++file) {
    try {
      LibraryFile library(*file);
      std::erase_if(functions, [&](auto& name) { return library->exported(name).has_value(); });
    } catch (const BadFile&) {
      continue;
    }
  }
  return functions;
}

Loading loading_of(const Start& start, Resolution& process) {
  const Client& client = *start.client;
  const Module* module = process.module_of(client.library.file);
  if (module == nullptr) module = process.open({{to_text(client.library.file)}, {}, true});
  Loading today{module != nullptr && module->path
                    ? module->path
                    : std::make_shared<os::Places>(start.process.path),
                client.level};
  if (client.linking != Linking::none && !client.cudnn_name.empty())
    today.request = request_for_front(client, process, today);
  const Module* front = today.request.is_found() ? process.module_of(today.request.file) : nullptr;
  const auto own_name = [](const Module& each) {
    return each.facts != nullptr && !each.facts->headers.name.empty()
               ? each.facts->headers.name
               : to_text(each.file.filename());
  };
  if (front != nullptr && client.linking == Linking::by_name &&
      (start.framework == nullptr || client.level == 0)) {
    // An alias tells its level by what it links.
    const bool is_alias =
        front->facts != nullptr && front->facts->is_shim && level_of_link(own_name(*front)) == 0;
    for (const std::string& name :
         is_alias ? front->facts->headers.needed : Names{own_name(*front)}) {
      if (level_of_link(name) != 0) today.level = level_of_link(name);
    }
  }
  if (today.level == 0 && client.linking == Linking::by_name && !client.cudnn_name.empty()) {
    today.level = level_by_functions(client);
  }
  if (const Module* base =
          client.links_parts() ? process.loaded_as(base_name(client.level)) : nullptr) {
    if (base->facts == nullptr || !base->facts->is_shim) today.linked_base = base->file;
    if (front == nullptr) front = base;
  }
  if (front != nullptr && front->facts != nullptr) {
    std::vector<os::Path> linked{front->file};
    for (const Module& each : process.modules) {
      linked.push_back(each.file);
      if (cuda_library(to_text(each.file.filename())) != nullptr)
        today.before_parts.push_back(each.file);
    }
    today.has_shim =
        front->facts->is_shim || (client.linking == Linking::bundled && start.has_shim_preloaded);
    const int major = LibraryName(to_path(own_name(*front))).major;
    if (!today.has_shim)
      follow_cudnn(process, client, *front, major != 0 ? major : today.level, today);
    today.absent_functions = absent_from(client.imports, linked);
  }
  // Linking has loaded them in their order, and a run has shown its own.
  if (client.links_parts() ||
      (start.probe != nullptr ? start.has_run() : start.process.seen != nullptr))
    today.depends_on_call_order = false;
  const Module* driver = process.open({{driver_name}, client.library.file, true});
  if (driver != nullptr) today.driver = driver->file;
  for (Lookup& each : process.lookups) {
    today.depends_on_variables |=
        is_nvidias(each.name) &&
        (each.rule == os::Origin::library_path || each.rule == os::Origin::working_folder);
    if (each.is_found() || each.is_optional) continue;
    today.gaps.push_back(each);
    if (is_in_private_folder(to_path(each.name)))
      today.gaps.back().name = to_text(to_path(each.name).filename());
  }
  for (const Module& each : process.modules) {
    if (is_nvidias(to_text(each.file.filename()))) {
      (each.facts != nullptr ? today.libraries : today.gone).push_back(each.file);
    }
  }
  return today;
}

}  // namespace cudnnshim::cli
