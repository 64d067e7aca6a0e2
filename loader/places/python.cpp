#include "loader/places/python.h"

#include <algorithm>
#include <map>

#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

template <class Result>
Result ask(const char* function) {
  const os::Code code = os::python_symbol(function);
  return code != nullptr ? reinterpret_cast<Result (*)()>(code)() : Result{};
}

// On Linux these are code points, and a byte that was not UTF-8 is that byte plus 0xDC00.
os::Path from_python(std::wstring_view text) {
  if constexpr (os::is_windows) return text;
  std::string bytes;
  for (const wchar_t c : text) {
    const bool is_byte = (c & ~0xFF) == 0xDC00;
    bytes += is_byte ? std::string(1, static_cast<char>(c))
                     : to_text(std::u32string(1, static_cast<char32_t>(c)));
  }
  return bytes;
}

std::map<std::string, std::string> venv_settings(const os::Path& prefix) {
  std::map<std::string, std::string> settings;
  for (const std::string& line : split_list(text_of(prefix / "pyvenv.cfg"), '\n')) {
    const size_t divider = line.find('=');
    if (divider == std::string::npos) continue;
    settings[lower_case(unwrapped(line.substr(0, divider)))] = unwrapped(line.substr(divider + 1));
  }
  return settings;
}

class Layout {
 public:
  // From "3.13.1 experimental free-threading build (main, ...".
  explicit Layout(std::string_view version)
      : minor_(std::to_string(leading_number(version.substr(version.find('.') + 1))) +
               (version.find("free-threading") != std::string_view::npos ? "t" : "")) {}

  static os::Path prefix_of(const os::Path& program_folder) {
    const bool is_top =
        os::is_windows && lower_case(to_text(program_folder.filename())) != "scripts";
    return is_top ? program_folder : program_folder.parent_path();
  }

  [[nodiscard]] std::vector<os::Path> under(const os::Path& prefix) const {
    if (os::is_windows) return {prefix / "Lib" / "site-packages"};
    const std::string python = "python3." + minor_;
    return {prefix / "local/lib" / python / "dist-packages",
            prefix / "local/lib64" / python / "site-packages",
            prefix / "local/lib" / python / "site-packages",
            prefix / "lib/python3/dist-packages",
            prefix / "lib" / python / "site-packages",
            prefix / "lib64" / python / "site-packages"};
  }

  [[nodiscard]] std::optional<os::Path> user_site() const {
    const auto variable = [](const char* name) {
      return to_path(os::environment(name).value_or(""));
    };
    const os::Path base = variable("PYTHONUSERBASE");
    const os::Path root = !base.empty()    ? base
                          : os::is_windows ? variable("APPDATA") / "Python"
                                           : variable("HOME") / ".local";
    if (!variable("PYTHONNOUSERSITE").empty() || root.is_relative()) return std::nullopt;
    return root / (os::is_windows ? "Python3" + minor_ : "lib/python3." + minor_) / "site-packages";
  }

 private:
  std::string minor_;
};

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

Python python_in(const os::Path& program_folder, std::string_view version,
                 const os::Path& real_prefix) {
  const Layout layout(version);
  Python python;
  for (const os::Path& folder : split_paths(os::environment("PYTHONPATH").value_or(""))) {
    if (folder / "" != "./") python.package_folders.push_back(from_start(folder));
  }
  const auto add_prefix = [&](const os::Path& prefix) {
    if (prefix.is_relative()) return;  // It would lead from the working folder.
    python.prefixes.push_back(prefix);
    std::ranges::copy(layout.under(prefix), std::back_inserter(python.package_folders));
  };
  const os::Path prefix = Layout::prefix_of(program_folder);
  auto venv = venv_settings(prefix);
  if (!venv.empty()) add_prefix(prefix);
  if (venv.empty() || lower_case(venv["include-system-site-packages"]) == "true") {
    if (const auto user = layout.user_site()) python.package_folders.push_back(*user);
    add_prefix(!venv.empty()         ? Layout::prefix_of(to_path(venv["home"]))
               : real_prefix.empty() ? prefix
                                     : real_prefix);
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
  Python python = python_in(from_python(program).parent_path(), version,
                            prefix != nullptr ? from_python(prefix) : os::Path());
  add_folders_in_use(loaded, python);
  return python;
}

}  // namespace cudnnshim::loader
