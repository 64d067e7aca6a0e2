/* Opens each argument, the front last, as Julia opens an artifact. Then it searches for a
 * convolution's algorithms, which takes cuDNN's engines and cuBLAS. */
#include <dlfcn.h>
#include <stddef.h>

#define CUDNN(name) ((int (*)())dlsym(front, "cudnn" #name))

int main(int count, char** words) {
  void* front = NULL;
  for (int i = 1; i < count; ++i) front = dlopen(words[i], RTLD_LAZY | RTLD_DEEPBIND);
  if (front == NULL) return 2;
  void* handle = NULL;
  void* tensor = NULL;
  void* filter = NULL;
  void* convolution = NULL;
  CUDNN(Create)(&handle);
  CUDNN(CreateTensorDescriptor)(&tensor);
  CUDNN(SetTensor4dDescriptor)(tensor, 0, 0, 1, 8, 8, 8);
  CUDNN(CreateFilterDescriptor)(&filter);
  CUDNN(SetFilter4dDescriptor)(filter, 0, 0, 8, 8, 1, 1);
  CUDNN(CreateConvolutionDescriptor)(&convolution);
  CUDNN(SetConvolution2dDescriptor)(convolution, 0, 0, 1, 1, 1, 1, 1, 0);
  int found = 0;
  size_t results[64];
  return CUDNN(FindConvolutionForwardAlgorithm)(handle, tensor, filter, convolution, tensor, 8,
                                                &found, results) != 0;
}
