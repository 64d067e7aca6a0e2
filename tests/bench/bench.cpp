// Whether adapter state is freed. Needs no GPU.
#include <benchmark/benchmark.h>
#include <malloc.h>

#include "tests/support/cudnn.h"

namespace cudnnshim::test {
namespace {

// Everything that keeps state: a convolution without a compute type, and an RNN with a plan.
void create_use_destroy(benchmark::State& state) {
  Cudnn& cudnn = Cudnn::at(6);
  Tensor x = cudnn.tensor({1, 3, 1});
  const auto round = [&] {
    Convolution convolution = cudnn.convolution(0, 1);
    cudnn.cudnnSetConvolution2dDescriptor_v4(convolution, 0, 0, 1, 1, 1, 1, {});
    Rnn rnn = cudnn.rnn(stand_in_handle(), 4, 1, CUDNN_LSTM, CUDNN_UNIDIRECTIONAL, CUDNN_DATA_FLOAT,
                        nullptr, CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
    cudnnPersistentRNNPlan_t plan = nullptr;
    size_t size = 0;
    cudnn.cudnnCreatePersistentRNNPlan(rnn, 1, CUDNN_DATA_FLOAT, &plan);
    cudnn.cudnnSetPersistentRNNPlan(rnn, plan);
    cudnn.cudnnGetRNNParamsSize(stand_in_handle(), rnn, x, &size, CUDNN_DATA_FLOAT);
    cudnn.cudnnDestroyPersistentRNNPlan(plan);
    cudnn.cudnnDestroyRNNDescriptor(rnn);
    cudnn.cudnnDestroyConvolutionDescriptor(convolution);
  };
  for (int i = 0; i < 1000; ++i) round();
  const auto before = static_cast<double>(mallinfo2().uordblks);
  while (state.KeepRunning()) round();
  state.counters["heap_growth_bytes"] = static_cast<double>(mallinfo2().uordblks) - before;
}
BENCHMARK(create_use_destroy)->Iterations(1'000'000);

}  // namespace
}  // namespace cudnnshim::test
