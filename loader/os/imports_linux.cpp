#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "loader/os/elf_memory_linux.h"
#include "loader/os/libraries.h"
#include "loader/os/thread.h"

extern "C" {
void cudnnshim_dlopen();
void cudnnshim_dlmopen();
[[gnu::used]] const char* cudnnshim_redirected(const char* name, const void* caller) noexcept;
}

// glibc searches the RUNPATH of whoever calls dlopen. So these change the name and then jump, which
// leaves the part's return address in place.
#ifdef __x86_64__
asm(R"(
.macro redirecting function, name
  .globl cudnnshim_\function
  .hidden cudnnshim_\function
cudnnshim_\function:
  .cfi_startproc
  endbr64
  .irp saved, %rdi, %rsi, %rdx
    push \saved
    .cfi_adjust_cfa_offset 8
  .endr
  mov \name, %rdi
  mov 24(%rsp), %rsi
  call cudnnshim_redirected
  .irp saved, %rdx, %rsi, %rdi
    pop \saved
    .cfi_adjust_cfa_offset -8
  .endr
  mov %rax, \name
  jmp *\function@GOTPCREL(%rip)
  .cfi_endproc
.endm
.pushsection .text
redirecting dlopen, %rdi
redirecting dlmopen, %rsi
.popsection
)");
#else
asm(R"(
.macro redirecting function, name
  .globl cudnnshim_\function
  .hidden cudnnshim_\function
cudnnshim_\function:
  .cfi_startproc
  stp x0, x30, [sp, -32]!
  .cfi_adjust_cfa_offset 32
  .cfi_rel_offset x30, 8
  stp x1, x2, [sp, 16]
  mov x0, \name
  mov x1, x30
  bl cudnnshim_redirected
  mov x9, x0
  ldp x1, x2, [sp, 16]
  ldp x0, x30, [sp], 32
  .cfi_adjust_cfa_offset -32
  .cfi_restore x30
  mov \name, x9
  b \function
  .cfi_endproc
.endm
.pushsection .text
.balign 4
redirecting dlopen, x0
redirecting dlmopen, x1
.popsection
)");
#endif

namespace cudnnshim::os {
namespace {

#ifdef __x86_64__
constexpr std::array slot_types{R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT};
#else
constexpr std::array slot_types{R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT};
#endif

std::atomic<Redirect> current_redirect{nullptr};

// The page stays writable: another thread, or another copy of the shim, may be writing to it too.
void overwrite(Elf64_Addr slot, Code code) {
  const auto page = static_cast<Elf64_Addr>(getpagesize());
  if (mprotect(std::bit_cast<void*>(slot / page * page), page, PROT_READ | PROT_WRITE) != 0) return;
  std::atomic_ref(*std::bit_cast<Code*>(slot)).store(code);
}

}  // namespace

void replace_imports(const Module& module, std::span<const Import> imports) {
  const link_map* map = nullptr;
  if (dlinfo(module.handle, RTLD_DI_LINKMAP, &map) != 0) return;
  const DynamicSection dynamic(map->l_addr, map->l_ld);
  const auto* symbols = dynamic.table<Elf64_Sym>(DT_SYMTAB);
  const char* strings = dynamic.table<char>(DT_STRTAB);
  if (symbols == nullptr || strings == nullptr) return;

  const auto replace_in = [&](Elf64_Sxword table, Elf64_Sxword size, size_t first) {
    const std::span all(dynamic.table<Elf64_Rela>(table), dynamic.value(size) / sizeof(Elf64_Rela));
    for (const Elf64_Rela& entry : all.subspan(first)) {
      const auto type = static_cast<int>(ELF64_R_TYPE(entry.r_info));
      if (type != slot_types[0] && type != slot_types[1]) continue;
      const std::string_view name = strings + symbols[ELF64_R_SYM(entry.r_info)].st_name;
      for (const Import& import : imports) {
        if (name == import.name) overwrite(map->l_addr + entry.r_offset, import.replacement);
      }
    }
  };
  replace_in(DT_JMPREL, DT_PLTRELSZ, 0);
  replace_in(DT_RELA, DT_RELASZ, dynamic.value(DT_RELACOUNT));
}

std::vector<Import> redirecting_imports(Redirect redirect) {
  current_redirect = redirect;
  return {{"dlopen", &cudnnshim_dlopen}, {"dlmopen", &cudnnshim_dlmopen}};
}

}  // namespace cudnnshim::os

const char* cudnnshim_redirected(const char* name, const void* caller) noexcept {
  const cudnnshim::os::OwnWork own_work;
  const char* file = name != nullptr ? cudnnshim::os::current_redirect.load()(name, caller) : name;
  return file != nullptr ? file : name;
}
