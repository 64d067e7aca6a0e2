// What a client gets of cuDNN and CUDA, as its program is started now.
#pragma once

#include "loader/cli/target/start.h"
#include "loader/find/installation.h"

namespace cudnnshim::cli {

struct Loading {
  [[nodiscard]] os::Path front() const { return request.is_found() ? request.file : os::Path(); }

  loader::SharedPlaces path;  // Where the system looks for the client.
  int level = 0;              // The client's, or that of the cuDNN that one of its names finds.
  loader::Lookup request{};   // The first for cuDNN's front.
  bool has_shim = false;
  os::Path linked_base{};  // Of the real cuDNN whose parts it links, which the shim must then use.
  os::Path own_parts{};    // The folder from which it opens some parts by itself, if it does.
  // The files that do the work, wherever each comes from. Behind the shim, its choice.
  std::optional<loader::Installation> cudnn{};
  std::vector<loader::Lookup> gaps{};  // What is asked for, and does not load.
  std::vector<std::string> absent_functions{};
  std::vector<os::Path> libraries{};     // NVIDIA's, as far as they load.
  std::vector<os::Path> before_parts{};  // Those of CUDA that are loaded before cuDNN's parts.
  std::vector<os::Path> gone{};          // Those of them that a watched run has removed since.

  os::Path driver{};
  bool depends_on_variables = false;  // For one of NVIDIA's libraries.
  bool lacks_nvrtc = false;
  // Its parts do not find each other, so each loads only after a call to those that it links.
  bool depends_on_call_order = false;
};

// It goes on with the requests of cuDNN itself, and leaves the shim's choice to the caller.
Loading loading_of(const Start& start, loader::Resolution& resolution);

// Whether it is for a front or a part.
bool is_for_cudnn(const loader::Lookup& request);

// Those that the files do not export.
std::vector<std::string> absent_from(std::vector<std::string> functions,
                                     const std::vector<os::Path>& files);

}  // namespace cudnnshim::cli
