/* A program that knows nothing of the shim. It prints what cuDNN tells it, also while exiting. */
#include <cudnn.h>
#include <stdio.h>
#include <stdlib.h>

#include "system.h"

static void at_exit(void) {
  cudnnLRNDescriptor_t lrn = NULL;
  printf("at_exit=%d\n", (int)cudnnCreateLRNDescriptor(&lrn));
}

int main(void) {
  cudnnRNNDescriptor_t rnn = NULL;
  cudnnTensorDescriptor_t tensor = NULL;
  atexit(at_exit);
  printf("rnn=%d\n", (int)cudnnCreateRNNDescriptor(&rnn));
  printf("rnn_again=%d\n", (int)cudnnCreateRNNDescriptor(&rnn));
  printf("version=%d\n", (int)cudnnGetVersion());
  printf("tensor=%d\n", (int)cudnnCreateTensorDescriptor(&tensor));
  const cudnnStatus_t bad =
      cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 0, 1, 1, 1);
  printf("bad=%d\ntext=%s\n", (int)bad, cudnnGetErrorString(bad));
  print_mapped_files();
  return 0;
}
