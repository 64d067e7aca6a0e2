/* Calls a function that cuDNN removed, beside the current API:  cc removed_name.c -lcudnnshim */
#include <cudnnshim.h>
#include <stdio.h>

int main(void) {
  const int sizes[4] = {16, 3, 5, 5};
  size_t bytes = 0;
  cudnnFilterDescriptor_t filter = NULL;

  cudnnStatus_t status = cudnnCreateFilterDescriptor(&filter);
  if (status == CUDNN_STATUS_SUCCESS) {
    status = cudnnSetFilterNdDescriptor_v4(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 4, sizes);
  }
  if (status == CUDNN_STATUS_SUCCESS) status = cudnnGetFilterSizeInBytes(filter, &bytes);
  cudnnDestroyFilterDescriptor(filter);

  printf("%s: the filter takes %zu bytes\n", cudnnGetErrorString(status), bytes);
  return status == CUDNN_STATUS_SUCCESS ? 0 : 1;
}
