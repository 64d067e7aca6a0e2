#include "loader/os/folders.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"

namespace cudnnshim::os {

Path python_prefix_of(const Path& program_folder) { return program_folder.parent_path(); }

// conda keeps a link python3.1 to python3.10, so the newest.
std::string python_minor_in(const Path& prefix) {
  const std::vector<Path> folders = numbered_folders(prefix / "lib", "python");
  const std::string name = folders.empty() ? "" : folders.front().filename();
  return name.substr(name.find('.') + 1);
}

std::vector<Path> python_programs_in(const Path& prefix) {
  return {prefix / "bin/python3", prefix / "bin/python"};
}

std::vector<Path> package_folders_in(const Path& prefix, const std::string& minor) {
  const std::string python = "python3." + minor;
  return {prefix / "local/lib" / python / "dist-packages",
          prefix / "local/lib64" / python / "site-packages",
          prefix / "local/lib" / python / "site-packages",
          prefix / "lib/python3/dist-packages",
          prefix / "lib" / python / "site-packages",
          prefix / "lib64" / python / "site-packages"};
}

Path user_site_in(const Path& base, const std::string& minor) {
  return (base.empty() ? with_home("~/.local") : base) / ("lib/python3." + minor) / "site-packages";
}

Path own_user_base_of(const Path& /*program_folder*/) { return {}; }

Path conda_libraries_in(const Path& prefix) { return prefix / "lib"; }

// These are code points, and a byte that was not UTF-8 is that byte plus 0xDC00.
Path path_from_python(std::wstring_view text) {
  std::string bytes;
  for (const wchar_t c : text) {
    const bool is_byte = (c & ~0xFF) == 0xDC00;
    bytes += is_byte ? std::string(1, static_cast<char>(c))
                     : to_text(std::u32string(1, static_cast<char32_t>(c)));
  }
  return bytes;
}

}  // namespace cudnnshim::os
