#include "loader/cli/install/import_hook.h"

#include <nlohmann/json.hpp>

#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "python_source.h"

namespace cudnnshim::cli {
namespace {

// Python reads this JSON as its own literals. It is ASCII, whatever encoding a .pth file is read
// in.
std::string literal(const nlohmann::json& value) {
  return value.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string package_of(const os::Path& file, const loader::Python& python) {
  if (loader::is_python(file)) return "ctypes";
  os::Path folder = loader::package_folder_of(file);
  for (const auto* some : {&python.package_folders, &python.added_folders}) {
    for (const os::Path& each : *some) {
      if (folder.empty() && is_inside(file, each)) folder = each;
    }
  }
  if (folder.empty()) folder = file.parent_path().parent_path();
  const std::string name = to_text(*file.lexically_relative(folder).begin());
  return name.substr(0, name.find('.'));
}

os::Path hook_file(const os::Path& packages, const std::string& package) {
  return packages / to_path(std::string(package).append(hook_ending));
}

os::Path hook_folder(const os::Path& packages, const std::string& package) {
  return packages / to_path((package + '.').append(loader::private_folder_name));
}

// Python runs only a line that starts with `import`, and site.py's own variable tells the folder.
// The first line is for us.
std::string ImportHook::text(const os::Path& packages, const std::string& package,
                             const os::Path& root) const {
  const os::Path file = is_inside(client, root) ? client.lexically_relative(packages) : client;
  const std::string facts =
      literal({package, to_text(file), client.empty() ? 0 : file_size(client), names});
  std::string code = python_source;
  std::erase(code, '\r');
  return "#" + facts +
         "\nimport sys; sys.meta_path.insert(0, type('cudnnshim', (), {'find_spec': "
         "lambda _, name, *rest, here=sys._getframe(1).f_locals['sitedir'], due=" +
         literal(modules) + ": name in due and due.remove(name) is None and exec(" +
         literal(code + "serve(name, here, *" + facts + ')') +
         ", {'name': name, 'here': here}) or None})())\n";
}

std::vector<std::string> names_in_hook(const os::Path& packages, const std::string& package) {
  const std::string text = text_of(hook_file(packages, package));
  if (text.empty()) return {};
  try {
    const auto facts = nlohmann::json::parse(text.substr(1, text.find('\n')));
    const std::string client = facts.at(1);
    std::error_code error;
    if (!client.empty() && file_size(packages / to_path(client), error) != facts.at(2)) return {};
    return facts.at(3);
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

void follow_import_hook(const os::Path& packages, const std::string& package,
                        loader::Process& process) {
  const std::vector<std::string> names = names_in_hook(packages, package);
  const os::Path folder = hook_folder(packages, package);
  for (const std::string& name : names) {
    if (os::has_rpaths) process.preloads.push_back(folder / to_path(name));
  }
  if (os::has_rpaths || names.empty()) return;
  if (process.dll_folders) process.dll_folders->push_back(folder);
  process.path.insert(std::ranges::find(process.path, os::Origin::library_path, &os::Place::origin),
                      {folder, os::Origin::dll_folder});
}

}  // namespace cudnnshim::cli
