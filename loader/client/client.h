// A program or library that uses cuDNN, as its file tells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/os/libraries.h"
#include "loader/os/search_path.h"

namespace cudnnshim::loader {

enum class Linking {
  linked,
  bundled,     // Linked to a copy of NVIDIA's front under a hashed name.
  to_shim,     // With -lcudnnshim.
  by_name,     // It opens cuDNN when it runs.
  statically,  // No shim can reach it.
};

struct Client {
  os::LoadedLibrary library;
  Linking linking = Linking::linked;
  int level = 0;
  std::string cudnn_name;
  std::vector<std::string> imports;
  os::Places path;  // Where the system looks for what it needs.
  bool has_rpath = false;
};

// `reads_strings` also finds a cuDNN that is not linked, which takes as long as reading the file.
std::optional<Client> read_client(const os::Path& file, bool reads_strings);

// The file itself and the libraries that it links, as far as they use cuDNN. Throws BadFile.
std::vector<Client> clients_behind(const os::Path& program);

}  // namespace cudnnshim::loader
