#include "loader/cli/target/today.h"

#include <algorithm>

#include "loader/cli/target/imports.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;
using ImaginedModule = ImaginedProcess::Module;

// On Linux cuDNN 9 asks for its own release first, and for any last.
Names names_of_part(std::string_view part, int major, std::optional<Version> release) {
  const std::string name = part_name(part, major);
  if (os::is_windows || major < 9) return {name};
  Names names{name, name.substr(0, name.rfind('.'))};
  if (!release) return names;
  const std::string with_minor = name + '.' + std::to_string(release->minor);
  names.insert(names.begin(), {with_minor + '.' + std::to_string(release->patch), with_minor});
  return names;
}

// Follows cuDNN's own loading from its front, or from the base for a client that links no front.
void follow_cudnn(ImaginedProcess& process, const ImaginedModule& front, int major, Today& today) {
  const ImaginedModule* base = &front;
  std::optional<Version> release = release_at(front.file, major);
  if (!release) release = release_at(front.file.parent_path() / base_name(major), major);
  const auto parts = required_parts(major);
  if (!parts.empty()) base = process.open(names_of_part(parts[0], major, release), front);
  if (base == nullptr || !base->is_read) return;
  today.has_shim = is_shim_file(base->file);
  if (today.has_shim) return;

  Installation cudnn{front.file, base->file, major, {}};
  const std::optional<Version> of_base = release_at(base->file, major);
  std::vector<std::string_view> all(parts.begin(), parts.end());
  if (major >= 9) all.emplace_back("engines_tensor_ir");
  for (const std::string_view part : all) {
    const bool is_engine = part.starts_with("engines") || part == "heuristic";
    // What is not there at all is for inspect() to judge, which knows the editions.
    const ImaginedModule* module =
        process.open(names_of_part(part, major, is_engine ? of_base : release),
                     is_engine ? *base : front, !is_there(cudnn.file_of(part)));
    if (module != nullptr && !is_same(module->file, cudnn.file_of(part))) {
      cudnn.parts_elsewhere.emplace(part, module->file);
    }
    for (const std::string& name : module != nullptr ? module->needed : Names{}) {
      today.depends_on_call_order |=
          !os::is_windows && is_file_of_cudnn(to_path(name)) && !find_on(module->path, name);
    }
  }
  inspect(cudnn, {}, [&](const std::string& name, const os::Path& /*folder*/) {
    if (cuda_library(name) != nullptr) process.open({name}, *base);
    return true;  // What is not is a gap.
  });
  const std::string nvrtc =
      cuda_library(library_name("nvrtc", 0))->name_in(cudnn.gpu_code.cuda_major);
  if (major >= 9 && !nvrtc.empty()) {
    today.lacks_nvrtc = process.open({nvrtc}, *base, !cudnn.is_jit_edition) == nullptr;
  }
  today.cudnn = std::move(cudnn);
}

}  // namespace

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

Today today_of(const ClientNeeds& needs) {
  const Client& client = *needs.client;
  ImaginedProcess process(needs.start);
  const ImaginedModule unread{client.library.file, {}, {}, client.path, client.path, false};
  const ImaginedModule* module = process.module_of(client.library.file);
  if (module == nullptr) module = process.load(client.library.file);
  if (module == nullptr) module = &unread;

  Today today;
  today.path = module->path;
  today.level = client.level;
  std::vector<os::Path> linked;
  for (const ImaginedModule& each : process.modules) linked.push_back(each.file);
  const ImaginedModule* front =
      client.linking != Linking::by_name ? process.loaded_as(client.cudnn_name) : nullptr;
  for (const Names& names : client.opens) {
    const ImaginedModule* opened = process.open(names, *module);
    if (opened == nullptr || cuda_library(names[0]) != nullptr) continue;
    front = opened;
    const bool has_choice = needs.framework == nullptr || client.level == 0;
    if (has_choice && level_of_link(front->name) != 0) today.level = level_of_link(front->name);
  }
  if (today.level == 0 && client.linking == Linking::by_name && !client.cudnn_name.empty()) {
    today.level = level_by_functions(client);
  }
  if (front == nullptr && client.links_parts()) front = process.loaded_as(base_name(client.level));

  if (const auto* base =
          client.links_parts() ? process.loaded_as(base_name(client.level)) : nullptr) {
    if (!is_shim_file(base->file)) today.linked_base = base->file;
  }
  if (front != nullptr) {
    today.front = front->file;
    today.has_shim = is_shim_file(front->file) ||
                     (client.linking == Linking::bundled && needs.has_shim_preloaded);
    linked.insert(linked.begin(), front->file);
    if (front->is_read) today.absent_functions = absent_from(client.imports, linked);
    const int major = LibraryName(to_path(front->name)).major;
    if (!today.has_shim && front->is_read) {
      follow_cudnn(process, *front, major != 0 ? major : today.level, today);
    }
  }
  // Linking has loaded them in their order, and a run has shown its own.
  if (client.links_parts() || !needs.start.answers.empty()) today.depends_on_call_order = false;
  today.gaps = process.gaps;
  if (const auto* driver = process.open({driver_name}, *module, true)) today.driver = driver->file;
  for (const ImaginedModule& each : process.modules) {
    if (!is_nvidias(to_text(each.file.filename()))) continue;
    (each.is_read ? today.libraries : today.gone).push_back(each.file);
  }
  return today;
}

}  // namespace cudnnshim::cli
