#include "loader/os/folders.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"

namespace cudnnshim::os {

Path python_prefix_of(const Path& program_folder) {
  const bool is_top = lower_case(to_text(program_folder.filename())) != "scripts";
  return is_top ? program_folder : program_folder.parent_path();
}

std::string python_minor_in(const Path& prefix) {
  const bool has_packages = is_there(prefix / "Lib" / "site-packages");
  // A frozen application has the DLL too.
  if (!has_packages && !is_there(prefix / "python.exe")) return {};
  for (const Path& dll : entries_of(prefix, "python3")) {
    const int minor = leading_number(to_text(dll.filename()).substr(7));
    if (minor != 0) return std::to_string(minor);
  }
  return has_packages ? "0" : "";
}

std::vector<Path> python_programs_in(const Path& prefix) {
  return {prefix / "Scripts" / "python.exe", prefix / "python.exe"};
}

std::vector<Path> package_folders_in(const Path& prefix, const std::string& /*minor*/) {
  return {prefix / "Lib" / "site-packages"};
}

Path user_site_in(const Path& base, const std::string& minor) {
  const Path usual = to_path(environment("APPDATA").value_or("")) / "Python";
  return (base.empty() ? usual : base) / ("Python3" + minor) / "site-packages";
}

// The Microsoft Store's. Its folder's name may have a version between the package and its maker.
Path own_user_base_of(const Path& program_folder) {
  const std::string name = to_text(program_folder.filename());
  if (!name.starts_with("PythonSoftwareFoundation.Python.") || name.find('_') == std::string::npos)
    return {};
  return to_path(environment("LOCALAPPDATA").value_or("")) / "Packages" /
         (name.substr(0, name.find('_')) + name.substr(name.rfind('_'))) / "LocalCache" /
         "local-packages";
}

Path conda_libraries_in(const Path& prefix) { return prefix / "Library" / "bin"; }

Path path_from_python(std::wstring_view text) { return text; }

}  // namespace cudnnshim::os
