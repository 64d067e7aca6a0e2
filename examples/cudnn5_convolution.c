/* A convolution as programs wrote it for cuDNN 5. Three of its calls do not exist in cuDNN 9. */
#include <cudnn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device_memory.h"

enum { INPUT_SIDE = 5, WINDOW = 3, OUTPUT_SIDE = INPUT_SIDE - WINDOW + 1 };

static void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  printf("failed: %s\n", cudnnGetErrorString(status));
  exit(1);
}

/* Small whole numbers, so that float arithmetic is exact. */
static int wrong_outputs(const float* x, const float* w, const float* y) {
  int wrong = 0;
  for (int at = 0; at < OUTPUT_SIDE * OUTPUT_SIDE; ++at) {
    float sum = 0;
    for (int tap = 0; tap < WINDOW * WINDOW; ++tap) {
      sum += w[tap] *
             x[(at / OUTPUT_SIDE + tap / WINDOW) * INPUT_SIDE + at % OUTPUT_SIDE + tap % WINDOW];
    }
    wrong += sum != y[at];
  }
  return wrong;
}

static int convolve(cudnnTensorDescriptor_t x_desc, cudnnFilterDescriptor_t w_desc,
                    cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t y_desc) {
  float x[INPUT_SIDE * INPUT_SIDE];
  float w[WINDOW * WINDOW];
  float y[OUTPUT_SIDE * OUTPUT_SIDE] = {0};
  for (int i = 0; i < INPUT_SIDE * INPUT_SIDE; ++i) x[i] = (float)(i % 7);
  for (int i = 0; i < WINDOW * WINDOW; ++i) w[i] = (float)(i - 3);

  void* device[3];
  if (device_copy_of(&device[0], x, sizeof x) || device_copy_of(&device[1], w, sizeof w) ||
      device_copy_of(&device[2], y, sizeof y)) {
    check(CUDNN_STATUS_ALLOC_FAILED);
  }

  const float one = 1;
  const float zero = 0;
  cudnnHandle_t handle = NULL;
  cudnnConvolutionFwdAlgo_t algo = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
  check(cudnnCreate(&handle));
  check(cudnnGetConvolutionForwardAlgorithm(handle, x_desc, w_desc, convolution, y_desc,
                                            CUDNN_CONVOLUTION_FWD_NO_WORKSPACE, 0, &algo));
  check(cudnnConvolutionForward(handle, &one, x_desc, device[0], w_desc, device[1], convolution,
                                algo, NULL, 0, &zero, y_desc, device[2]));
  if (copy_to_host(y, device[2], sizeof y)) check(CUDNN_STATUS_EXECUTION_FAILED);
  check(cudnnDestroy(handle));

  const int wrong = wrong_outputs(x, w, y);
  printf("computed on %s:", gpu_name());
  for (int i = 0; i < OUTPUT_SIDE * OUTPUT_SIDE; ++i) printf(" %g", y[i]);
  printf("\n%d of %d outputs agree with plain C\n", OUTPUT_SIDE * OUTPUT_SIDE - wrong,
         OUTPUT_SIDE * OUTPUT_SIDE);
  return wrong != 0;
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "--has-gpu") == 0) return open_gpu() != NULL;

  const int filter_sizes[4] = {1, 1, WINDOW, WINDOW};
  int size[4];
  cudnnTensorDescriptor_t x = NULL;
  cudnnTensorDescriptor_t y = NULL;
  cudnnFilterDescriptor_t w = NULL;
  cudnnConvolutionDescriptor_t convolution = NULL;

  printf("built for cuDNN %d, running on %zu\n", CUDNN_VERSION, cudnnGetVersion());
  check(cudnnCreateTensorDescriptor(&x));
  check(cudnnCreateTensorDescriptor(&y));
  check(cudnnCreateFilterDescriptor(&w));
  check(cudnnCreateConvolutionDescriptor(&convolution));
  check(cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, INPUT_SIDE,
                                   INPUT_SIDE));
  check(cudnnSetFilterNdDescriptor_v4(w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 4, filter_sizes));
  check(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION));
  check(cudnnGetConvolutionNdForwardOutputDim(convolution, x, w, 4, size));
  check(cudnnSetTensor4dDescriptor(y, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, size[0], size[1],
                                   size[2], size[3]));
  printf("the output is %dx%dx%dx%d\n", size[0], size[1], size[2], size[3]);

  const char* no_gpu = open_gpu();
  if (no_gpu == NULL) return convolve(x, w, convolution, y);
  printf("stopped before cudnnCreate and the convolution: %s\n", no_gpu);
  return 0;
}
