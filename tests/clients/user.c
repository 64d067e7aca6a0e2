/* A user of cuDNN 9 that links it, or with -DOPENS opens it by name. It is a program, or with
 * -DLIBRARY a library for one. The program first changes to the folder that it is given. */
#include <stdlib.h>
#include <unistd.h>

#include "system.h"

int version(void);
int compute(void);

#ifndef ONLY_MAIN
#ifdef OPENS
#define CUDNN(name) ((int (*)())find_symbol(cudnn, #name))
static void* cudnn;
__attribute__((constructor)) static void open_cudnn(void) {
  cudnn = open_library("libcudnn.so.9");
  if (cudnn == NULL) exit(1);
}
#else
#define CUDNN(name) name
int cudnnGetVersion(void);
int cudnnCreate(void** handle);
#endif
#define DRIVER(name) ((int (*)())find_symbol(open_library("libcuda.so.1"), #name))
#include "convolve.h"

/* Optimised, this leaves no return address of its own. */
int version(void) { return CUDNN(cudnnGetVersion)(); }

int compute(void) {
  void* handle = NULL;
  return CUDNN(cudnnCreate)(&handle) || convolve(handle);
}
#endif

#ifndef LIBRARY
int main(int count, char** arguments) {
  if (count > 1 && chdir(arguments[1]) != 0) return 1;
  printf("version=%d\n", version());
  printf("compute=%d\n", compute());
  print_mapped_files();
  return 0;
}
#endif
