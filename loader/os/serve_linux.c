/* The auditor of `cudnnshim run`: glibc asks it before each search for a library. It lives in every
 * process of the command, so it only picks out the requests that may need help. For those it starts
 * the program `serve` beside it, with these arguments:
 *
 *   NAME ASKER PROGRAM STARTING_FOLDER FOLDER_TO_SEARCH... "" LOADED_FILE... "" FIRST_ARGUMENT...
 *
 * That prints the file to load instead, a level, and the real cuDNN that was meant, with zeros
 * between them. The answer must come before the search: later, glibc would keep a wrong path for
 * the file. glibc's lock is held throughout, so static buffers are safe. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loader/os/serve.h"

/* NOLINTBEGIN(clang-analyzer-security.*, performance-no-int-to-ptr): glibc has no snprintf_s, and
 * gives addresses as numbers. */

static char** arguments;
static char** variables; /* For the helper. */
static char helper[PATH_MAX], program[PATH_MAX], started_in[PATH_MAX];
/* Enough to tell which Python it is, and its options. */
enum { MOST_ARGUMENTS = 6 };
static char started_as[MOST_ARGUMENTS][PATH_MAX];
static char answer[2 * PATH_MAX + 16];
static char meant[16][PATH_MAX]; /* By level. */

static bool starts(const char* text, const char* start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* Not malloc: this copy of libc does not hear of a fork. */
static void* allocate(size_t size) {
  void* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? memory : NULL;
}

/* A copy, because a process may overwrite its own. It has room for one more. */
static char** variables_without(const char* first, const char* second) {
  size_t count = 2;
  size_t size = 0;
  for (char** each = environ; *each != NULL; ++each, ++count) size += strlen(*each) + 1;
  char** copy = allocate(count * sizeof *copy + size);
  if (copy == NULL) return NULL;
  char* text = (char*)(copy + count);
  for (char **each = environ, **next = copy; *each != NULL; ++each) {
    if (starts(*each, first) || starts(*each, second)) continue;
    *next++ = text;
    text = stpcpy(text, *each) + 1;
  }
  return copy;
}

__attribute__((constructor)) static void note_start(int count, char** words) {
  Dl_info own;
  if (count < 1 || dladdr(helper, &own) == 0 || strrchr(own.dli_fname, '/') == NULL) return;
  const int folder = (int)(strrchr(own.dli_fname, '/') - own.dli_fname);
  snprintf(helper, sizeof helper, "%.*s/serve", folder, own.dli_fname);
  for (int i = 0; i < count && i < MOST_ARGUMENTS; ++i)
    snprintf(started_as[i], PATH_MAX, "%s", words[i]);
  (void)!readlink("/proc/self/exe", program, sizeof program - 1);
  (void)!getcwd(started_in, sizeof started_in);
  arguments = words;
  variables = variables_without("LD_AUDIT=", "LD_PRELOAD=");
}

/* By system calls, at which no thread is cancelled. Gives the count that was read. */
static long read_at(const char* path, void* bytes, size_t size, size_t offset) {
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return -1;
  const long count = syscall(SYS_pread64, file, bytes, size, offset);
  syscall(SYS_close, file);
  return count;
}

/* Whether the first file of that name is a library that ends where it should. */
static bool is_found_whole(const char* name, const Dl_serinfo* search) {
  static char path[PATH_MAX];
  for (unsigned i = 0; i < search->dls_cnt; ++i) {
    Elf64_Ehdr header;
    snprintf(path, sizeof path, "%s/%s", (&search->dls_serpath[0] + i)->dls_name, name);
    const long count = read_at(path, &header, sizeof header, 0);
    if (count < 0) continue;
    if (count != sizeof header || memcmp(header.e_ident, ELFMAG "\2", SELFMAG + 1) != 0) break;
    const size_t end = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    return read_at(path, &header, 1, end - 1) == 1;
  }
  return false;
}

/* It has files of its own, and the helper is its child, so the process notices nothing of either.
 */
static int go_between(void* words) {
  int ends[2];
  if (pipe(ends) != 0) return 1;
  const int from_helper = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(ends[1], STDOUT_FILENO);
  if (ends[1] != STDOUT_FILENO) syscall(SYS_close, ends[1]);
  posix_spawnattr_t with_signals;
  posix_spawnattr_init(&with_signals);
  posix_spawnattr_setflags(&with_signals, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  if (posix_spawn(&child, helper, NULL, &with_signals, words, variables) != 0) return 1;
  syscall(SYS_close, STDOUT_FILENO);
  size_t size = 0;
  for (long count = 1; count > 0; size += count > 0 ? count : 0) {
    count = syscall(SYS_read, from_helper, answer + size, sizeof answer - 3 - size);
  }
  syscall(SYS_close, from_helper);
  syscall(SYS_wait4, child, NULL, 0, NULL);
  return 0;
}

static void ask_helper(const char* name, const struct link_map* asker, const Dl_serinfo* search) {
  const struct link_map* first = asker;
  while (first->l_prev != NULL) first = first->l_prev;
  size_t count = 8 + MOST_ARGUMENTS + search->dls_cnt;
  for (const struct link_map* each = first; each != NULL; each = each->l_next) ++count;
  const size_t size = (count * sizeof(char*) / 4096 + 16) * 4096; /* The end is a stack. */
  const char** words = allocate(size);
  if (words == NULL) return;
  const char* file = asker->l_name[0] != '\0' ? asker->l_name : program;
  const char* fixed[] = {helper, name, file, program, started_in};
  const char** next = mempcpy(words, fixed, sizeof fixed);
  for (unsigned i = 0; i < search->dls_cnt; ++i) *next++ = (&search->dls_serpath[0] + i)->dls_name;
  *next++ = "";
  for (const struct link_map* each = first; each != NULL; each = each->l_next) {
    if (strchr(each->l_name, '/') != NULL) *next++ = each->l_name;
  }

  *next++ = "";
  for (int i = 0; i < MOST_ARGUMENTS; ++i) *next++ = started_as[i];
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  /* With no signal at its end, and out of sight of the process's own wait(). */
  const int child = clone(go_between, (char*)words + size, CLONE_VM | CLONE_VFORK, words);
  if (child > 0) syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
  sigprocmask(SIG_SETMASK, &before, NULL);
  munmap(words, size);
}

/* Roughly, as the helper knows better. The driver is never served. */
static bool may_be_served(const char* name) {
  const char* slash = strrchr(name, '/');
  if (slash != NULL) return starts(slash, "/libcudnn.so") || starts(slash, "/libcudnn-");
  if (starts(name, "libcuda.so") || starts(name, "libnvidia-")) return false;
  return starts(name, "libcu") || starts(name, "libnv") || starts(name, "libnccl") ||
         starts(name, "libnpp") || starts(name, "libz.so");
}

static const char* file_for(const char* name, struct link_map* asker) {
  Dl_serinfo sizes;
  if (dlinfo(asker, RTLD_DI_SERINFOSIZE, &sizes) != 0) return name;
  Dl_serinfo* search = allocate(sizes.dls_size);
  if (search == NULL) return name;
  search->dls_size = sizes.dls_size;
  search->dls_cnt = sizes.dls_cnt;
  memset(answer, 0, sizeof answer);
  if (dlinfo(asker, RTLD_DI_SERINFO, search) == 0 &&
      (strstr(name, "libcudnn") != NULL || !is_found_whole(name, search))) {
    ask_helper(name, asker, search);
  }
  munmap(search, sizes.dls_size);
  const char* level = answer + strlen(answer) + 1;
  const char* real = level + strlen(level) + 1;
  char* noted = meant[atoi(level) & 15];
  if (noted[0] == '\0') snprintf(noted, PATH_MAX, "%s", real);
  return answer[0] != '\0' ? answer : name;
}

static size_t static_tls_of(const struct link_map* library) {
  bool is_static = false;
  for (const Elf64_Dyn* each = library->l_ld; each != NULL && each->d_tag != DT_NULL; ++each) {
    if (each->d_tag == DT_FLAGS) is_static = (each->d_un.d_val & DF_STATIC_TLS) != 0;
#ifdef __aarch64__
    is_static = true; /* Its linkers do not always say so. */
#endif
  }
  Elf64_Ehdr header;
  static Elf64_Phdr segments[32];
  if (!is_static || read_at(library->l_name, &header, sizeof header, 0) != sizeof header) return 0;
  const long size = read_at(library->l_name, segments, sizeof segments, header.e_phoff);
  for (long i = 0; i < header.e_phnum && i < size / (long)sizeof *segments; ++i) {
    if (segments[i].p_type == PT_TLS) return segments[i].p_memsz + segments[i].p_align;
  }
  return 0;
}

/* Under an auditor, glibc fixes the size of static TLS before it has seen the program's libraries,
 * and one such as jemalloc does not fit. No code of the program has run yet, so it starts again
 * with the room that it needs. */
static void make_room_for(size_t needed) {
  const char* tunables = getenv("GLIBC_TUNABLES");
  if (tunables == NULL) tunables = "";
  size_t room = CUDNNSHIM_USUAL_TLS;
  for (const char* at = tunables; (at = strstr(at, CUDNNSHIM_TLS_TUNABLE)) != NULL;) {
    at += strlen(CUDNNSHIM_TLS_TUNABLE);
    room = strtoul(at, NULL, 0);
  }
  if (room >= CUDNNSHIM_USUAL_TLS + needed) return;
  static char raised[PATH_MAX];
  const int size =
      snprintf(raised, sizeof raised, "GLIBC_TUNABLES=%s%s" CUDNNSHIM_TLS_TUNABLE "%zu", tunables,
               tunables[0] != '\0' ? ":" : "", CUDNNSHIM_USUAL_TLS + CUDNNSHIM_SPARE_TLS + needed);
  char** changed = variables_without("GLIBC_TUNABLES=", "GLIBC_TUNABLES=");
  /* Without a base, ld.so was started by hand and has taken its own arguments away. */
  if (changed == NULL || size >= (int)sizeof raised || getauxval(AT_BASE) == 0) return;
  char** end = changed;
  while (*end != NULL) ++end;
  *end = raised;
  /* A link's name is kept, but a script is among the arguments already. */
  const char* file = (const char*)getauxval(AT_EXECFN);
  char start[SELFMAG];
  const bool is_program =
      read_at(file, start, SELFMAG, 0) == SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0;
  execve(is_program ? file : program, arguments, changed);
}

static bool has_started;
static size_t static_tls;

#pragma GCC visibility push(default)

unsigned la_version(unsigned version) {
  return variables == NULL ? 0 : version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* NOLINTBEGIN(readability-non-const-parameter): glibc's signatures. */
unsigned la_objopen(struct link_map* library, Lmid_t space, uintptr_t* cookie) {
  (void)space;
  (void)cookie;
  const size_t size = has_started ? 0 : static_tls_of(library);
  if (size != 0) make_room_for(static_tls += size);
  return 0;
}

void la_activity(uintptr_t* cookie, unsigned state) {
  (void)cookie;
  if (state == LA_ACT_CONSISTENT) has_started = true;
}

char* la_objsearch(const char* name, uintptr_t* asker, unsigned step) {
  if (step != LA_SER_ORIG) return (char*)name;
  if (starts(name, CUDNNSHIM_MEANT_CUDNN)) {
    char* noted = meant[atoi(name + strlen(CUDNNSHIM_MEANT_CUDNN)) & 15];
    return noted[0] != '\0' ? noted : (char*)name;
  }
  return (char*)(may_be_served(name) ? file_for(name, (struct link_map*)*asker) : name);
}
/* NOLINTEND(readability-non-const-parameter) */
/* NOLINTEND(clang-analyzer-security.*, performance-no-int-to-ptr) */
