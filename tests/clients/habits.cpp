// habits HABIT TIMES: a program that treats cuDNN's statuses in one of the ways that real ones do,
// and then exits with 0. With CRASH its first attempt crashes in cuDNN; else that needs the
// sub-library for RNNs. Its tests compile it, since what the compiler makes of it is the point.
#include <cudnn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <thread>

// NOLINTBEGIN: these are other people's habits.
#ifdef CRASH
#define ATTEMPT cudnnSetFilterNdDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 4, (int*)8)
#else
#define ATTEMPT cudnnCreateRNNDescriptor(&rnn)
#endif
#define HABIT(name) extern "C" __attribute__((noinline)) void name(int times)

cudnnFilterDescriptor_t filter;
cudnnRNNDescriptor_t rnn;
volatile int done_without = 0;

__attribute__((noinline)) void do_without() { done_without = done_without + 1; }

// The original darknet.
HABIT(ignores) {
  for (int i = 0; i < times; ++i) ATTEMPT;
  cudnnDestroyRNNDescriptor(rnn);
}

__attribute__((noinline)) int layer() { return ATTEMPT || cudnnDestroyRNNDescriptor(rnn); }

HABIT(ignores_its_own_result) {
  for (int i = 0; i < times; ++i) layer();
  cudnnDestroyRNNDescriptor(rnn);
}

HABIT(only_collects) {
  static volatile int last;
  for (int i = 0; i < times; ++i) last = ATTEMPT;
}

HABIT(prints_and_goes_on) {
  for (int i = 0; i < times; ++i) {
    if (const cudnnStatus_t status = ATTEMPT) std::puts(cudnnGetErrorString(status));
    if (const cudnnStatus_t status = cudnnCreateRNNDescriptor(&rnn))
      std::puts(cudnnGetErrorString(status));
    if (const cudnnStatus_t status = cudnnSetRNNMatrixMathType(rnn, CUDNN_DEFAULT_MATH))
      std::puts(cudnnGetErrorString(status));
  }
}

HABIT(retries) {
  for (int i = 0; i < times; ++i) {
    if (ATTEMPT == CUDNN_STATUS_SUCCESS) return;
  }
  cudnnDestroyFilterDescriptor(filter);
  do_without();
}

HABIT(falls_back) {
  for (int i = 0; i < times; ++i) {
    if (layer()) do_without();
  }
}

// PyTorch, onnxruntime and CuPy.
HABIT(raises_with_text) {
  for (int i = 0; i < times; ++i) try {
      if (const cudnnStatus_t status = ATTEMPT)
        throw std::runtime_error(cudnnGetErrorString(status));
    } catch (const std::exception&) {
      do_without();
    }
}

HABIT(describes_the_failure) {
  if (const cudnnStatus_t status = ATTEMPT) std::fputs(cudnnGetErrorString(status), stderr);
  cudnnDataType_t type;
  cudnnGetCTCLossDescriptor((cudnnCTCLossDescriptor_t)&times, &type);
}

// TensorFlow and Caffe have texts of their own.
HABIT(raises) {
  for (int i = 0; i < times; ++i) try {
      if (const cudnnStatus_t status = ATTEMPT) throw std::runtime_error(std::to_string(status));
    } catch (const std::exception&) {
      do_without();
    }
}

// The YOLOv4 fork of darknet leaves cudnnCreate unchecked, and checks what follows.
HABIT(checks_later) {
  for (int i = 0; i < times; ++i) ATTEMPT;
  if (ATTEMPT != CUDNN_STATUS_SUCCESS) do_without();
}

HABIT(checks_after_other_work) {
  for (int i = 0; i < times; ++i) {
    const cudnnStatus_t status = ATTEMPT;
    std::fflush(stdout);
    if (status != CUDNN_STATUS_SUCCESS) do_without();
  }
}

HABIT(workers_give_up) {
  static volatile int last;
  for (int i = 0; i < times; ++i) std::thread([] { last = ATTEMPT; }).join();
}

// NVIDIA's C++ wrapper of the graph API, as TensorFlow builds it: an object keeps the status.
HABIT(wraps_the_graph_api) {
  static volatile int status;
  if (ATTEMPT != CUDNN_STATUS_SUCCESS) do_without();
  for (int i = 0; i < times; ++i) {
    cudnnBackendDescriptor_t pack = nullptr;
    status = cudnnBackendCreateDescriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &pack);
    cudnnBackendDestroyDescriptor(pack);
  }
}

HABIT(tests_for_null) {
  static cudnnRNNDescriptor_t layers[100];
  for (int i = 0; i < times; ++i) cudnnCreateRNNDescriptor(&layers[i]);
  if (layers[0] == nullptr) do_without();
}

HABIT(fails_by_itself) {
  ignores(times);
  std::exit(3);
}

int main(int, char** words) {
#ifdef CRASH
  if (cudnnCreateFilterDescriptor(&filter) != CUDNN_STATUS_SUCCESS) return 2;
#endif
#define PLAY(name) \
  if (std::strcmp(words[1], #name) == 0) name(std::atoi(words[2]))
  PLAY(ignores);
  PLAY(ignores_its_own_result);
  PLAY(only_collects);
  PLAY(prints_and_goes_on);
  PLAY(retries);
  PLAY(falls_back);
  PLAY(raises_with_text);
  PLAY(raises);
  PLAY(checks_later);
  PLAY(checks_after_other_work);
  PLAY(describes_the_failure);
  PLAY(workers_give_up);
  PLAY(wraps_the_graph_api);
  PLAY(tests_for_null);
  PLAY(fails_by_itself);
  std::puts("saved");
}
// NOLINTEND
