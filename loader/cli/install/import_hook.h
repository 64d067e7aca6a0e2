// For a client that cannot be edited: a .pth file that gives it a private folder when Python first
// imports its package, or when ctypes opens it. Until then it loads nothing.
#pragma once

#include <set>
#include <string>

#include "loader/places/python.h"
#include "loader/resolve/resolve.h"

namespace cudnnshim::cli {

inline constexpr std::string_view hook_ending = ".cudnnshim.pth";

// The name by which the file's package is imported. "ctypes" stands for a script.
std::string package_of(const os::Path& file, const loader::Python& python);

os::Path hook_file(const os::Path& packages, const std::string& package);
os::Path hook_folder(const os::Path& packages, const std::string& package);

struct ImportHook {
  // As it is written to hook_file().
  [[nodiscard]] std::string text(const os::Path& packages, const std::string& package,
                                 const os::Path& root) const;

  std::set<std::string> modules;  // That set it off.
  os::Path client;  // It acts only while that has its present size. Empty for a script.
  std::vector<std::string> names;  // In the order of loading.
};

// The names of one that is there and acts.
std::vector<std::string> names_in_hook(const os::Path& packages, const std::string& package);

void follow_import_hook(const os::Path& packages, const std::string& package,
                        loader::Process& process);

}  // namespace cudnnshim::cli
