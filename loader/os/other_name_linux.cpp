// glibc knows a loaded library only by its path and its own name. So another name is a library too,
// made in memory, which has nothing but that name and a need for the file.
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>

#include "loader/os/libraries.h"

namespace cudnnshim::os {
namespace {

// The names follow it.
struct NamingLibrary {
  Elf64_Ehdr header;
  std::array<Elf64_Phdr, 3> segments;
  std::array<Elf64_Dyn, 7> dynamic;
  Elf64_Sym no_symbol;
};

std::string naming_library(const std::string& name, const Path& file) {
#ifdef __aarch64__
  constexpr Elf64_Half machine = EM_AARCH64;
#else
  constexpr Elf64_Half machine = EM_X86_64;
#endif
  const std::string names = '\0' + name + '\0' + file.native() + '\0';
  const size_t size = sizeof(NamingLibrary) + names.size();
  constexpr size_t dynamic = offsetof(NamingLibrary, dynamic);
  constexpr size_t dynamic_size = sizeof(NamingLibrary::dynamic);
  constexpr Elf64_Word access = PF_R | PF_W;
  NamingLibrary library{};
  library.header = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = machine,
      .e_version = EV_CURRENT,
      .e_entry = 0,
      .e_phoff = offsetof(NamingLibrary, segments),
      .e_shoff = 0,
      .e_flags = 0,
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_phentsize = sizeof(Elf64_Phdr),
      .e_phnum = std::tuple_size_v<decltype(library.segments)>,
      .e_shentsize = 0,
      .e_shnum = 0,
      .e_shstrndx = 0};
  library.segments = {{
      {PT_LOAD, access, 0, 0, 0, size, size, static_cast<Elf64_Xword>(getpagesize())},
      {PT_DYNAMIC, access, dynamic, dynamic, dynamic, dynamic_size, dynamic_size, 8},
      {PT_GNU_STACK, access, 0, 0, 0, 0, 0, 0},  // Without it, the stacks would become executable.
  }};
  library.dynamic = {{{DT_SONAME, {1}},
                      {DT_NEEDED, {name.size() + 2}},
                      {DT_STRTAB, {sizeof library}},
                      {DT_STRSZ, {names.size()}},
                      {DT_SYMTAB, {offsetof(NamingLibrary, no_symbol)}},
                      {DT_SYMENT, {sizeof(Elf64_Sym)}},
                      {DT_NULL, {0}}}};
  return std::string(reinterpret_cast<const char*>(&library), sizeof library) + names;
}

// Not "self", which a debugger would take for itself.
Path path_of_descriptor(int file) {
  return Path("/proc") / std::to_string(getpid()) / "fd" / std::to_string(file);
}

}  // namespace

OtherName::OtherName(const std::string& name, const Path& file)
    : file_(memfd_create(name.c_str(), MFD_CLOEXEC)) {
  const std::string bytes = naming_library(name, file);
  if (write(file_, bytes.data(), bytes.size()) == std::ssize(bytes)) {
    handle_ = load(path_of_descriptor(file_)).handle;
  }
  if (handle_ == nullptr && file_ >= 0) close(file_);
}

// While it is loaded its number stays taken, or the next library would have the same path.
OtherName::~OtherName() {
  if (handle_ == nullptr) return;
  dlclose(handle_);
  if (loaded(path_of_descriptor(file_)).handle == nullptr) close(file_);
}

}  // namespace cudnnshim::os
