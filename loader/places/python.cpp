#include "loader/places/python.h"

#include <algorithm>
#include <map>

#include "loader/formats/library_file.h"
#include "loader/os/folders.h"
#include "loader/os/programs.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

template <class Result>
Result ask(const char* function) {
  const os::Code code = os::python_symbol(function);
  return code != nullptr ? reinterpret_cast<Result (*)()>(code)() : Result{};
}

bool is_set(const char* flag) {
  const os::Code address = os::python_symbol(flag);
  return address != nullptr && *reinterpret_cast<const int*>(address) != 0;
}

std::map<std::string, std::string> venv_settings(const os::Path& file) {
  std::map<std::string, std::string> settings;
  for (const std::string& line : split_list(text_of(file), '\n')) {
    const size_t divider = line.find('=');
    if (divider == std::string::npos) continue;
    settings[lower_case(unwrapped(line.substr(0, divider)))] = unwrapped(line.substr(divider + 1));
  }
  return settings;
}

// "python3.13t" and "pythonw.exe" give "3.13t" and "w".
std::optional<std::string> after_python_in(const os::Path& program) {
  std::string name = lower_case(to_text(program.filename()));
  if (name.ends_with(".exe")) name.resize(name.size() - 4);
  const bool is_it = name.starts_with("python") &&
                     name.find_first_not_of("0123456789.dmtw_", 6) == std::string::npos;
  return is_it ? std::optional(name.substr(6)) : std::nullopt;
}

// The embeddable package for Windows has a file that lists its paths, and leaves out `site`.
bool reads_start_up_files(const os::Path& folder, const std::string& minor) {
  const os::Path file = folder / ("python3" + minor + "._pth");
  return !is_there(file) || std::ranges::count(split_list(text_of(file), '\n'), "import site") != 0;
}

// The lines that are code are not run. setuptools' own keeps its folders in a module beside it.
std::vector<os::Path> folders_added_in(const os::Path& packages) {
  std::vector<os::Path> folders;
  const auto add = [&](const std::string& text) {
    std::error_code error;
    const os::Path folder = packages / to_path(text);
    if (is_directory(folder, error)) folders.push_back(canonical(folder, error));
  };
  for (const os::Path& file : entries_of(packages)) {
    const bool is_finder = to_text(file.filename()).starts_with("__editable__");
    if (file.extension() != ".pth" && !is_finder) continue;
    for (const std::string& line : split_list(text_of(file), '\n')) {
      if (file.extension() == ".pth") {
        if (!line.starts_with('#') && !line.starts_with("import ")) add(line);
      } else if (line.starts_with("MAPPING")) {
        for (const std::string& word : split_list(line, '\'')) {
          if (to_path(word).is_absolute()) add(word);
        }
      }
    }
  }
  return folders;
}

}  // namespace

PythonOptions PythonOptions::in(std::span<const std::string> arguments) {
  PythonOptions options;
  for (auto word = arguments.begin(); word != arguments.end() && word->starts_with('-'); ++word) {
    if (word->starts_with("--")) continue;
    // These take the rest of the word, or the next one.
    const size_t end = word->find_first_of("cmWX");
    const std::string letters = word->substr(0, end);
    options.ignores_variables |= letters.find_first_of("IE") != std::string::npos;
    options.ignores_user_site |= letters.find_first_of("Is") != std::string::npos;
    if (end == std::string::npos) continue;
    if ((*word)[end] > 'Z' || (end + 1 == word->size() && ++word == arguments.end())) break;
  }
  return options;
}

bool is_python(const os::Path& program) {
  if (!after_python_in(program)) return false;
  const auto binary = LibraryFile::try_open(program);
  // A launcher, such as pyenv's or a venv's.
  const os::Path folder = program.parent_path();
  if (!binary || folder.filename() == "shims" || is_there(folder / "../pyvenv.cfg")) return true;
  try {
    return !(*binary)->imports("Py_").empty() || (*binary)->exported("Py_Main");
  } catch (const BadFile&) {
    return false;
  }
}

os::Path package_folder_of(const os::Path& file) {
  os::Path folder = file;
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename() == "site-packages" || folder.filename() == "dist-packages") return folder;
  }
  return {};
}

void add_folders_in_use(std::span<const os::LoadedLibrary> loaded, Python& python) {
  std::vector<os::Path>& folders = python.package_folders;
  for (const os::LoadedLibrary& library : loaded) {
    const os::Path folder = package_folder_of(library.file);
    if (!folder.empty() && std::ranges::find(folders, folder) == folders.end()) {
      folders.push_back(folder);
    }
  }
}

Python python_at(const os::Path& program, PythonOptions options, std::string minor, os::Path base) {
  const auto variable = [&](const char* name) {
    return options.ignores_variables ? "" : os::environment(name).value_or("");
  };
  const os::Path folder = program.parent_path();
  const bool has_own_settings = is_there(folder / "pyvenv.cfg");
  const os::Path prefix = has_own_settings ? folder.parent_path() : os::python_prefix_of(folder);
  const os::Path settings_file = (has_own_settings ? folder : prefix) / "pyvenv.cfg";
  const bool is_venv = is_there(settings_file);
  auto settings = venv_settings(settings_file);
  std::error_code error;
  const os::Path real = weakly_canonical(os::behind_alias(program), error);
  Python python;
  // The home of a venv of the Microsoft Store's Python has only aliases.
  python.home =
      (settings.contains("home") ? os::behind_alias(to_path(settings["home"]) / program.filename())
                                 : real)
          .parent_path();
  if (base.empty() || (is_venv && is_same(base, prefix))) base = os::python_prefix_of(python.home);
  if (const std::string told = after_python_in(real).value_or(""); minor.empty()) {
    minor = told.starts_with("3.") && !is_venv ? told.substr(2)
                                               : os::python_minor_in(is_venv ? prefix : base);
  }

  const int release = leading_number(is_venv ? settings["version"].erase(0, 2) : minor);
  python.links_through_path = release != 0 && release < 8;
  python.reads_start_up_files = reads_start_up_files(folder, minor);

  for (const os::Path& each : split_paths(variable("PYTHONPATH"))) {
    if (each / "" != "./") python.package_folders.push_back(from_start(each));
  }
  const auto add_prefix = [&](const os::Path& each) {
    if (each.is_relative()) return;  // It would lead from the working folder.
    python.prefixes.push_back(each);
    std::ranges::copy(os::package_folders_in(each, minor),
                      std::back_inserter(python.package_folders));
  };
  if (is_venv) add_prefix(prefix);
  if (lower_case(settings.try_emplace("include-system-site-packages", "true").first->second) ==
      "true") {
    const os::Path named = to_path(os::environment("PYTHONUSERBASE").value_or(""));
    const os::Path user =
        os::user_site_in(named.empty() ? os::own_user_base_of(python.home) : named, minor);
    if (!options.ignores_user_site && variable("PYTHONNOUSERSITE").empty() && user.is_absolute())
      python.package_folders.push_back(user);
    add_prefix(base);
  }
  for (const os::Path& packages : python.package_folders) {
    // Python reads no .pth files in the folders of PYTHONPATH.
    if (package_folder_of(packages) != packages || is_open_to_strangers(packages)) continue;
    std::ranges::copy(folders_added_in(packages), std::back_inserter(python.added_folders));
  }
  return python;
}

Python running_python(std::span<const os::LoadedLibrary> loaded) {
  if (ask<int>("Py_IsInitialized") == 0) return {};
  const auto* program = ask<const wchar_t*>("Py_GetProgramFullPath");
  const auto* version = ask<const char*>("Py_GetVersion");
  const auto* prefix = ask<const wchar_t*>("Py_GetPrefix");
  if (program == nullptr || version == nullptr) return {};
  // As in "3.13.1 experimental free-threading build (main, ...".
  const std::string_view told = version;
  const std::string minor = std::to_string(leading_number(told.substr(told.find('.') + 1))) +
                            (told.find("free-threading") != std::string_view::npos ? "t" : "");
  Python python = python_at(os::path_from_python(program),
                            {is_set("Py_IgnoreEnvironmentFlag"), is_set("Py_NoUserSiteDirectory")},
                            minor, prefix != nullptr ? os::path_from_python(prefix) : os::Path());
  add_folders_in_use(loaded, python);
  return python;
}

}  // namespace cudnnshim::loader
