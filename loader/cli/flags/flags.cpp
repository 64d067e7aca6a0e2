#include "loader/cli/flags/flags.h"

#include <algorithm>
#include <iostream>

#include "loader/cli/doctor/shell.h"
#include "loader/cli/target/own_files.h"
#include "loader/os/conventions.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

// With forward slashes, which every shell and tool on Windows takes as they are.
std::string in_level(int level, const char* name) {
  const os::Path path = shim_root() / ('v' + std::to_string(level)) / name;
  // A compiler would pass over a folder that is not there, and take the toolkit's cuDNN.
  if (!is_there(path)) {
    throw std::runtime_error(to_text(path) +
                             " is missing: keep bin and lib together, as installed");
  }
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
}

}  // namespace

std::vector<std::string> compiler_arguments(int level) {
  const std::string libraries = in_level(level, "lib");
  std::vector<std::string> arguments{"-I" + in_level(level, "include"), "-L" + libraries};
  // nvcc has no -Wl.
  if (os::has_rpaths) arguments.insert(arguments.end(), {"-Xlinker", "-rpath=" + libraries});
  arguments.emplace_back("-lcudnn");
  return arguments;
}

std::vector<std::string> cmake_arguments(int level) {
  return {"-DCMAKE_PROJECT_INCLUDE=" + in_level(level, "cmake/use.cmake")};
}

std::string pasteable(std::vector<std::string> arguments) {
  for (std::string& word : arguments) {
    if (users_shell() == Shell::sh || word.find_first_of(" &()^;,'`") != std::string::npos) {
      word = for_shell(to_path(word));
    }
  }
  return joined(arguments, " ");
}

void print_flags(int level, bool for_cmake) {
  const auto arguments = for_cmake ? cmake_arguments(level) : compiler_arguments(level);
  const std::string line = pasteable(arguments);
  std::cout << line << '\n';
  if (line != joined(arguments, " ")) {
    std::cerr << "note: the path needs its quotes, which a plain $(...) ignores. Paste the "
                 "arguments, or use: eval \"COMMAND $(cudnnshim flags ...)\"\n";
  }
}

}  // namespace cudnnshim::cli
