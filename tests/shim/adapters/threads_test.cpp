// Many threads make their first call at once, and then share the adapters' state. On real cuDNN 9.
#include <doctest/doctest.h>

#include <latch>
#include <thread>

#include "tests/support/cudnn.h"

namespace cudnnshim::test {
namespace {

bool one_round(Cudnn& cudnn, int hidden) {
  Convolution convolution = cudnn.convolution(0, 1);
  Tensor x = cudnn.tensor({1, 3, 1});
  Rnn rnn = cudnn.rnn(stand_in_handle(), hidden, 1, CUDNN_RNN_TANH, CUDNN_UNIDIRECTIONAL,
                      CUDNN_DATA_FLOAT, nullptr, CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
  cudnnPersistentRNNPlan_t plan = nullptr;
  size_t size = 0;
  const int failures = cudnn.cudnnSetConvolution2dDescriptor_v4(convolution, 0, 0, 1, 1, 1, 1, {}) +
                       cudnn.cudnnCreatePersistentRNNPlan(rnn, 1, CUDNN_DATA_FLOAT, &plan);
  return failures == 0 && cudnn.cudnnSetPersistentRNNPlan(rnn, plan) == 0 &&
         cudnn.cudnnGetRNNParamsSize(stand_in_handle(), rnn, x, &size, CUDNN_DATA_FLOAT) == 0 &&
         size == sizeof(float) * hidden * (3 + hidden + 2) &&
         cudnn.cudnnDestroyPersistentRNNPlan(plan) == 0 &&
         cudnn.cudnnDestroyRNNDescriptor(rnn) == 0 && cudnn.cudnnDestroyTensorDescriptor(x) == 0 &&
         cudnn.cudnnDestroyConvolutionDescriptor(convolution) == 0;
}

TEST_CASE("sixteen threads each get their own answers") {
  constexpr int count = 16;
  std::latch start(count);
  std::vector<std::jthread> threads;
  for (int hidden = 1; hidden <= count; ++hidden) {
    threads.emplace_back([&start, hidden] {
      Cudnn cudnn(shim_file("v6"), 6);
      start.arrive_and_wait();
      int right = 0;
      for (int round = 0; round < 500; ++round) right += one_round(cudnn, hidden) ? 1 : 0;
      CHECK(right == 500);
    });
  }
}

}  // namespace
}  // namespace cudnnshim::test
