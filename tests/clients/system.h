/* What the test clients need from Linux or Windows. */
#pragma once

/* NOLINTBEGIN(modernize-*): it is C. */
#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
/* After windows.h, which it needs. */
#include <psapi.h>

static inline void* open_library(const char* name) { return LoadLibraryA(name); }
static inline void* find_symbol(void* library, const char* name) {
  return (void*)GetProcAddress((HMODULE)library, name);
}

static inline void print_mapped_files(void) {
  HMODULE modules[256];
  DWORD size = 0;
  char file[4096];
  K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size);
  for (size_t i = 0; i < size / sizeof(HMODULE); ++i) {
    GetModuleFileNameA(modules[i], file, sizeof file);
    printf("mapped=%s\n", file);
  }
}
#else
#include <dlfcn.h>

static inline void* open_library(const char* name) { return dlopen(name, RTLD_NOW); }
static inline void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

static inline void print_mapped_files(void) {
  char line[4096];
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps) != NULL) {
    if (strchr(line, '/') != NULL) printf("mapped=%s", strchr(line, '/'));
  }
  fclose(maps);
}
#endif
/* NOLINTEND(modernize-*) */
