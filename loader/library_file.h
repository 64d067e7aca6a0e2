// What a shared library's headers say, read without loading it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "loader/bounded_file.h"

namespace cudnnshim::loader {

struct LibraryFile {
  std::string name;  // The SONAME, or the name in a DLL's export table.
  std::vector<std::string> needed;
  std::string symbol_names;  // Zero-terminated, one after another.

  [[nodiscard]] bool mentions(std::string_view symbol) const {
    return symbol_names.find(std::string(symbol) + '\0') != std::string::npos;
  }
};

// These throw BadFile, also for a library that is built for another processor. A library that is
// cut short must be caught here: the system would map it, and the process would die of SIGBUS.
LibraryFile read_elf(BoundedFile& file);
LibraryFile read_pe(BoundedFile& file);
LibraryFile read_library(const std::filesystem::path& path);

}  // namespace cudnnshim::loader
