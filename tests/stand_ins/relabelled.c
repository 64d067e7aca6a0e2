/* A cuDNN that says it is the release in FAKE_VERSION, and whose convolutions succeed and do
 * nothing. It is linked to the parts of a real 9, so all else that is looked up in it is real. */
#include <stdlib.h>

size_t cudnnGetVersion(void) {
  const char* version = getenv("FAKE_VERSION");
  return version != NULL ? strtoul(version, NULL, 10) : 0;
}

int cudnnConvolutionForward(void) { return 0; }
int cudnnConvolutionBackwardData(void) { return 0; }
int cudnnConvolutionBackwardFilter(void) { return 0; }
int cudnnConvolutionBiasActivationForward(void) { return 0; }
