/* A cuDNN that says it is the release in FAKE_VERSION. It is linked to the parts of another, so all
 * else that is looked up in it is that one's. */
#include <stdlib.h>

size_t cudnnGetVersion(void) {
  const char* version = getenv("FAKE_VERSION");
  return version != NULL ? strtoul(version, NULL, 10) : 0;
}
