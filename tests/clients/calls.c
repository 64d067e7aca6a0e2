/* Does what its arguments say, and prints NAME=RESULT for each.
 *   NAME=VALUE    sets that variable
 *   a file name   loads that library, which the arguments after it then call
 *   finalize      finalizes an empty graph tensor, for which cuDNN 9 loads its engines
 *   probe         prints cudnnshimProbe()
 *   other names   calls that function, with a pointer to zeros */
#include <stdlib.h>

#include "symbols/templates/own_api.h"
#include "system.h"

static int finalize(void* library) {
  int (*create)(int, void**) = find_symbol(library, "cudnnBackendCreateDescriptor");
  int (*finish)(void*) = find_symbol(library, "cudnnBackendFinalize");
  const int tensor_descriptor = 17;
  void* tensor = NULL;
  const int status = create(tensor_descriptor, &tensor);
  return status != 0 ? status : finish(tensor);
}

static int probe(void* library) {
  const struct cudnnshimBackend* (*ask)(void) = find_symbol(library, "cudnnshimProbe");
  const struct cudnnshimBackend* backend = ask();
  printf("release=%d.%d.%d\ncuda=%d\npath=%s\nproblem=%.*s\n", backend->major, backend->minor,
         backend->patch, backend->cudaMajor, backend->path, (int)strcspn(backend->problem, "\n"),
         backend->problem);
  return backend->usable;
}

static int call(void* library, const char* name) {
  void* zeros[64] = {NULL};
  int (*function)(void*, void*) = find_symbol(library, name);
  return function(zeros, zeros);
}

int main(int count, char** arguments) {
  void* library = NULL;
  for (int i = 1; i < count; ++i) {
    const char* word = arguments[i];
    if (strchr(word, '=') != NULL) {
      putenv(arguments[i]);
      continue;
    }
    if (strchr(word, '.') != NULL) {
      library = open_library(word);
      if (library == NULL) return 2;
      continue;
    }
    const int result = strcmp(word, "finalize") == 0 ? finalize(library)
                       : strcmp(word, "probe") == 0  ? probe(library)
                                                     : call(library, word);
    printf("%s=%d\n", word, result);
    fflush(stdout);
  }
  print_mapped_files();
  return 0;
}
