// The second step: what a client's needs resolve to, as its program is started now.
#pragma once

#include "loader/cli/target/needs.h"
#include "loader/find/installation.h"

namespace cudnnshim::cli {

struct Today {
  os::Places path;  // Where the system looks for the client.
  int level = 0;    // The client's, or that of the cuDNN that one of its names finds.
  os::Path front;   // Empty where it gets none.
  bool has_shim = false;
  os::Path linked_base;  // Of the real cuDNN whose parts it links, which the shim must then use.
  // The files that do the work, wherever each comes from. Behind the shim, its choice.
  std::optional<loader::Installation> cudnn;
  std::vector<loader::Gap> gaps;
  std::vector<std::string> absent_functions;
  std::vector<os::Path> libraries;  // NVIDIA's, as far as they load.
  std::vector<os::Path> gone;       // Those of them that a watched run has removed since.
  os::Path driver;
  bool lacks_nvrtc = false;
  // Its parts do not find each other, so each loads only after a call to those that it links.
  bool depends_on_call_order = false;
};

// It leaves the shim's choice to the caller.
Today today_of(const ClientNeeds& needs);

// Those that the files do not export.
std::vector<std::string> absent_from(std::vector<std::string> functions,
                                     const std::vector<os::Path>& files);

}  // namespace cudnnshim::cli
