// A program or library that uses cuDNN, as its file tells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/os.h"

namespace cudnnshim::cli {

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
  os::SearchPath path;
  bool has_rpath = false;
};

// `reads_strings` also finds a cuDNN that is not linked, which takes as long as reading the file.
std::optional<Client> read_client(const os::Path& file, bool reads_strings);

// The file itself and the libraries that it links, as far as they use cuDNN. Throws BadFile.
std::vector<Client> clients_behind(const os::Path& program);

// The file that the system would give the client for its cuDNN, as things are now.
std::optional<os::Path> cudnn_without_help(const Client& client);

bool is_shim_file(const os::Path& file);

}  // namespace cudnnshim::cli
