// The .pth file that makes Python load a level as it starts. Once a library is loaded, the system
// gives it to everyone who asks for its name.
#pragma once

#include <string>

#include "loader/os/os.h"

namespace cudnnshim::cli {

std::string start_up_name(int level);
// The level that a file of this name loads, or 0.
int start_up_level(const os::Path& file);

// It loads the drop-in that lies beside it, and is silent if it cannot.
std::string start_up_line(int level);

// The one that loads a client's other libraries, when Python comes to that client.
inline constexpr std::string_view preloading_name = "cudnnshim-libraries.pth";
std::string preloading_line();

// By its name and contents, as any release wrote them.
bool is_start_up_file(const os::Path& file);

}  // namespace cudnnshim::cli
