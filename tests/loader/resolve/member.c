/* A program or a library of a generated tree. Its names and its path are written into a copy. */
#ifdef _WIN32
#include <windows.h>
/* After windows.h, which it needs. */
#include <psapi.h>
#else
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <link.h>
#endif
#include <stdio.h>

static void* volatile opened;

/* Not as its last act, so that the system sees who asks. */
int ask(const char* name) {
#ifdef _WIN32
  opened = LoadLibraryA(name);
#else
  opened = dlopen(name, RTLD_NOW);
#endif
  return opened != NULL;
}

#ifdef MAIN
#ifndef _WIN32
static int show(struct dl_phdr_info* library, size_t size, void* unused) {
  return puts(library->dlpi_name) < 0;
}
#endif

/* A folder for DLLs, a library to open by its path or "-", and the names for that one to open. */
int main(int count, char** words) {
  int (*asker)(const char*) = ask;
  if (words[2][0] != '-') {
#ifdef _WIN32
    wchar_t folder[MAX_PATH];
    MultiByteToWideChar(CP_UTF8, 0, words[1], -1, folder, MAX_PATH);
    AddDllDirectory(folder);
    opened = LoadLibraryExA(words[2], NULL,
                            LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
    asker = opened != NULL ? (int (*)(const char*))(void*)GetProcAddress(opened, "ask") : NULL;
#else
    asker = ask(words[2]) ? dlsym(opened, "ask") : NULL;
#endif
  }
  if (asker == NULL) return 1;
  for (int i = 3; i < count; ++i) {
    if (!asker(words[i])) return 1;
  }
#ifdef _WIN32
  HMODULE modules[99];
  DWORD size = 0;
  EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size);
  for (DWORD i = 0; i < size / sizeof *modules; ++i) {
    char file[MAX_PATH];
    GetModuleFileNameA(modules[i], file, sizeof file);
    puts(file);
  }
  return 0;
#else
  return dl_iterate_phdr(show, NULL);
#endif
}
#endif
