// A process that is never started: the system's loader, followed on files.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "loader/client/client.h"

namespace cudnnshim::loader {

// All that decides what a client's names resolve to.
struct Start {
  os::Places path;                      // As path_of_any_program() gives it.
  os::Path program;                     // Empty where it is not known.
  std::vector<os::Path> loaded_first;   // By their full paths, before the client.
  os::Path entry;                       // The file that is loaded, and so brings the client.
  std::vector<os::Path> first_folders;  // From which a framework loads libraries by itself.
  std::vector<os::Path> last_folders;   // In which it looks when the system has failed.
  // On Windows, what an extension of Python links is looked for in these, and not on PATH.
  std::optional<std::vector<os::Path>> dll_folders;
  // What a watched run has shown. An empty path means that nothing was found.
  std::map<std::string, os::Path> answers;
};

// A library that is asked for, and does not load.
struct Gap {
  std::string name;
  os::Path needer;
  bool is_linked = false;
  os::Path file{};       // What has the name but cannot serve, if anything has.
  std::string reason{};  // Why not.
};

class ImaginedProcess {
 public:
  struct Module {
    os::Path file;
    std::string name;  // Its own.
    std::vector<std::string> needed;
    os::Places path;
    os::Places for_its_needs;  // What they inherit of it.
    bool is_read = true;       // A watched run may have removed it since.
  };

  // Loads the program, what comes first, and the entry, each with all that it links.
  explicit ImaginedProcess(const Start& start);

  // As dlopen by a full path. Null for what is no library.
  const Module* load(const os::Path& file);
  // As dlopen or LoadLibrary of each name in turn. If none loads, the last is a gap.
  const Module* open(const Names& names, const Module& asker, bool is_optional = false);

  [[nodiscard]] const Module* loaded_as(const std::string& name) const;
  [[nodiscard]] const Module* module_of(const os::Path& file) const;

  std::deque<Module> modules;
  std::vector<Gap> gaps;

 private:
  const Module* resolve(const Module& asker, Gap& request);
  const Module* map(const os::Path& file, const os::Places& loaders, Gap& request);
  void link_new_modules();

  const Start& start_;
  os::Places programs_path_;
  std::map<std::string, const Module*> by_name_;
  size_t linked_ = 0;
};

// On Windows names differ in case only by accident.
std::string name_key(const std::string& name);

}  // namespace cudnnshim::loader
