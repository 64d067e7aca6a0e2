/* One convolution on the first GPU. The including file defines CUDNN(name), which gives a function
 * of cuDNN, and DRIVER(name), which gives one of the driver. */
#pragma once

int cudnnCreateTensorDescriptor(), cudnnSetTensor4dDescriptor(), cudnnCreateFilterDescriptor(),
    cudnnSetFilter4dDescriptor(), cudnnCreateConvolutionDescriptor(),
    cudnnSetConvolution2dDescriptor();
int cudnnConvolutionForward(void*, const void*, void*, void*, void*, void*, void*, int, void*,
                            size_t, const void*, void*, void*);

/* Returns 0 if every call succeeds. */
static int convolve(void* handle) {
  const float one = 1;
  const size_t size = 1 << 16;
  void *context = NULL, *memory = NULL, *data = NULL, *filter = NULL, *convolution = NULL;
  return DRIVER(cuInit)(0) || DRIVER(cuDevicePrimaryCtxRetain)(&context, 0) ||
         DRIVER(cuCtxSetCurrent)(context) || DRIVER(cuMemAlloc_v2)(&memory, 3 * size) ||
         CUDNN(cudnnCreateTensorDescriptor)(&data) ||
         CUDNN(cudnnSetTensor4dDescriptor)(data, 0, 0, 1, 4, 8, 8) ||
         CUDNN(cudnnCreateFilterDescriptor)(&filter) ||
         CUDNN(cudnnSetFilter4dDescriptor)(filter, 0, 0, 4, 4, 3, 3) ||
         CUDNN(cudnnCreateConvolutionDescriptor)(&convolution) ||
         CUDNN(cudnnSetConvolution2dDescriptor)(convolution, 1, 1, 1, 1, 1, 1, 1, 0) ||
         CUDNN(cudnnConvolutionForward)(handle, &one, data, memory, filter, (char*)memory + size,
                                        convolution, 0, NULL, (size_t)0, &one, data,
                                        (char*)memory + 2 * size);
}
