"""What the tests of `install` share."""

import json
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


def fingerprint(contents):
    fnv = 0xCBF29CE484222325
    for byte in contents:
        fnv = (fnv ^ byte) * 0x100000001B3 % 2**64
    return f"{len(contents)}:{fnv}"


def as_symbolic_link(root, file, source):
    """Turns a library that was installed into what earlier releases placed and recorded."""
    file.unlink()
    file.symlink_to(source)
    for record in (root / RECORD, file.with_name(f".{file.name}.cudnnshim-receipt")):
        noted = json.loads(record.read_text())
        for each in noted["files"]:
            if each["file"].endswith(file.name):
                each["fingerprint"] = "link:" + fingerprint(bytes(source))
        record.write_text(json.dumps(noted))


def contents_of(file):
    """A large one is real cuDNN or cuBLAS, which would take seconds to read."""
    facts = file.stat()
    is_large = facts.st_size > 50 << 20
    return facts.st_mode, (facts.st_size, facts.st_mtime_ns) if is_large else file.read_bytes()


def snapshot(folder):
    return {
        file.relative_to(folder): os.readlink(file) if file.is_symlink() else contents_of(file)
        for file in folder.rglob("*")
        if file.is_symlink() or file.is_file()
    }
