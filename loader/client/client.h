// A program or library that uses cuDNN, and what it needs, as its file tells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/formats/library_file.h"
#include "loader/os/libraries.h"
#include "loader/resolve/resolve.h"

namespace cudnnshim::loader {

enum class Linking {
  linked,      // To the front, or to its parts.
  bundled,     // Linked to a copy of NVIDIA's front under a hashed name.
  to_shim,     // With -lcudnnshim.
  by_name,     // It opens cuDNN when it runs.
  statically,  // No shim can reach it.
  none,        // It uses only other CUDA libraries.
};

struct Client {
  // Adds a library that it opens. cuDNN's name also tells its level.
  void add_opened(const std::string& name);
  [[nodiscard]] int cuda_major() const;
  [[nodiscard]] bool links_parts() const;
  [[nodiscard]] bool links_toolkit() const;

  os::LoadedLibrary library;
  Linking linking = Linking::none;
  int level = 0;  // 0 where no name tells it.
  std::string cudnn_name;
  std::vector<std::string> imports;
  os::Path go_between;  // Through which a watched program has asked, as ctypes.
  bool has_rpath = false;
  std::vector<Names> opens;
  bool composes_name = false;  // So it may ask for a cuDNN that `opens` does not have.
};

// Whatever it needs of CUDA, which may be nothing. `reads_strings` also finds what is not linked,
// which takes as long as reading the file. Throws BadFile.
Client read_needs(const os::Path& file, LibraryFile& library, bool reads_strings);

// The file as it is started, or as some program opens it.
Process process_of(const os::Path& file, const Files& files);

// The file itself and the libraries that it links, as far as they use cuDNN. Throws BadFile.
std::vector<Client> clients_behind(const os::Path& file);

}  // namespace cudnnshim::loader
