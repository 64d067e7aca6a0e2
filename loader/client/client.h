// A program or library that uses cuDNN, and what it needs, as its file tells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/formats/library_file.h"
#include "loader/os/libraries.h"
#include "loader/os/search_path.h"

namespace cudnnshim::loader {

enum class Linking {
  linked,      // To the front, or to its parts.
  bundled,     // Linked to a copy of NVIDIA's front under a hashed name.
  to_shim,     // With -lcudnnshim.
  by_name,     // It opens cuDNN when it runs.
  statically,  // No shim can reach it.
  none,        // It uses only other CUDA libraries.
};

// The names that a client tries for one library, in turn.
using Names = std::vector<std::string>;

struct Client {
  // Adds a library that it opens. cuDNN's name also tells its level.
  void add_opened(const std::string& name);
  [[nodiscard]] int cuda_major() const;
  [[nodiscard]] bool links_parts() const;

  os::LoadedLibrary library;
  Linking linking = Linking::none;
  int level = 0;  // 0 where no name tells it.
  std::string cudnn_name;
  std::vector<std::string> imports;
  os::Places path;  // Where the system looks for what it needs.
  bool has_rpath = false;
  std::vector<Names> opens;
  bool composes_name = false;  // So it may ask for a cuDNN that `opens` does not have.
};

// Where the system looks for what any program needs, before the folders in the program's file.
os::Places path_of_any_program(const os::Path& file);

// Whatever it needs of CUDA, which may be nothing. `reads_strings` also finds what is not linked,
// which takes as long as reading the file. Throws BadFile.
Client read_needs(const os::Path& file, LibraryFile& library, bool reads_strings);

// Sets where it looks. `loaders` is as for search_path_of().
void set_path(Client& client, LibraryFile& library, const os::Places& loaders);

// The file itself and the libraries that it links, as far as they use cuDNN. Throws BadFile.
std::vector<Client> clients_behind(const os::Path& program);

}  // namespace cudnnshim::loader
