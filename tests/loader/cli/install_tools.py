"""What the tests of `install` share."""

import os

from harness import library

RECORD = "cudnnshim-install.json"

# Kills the command at its KILL_AT-th step, or makes its FAIL_AT-th rename fail. Under Wine another
# process renames, so there a step is the look at a name that comes before.
SABOTEUR = r"""#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
static int is_now(const char* variable, int* steps) {
  return getenv(variable) && ++*steps == atoi(getenv(variable));
}
static int step(int counts, const char* name, const char* a, void* b) {
  static int steps, renames;
  if (counts && is_now("KILL_AT", &steps)) raise(SIGKILL);
  if (!strcmp(name, "rename") && is_now("FAIL_AT", &renames)) return errno = EIO, -1;
  return ((int (*)(const char*, void*))dlsym(RTLD_NEXT, name))(a, b);
}
#ifdef WINE
static int is_ours(const char* path) {
  return strstr(program_invocation_name, "cudnnshim.exe") &&
         (strstr(path, "-unfinished") || strstr(path, ".before-"));
}
int stat(const char* a, void* b) { return step(is_ours(a), "stat", a, b); }
int stat64(const char* a, void* b) { return step(is_ours(a), "stat64", a, b); }
#else
int rename(const char* a, void* b) { return step(1, "rename", a, b); }
int remove(const char* a) { return step(1, "remove", a, 0); }
#endif
"""


def saboteur(folder, *flags):
    return library(folder / "saboteur.so", SABOTEUR, *flags)


def snapshot(folder):
    return {
        file.relative_to(folder): (
            os.readlink(file) if file.is_symlink() else (file.stat().st_mode, file.read_bytes())
        )
        for file in folder.rglob("*")
        if file.is_symlink() or file.is_file()
    }
