/* The auditor of `cudnnshim doctor -- COMMAND`: glibc tells it of each library that a process asks
 * for and loads. It changes no answer, and keeps no file open. watch_linux.cpp reads its records,
 * which are a kind, the process and two texts, each ended by a zero. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(default)

/* The process may overwrite its environment. */
static char records[PATH_MAX];
/* The same after a fork, which keeps the libraries, and another after an exec. */
static char process[64];
static char program[PATH_MAX];

static void record(const char* kind, const char* first, const char* second) {
  const char* texts[] = {kind, process, first, second};
  struct iovec pieces[4];
  for (int i = 0; i < 4; ++i) pieces[i] = (struct iovec){(void*)texts[i], strlen(texts[i]) + 1};
  const int file = open(records, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  (void)!writev(file, pieces, 4);
  close(file);
}

/* With the folder from which a relative path leads. */
static void record_path(const char* kind, const char* path) {
  char* folder = path[0] != '/' ? getcwd(NULL, 0) : NULL;
  record(kind, path, folder != NULL ? folder : "");
  free(folder);
}

unsigned la_version(unsigned version) {
  const char* file = getenv("CUDNNSHIM_WATCHED");
  const char* path = getenv("LD_LIBRARY_PATH");
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  /* NOLINTBEGIN(clang-analyzer-security.*): glibc has no snprintf_s. */
  snprintf(process, sizeof process, "%d.%ld", getpid(), now.tv_nsec);
  snprintf(records, sizeof records, "%s", file != NULL ? file : "");
  /* NOLINTEND(clang-analyzer-security.*) */
  (void)!readlink("/proc/self/exe", program, sizeof program - 1);
  record_path("program", program);
  char* folder = getcwd(NULL, 0);
  record("path", path != NULL ? path : "", folder != NULL ? folder : "/");
  free(folder);
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): glibc's signature. */
char* la_objsearch(const char* name, uintptr_t* asker, unsigned step) {
  if (step == LA_SER_ORIG) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is what the cookie holds. */
    const char* file = ((const struct link_map*)*asker)->l_name;
    record("asks", name, file[0] != '\0' ? file : program);
  }
  if (strchr(name, '/') != NULL && access(name, R_OK) == 0) record_path("finds", name);
  return (char*)name;
}

/* A failure ends the loading, so the system never asks for the rest of these. */
static void record_links(const struct link_map* library) {
  ElfW(Addr) names = 0;
  for (const ElfW(Dyn)* each = library->l_ld; each->d_tag != DT_NULL; ++each) {
    if (each->d_tag == DT_STRTAB) names = each->d_un.d_ptr;
  }
  /* glibc has added the base to it, unless the table is read-only. */
  if (names < library->l_addr) names += library->l_addr;
  const int folder = (int)(strrchr(library->l_name, '/') - library->l_name);
  for (const ElfW(Dyn)* each = library->l_ld; each->d_tag != DT_NULL; ++each) {
    const char* name =
        (const char*)(names + each->d_un.d_val); /* NOLINT(performance-no-int-to-ptr) */
    if (each->d_tag != DT_NEEDED ||
        (strncmp(name, "libcu", 5) != 0 && strncmp(name, "libn", 4) != 0))
      continue;
    char beside[PATH_MAX];
    /* NOLINTNEXTLINE(clang-analyzer-security.*): glibc has no snprintf_s. */
    snprintf(beside, sizeof beside, "%.*s/%s", folder, library->l_name, name);
    if (access(beside, F_OK) != 0) record("links", name, library->l_name);
  }
}

unsigned la_objopen(struct link_map* library, Lmid_t space, uintptr_t* cookie) {
  (void)space;
  (void)cookie;
  if (strchr(library->l_name, '/') == NULL) return 0;
  record_path("loads", library->l_name);
  if (library->l_ld != NULL) record_links(library);
  return 0;
}
