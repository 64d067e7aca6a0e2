// `cudnnshim flags`: the arguments that make another project's build take a level.
#pragma once

#include <string>
#include <vector>

namespace cudnnshim::cli {

// For GCC, Clang and nvcc. They win over the folders that follow them.
std::vector<std::string> compiler_arguments(int level);
std::vector<std::string> cmake_arguments(int level);

// Quoted only where they must be, so that $(...) works with an ordinary path.
std::string pasteable(std::vector<std::string> arguments);

void print_flags(int level, bool for_cmake);

}  // namespace cudnnshim::cli
