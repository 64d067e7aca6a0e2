// The first step: which file each request of a process gets, by the rules of glibc or of Windows.
// It loads nothing.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "loader/os/libraries.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::loader {

// By name_key().
using FilesByName = std::map<std::string, os::Path>;

// As by dlopen or LoadLibrary.
struct Request {
  Names names;
  os::Path asker;
  bool is_optional = false;
};

// A program as it is started, or as it runs.
struct Process {
  os::Places path;                          // As path_of_any_program() gives it.
  os::Path program{};                       // Empty where it is not known.
  std::vector<os::LoadedLibrary> loaded{};  // In a process that runs, with all that they need.
  std::vector<os::Path> preloads{};
  std::vector<os::Path> entries{};  // Opened by their full paths, in turn.
  std::vector<Request> requests{};  // After those.
  // Where a framework looks by itself, before the system does, and after that has failed.
  std::vector<os::Path> first_folders{}, last_folders{};
  // On Windows, what the entries link is looked for in these, and not on PATH, as in Python.
  std::optional<std::vector<os::Path>> dll_folders{};
  // What a watched run has shown. An empty path means that nothing was found.
  std::shared_ptr<const FilesByName> seen{};
  FilesByName given{};  // By us, whatever the system would do.
};

struct Module {
  os::Path file;
  const FileFacts* facts = nullptr;  // Null if it was loaded before, or has been removed since.
  SharedPlaces path{};               // Where the system looks for what it asks for.
  SharedPlaces for_its_needs{};      // What the libraries that it links inherit of that.
  bool is_the_systems = false;       // One of Windows' own DLLs, whose needs are Windows' to meet.
};

// It points into its view of the files.
class Resolution {
 public:
  Resolution(Process process, const Files& files);
  Resolution(const Resolution&) = delete;
  Resolution(Resolution&&) = default;

  // One request more. Null if none of its names loads.
  const Module* open(const Request& request);

  [[nodiscard]] const Module* loaded_as(const std::string& name) const;
  [[nodiscard]] const Module* module_of(const os::Path& file) const;

  std::deque<Module> modules;
  std::vector<Lookup> lookups;  // In the order of asking.

 private:
  [[nodiscard]] bool is_windows_loader() const { return files_.format == os::Format::pe; }
  void follow_windows_program(os::Places& path);
  [[nodiscard]] std::string key_of(const std::string& name) const;
  [[nodiscard]] SharedPlaces path_for_entry(const os::Path& file) const;
  [[nodiscard]] Lookup at_file(const std::string& name, const os::Path& file,
                               os::Origin rule) const;
  [[nodiscard]] Lookup predict(const std::string& name, const Module& asker,
                               const os::Places& path) const;
  [[nodiscard]] Lookup search(const std::string& name, const Module& asker,
                              const os::Places& path) const;
  const Module* answer(Lookup& lookup, const Module& asker);
  const Module* map(const os::Path& file, const SharedPlaces& loaders);
  void check_versions(const Module& asker, const Module& library, Lookup& lookup) const;
  void link_new_modules();

  Process process_;
  const Files& files_;
  SharedPlaces programs_path_;
  std::map<std::string, const Module*> by_name_;
  size_t linked_ = 0;
};

inline Resolution resolve(Process process, const Files& files) {
  return {std::move(process), files};
}

// As the Microsoft Store's Python is. Such a program looks for DLLs neither on PATH nor in the
// working folder.
bool is_in_packaged_app(const os::Path& file);

// Where the application that PyInstaller has made in that folder, for Windows, has its packages and
// DLLs. Empty for any other folder.
os::Path frozen_folder_in(const os::Path& folder, const Files& files = Disk());

// Windows makes up DLLs of some names, which have no file.
bool is_virtual(const std::string& name);

}  // namespace cudnnshim::loader
