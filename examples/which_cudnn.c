/* Prints the main file of the real cuDNN 9 that the shim would use, if there is a usable one. */
#include <cudnnshim.h>
#include <stdio.h>

int main(void) {
  const struct cudnnshimBackend* backend = cudnnshimProbe();
  if (!backend->usable || backend->major != 9) return 1;
  puts(backend->path);
  return 0;
}
