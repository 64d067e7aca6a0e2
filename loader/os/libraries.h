// Loading libraries, and looking at those that are loaded.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::os {

// A library that stays loaded for the life of the process.
struct Module {
  void* handle = nullptr;
  std::string error;  // Set when the handle is null.
};

// Whether load() finds what a library needs wherever the system would. Windows is told not to use
// PATH, which would bring the working folder along.
inline constexpr bool load_follows_path = !is_windows;

// Binds every import at once, as cuDNN does: one that is missing later would end the process.
Module load(const Path& absolute_file);
// The same, and from now on it is also given to those who ask for `name`.
void load_as(const std::string& name, const Path& absolute_file);
// The library of that name or path, if the process has it already. It loads nothing.
Module loaded(const Path& name);
// While it lasts, the file also answers to `name`. A library that has opened it by then keeps it
// so. Only Linux has names that differ from the files'.
class OtherName {
 public:
  OtherName(const std::string& name, const Path& file);
  OtherName(const OtherName&) = delete;
  OtherName& operator=(const OtherName&) = delete;
  ~OtherName();  // NOLINT(performance-trivially-destructible): only on Windows.

  void keep() { handle_ = nullptr; }

 private:
  [[maybe_unused]] int file_ = -1;
  void* handle_ = nullptr;
};
// Whether Windows finds it in the folders that the process has added, as Python's packages do.
bool is_in_dll_folders(const std::string& name);
// Whether the system can ask a library of ours about each search, at no cost to the program's
// calls.
bool has_cheap_auditors();

Code symbol(const Module& module, const char* name);

// The file of the library or program that an address lies in.
Path file_at(const void* address);
// The folder of the library that this code is in. It is absolute, as the files below are.
Path own_folder();

struct LoadedLibrary {
  Path file;
  std::string name;  // By which others link it. In lower case on Windows, as `needed` is.
  std::vector<std::string> needed;
  bool has_own_folders = false;  // An RPATH or a RUNPATH.
};

// In the order of loading, which starts with the program.
std::vector<LoadedLibrary> loaded_libraries();

// The export of that name in whichever C++ runtime the host shares with cuDNN, or null.
Code host_runtime_symbol(const char* name);

// A function of the Python that runs in this process, or null.
Code python_symbol(const char* name);

struct Import {
  template <class Function>
  Import(const char* name, Function* function)
      : name(name), replacement(reinterpret_cast<Code>(function)) {}

  const char* name;
  Code replacement;
};

// Makes one library call the replacements instead of the functions that it imports.
void replace_imports(const Module& module, std::span<const Import> imports);

// Loading it fails, with this in the message.
inline constexpr const char* name_of_no_file =
    is_windows ? R"(\\.\cudnnshim has no usable file)" : "/dev/null/cudnnshim has no usable file";

// Gives the file to load instead of `name`, as text that stays valid, or null to leave it.
using Redirect = const char* (*)(const char* name, const void* caller) noexcept;
// Replacements for the system's functions that load a library, which ask `redirect` first.
std::vector<Import> redirecting_imports(Redirect redirect);

}  // namespace cudnnshim::os
