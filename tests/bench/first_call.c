/* Loads the library that it is given and creates a descriptor. Prints milliseconds and megabytes.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double resident_megabytes(void) {
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status) != NULL && strncmp(line, "VmRSS:", 6) != 0) {
  }
  fclose(status);
  return strtod(line + 6, NULL) / 1024;
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const double start = milliseconds();
  int (*create)(void**) = dlsym(dlopen(arguments[1], RTLD_NOW), "cudnnCreateTensorDescriptor");
  void* tensor = NULL;
  if (create(&tensor) != 0) return 1;
  const double end = milliseconds();
  printf("%f %f\n", end - start, resident_megabytes());
  return 0;
}
