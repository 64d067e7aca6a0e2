// RNN algorithm search. cuDNN 9 has none, so the one result is the descriptor's own algorithm,
// timed on a real run. Another algorithm could need more space than the client has allocated.
#include <chrono>

#include "shim/adapters/rnn/config.h"
#include "shim/adapters/support/cuda_driver.h"

namespace cudnnshim::adapters {
namespace {

using Performance = cudnnAlgorithmPerformance_t;

struct Search {
  Handle handle;
  Rnn rnn;
  int capacity;
  int* count;
  Performance* results;
  const void* device_memory;
  size_t work_size;

  template <class Run>
  [[nodiscard]] Status time(Run run) const {
    require_non_null(count, results, device_memory);
    require(capacity > 0 && results[0] != nullptr);
    cudaStream_t stream = cuda::stream_of(handle);
    cuda::Context context = cuda::context_of(device_memory);
    cuda::synchronize(context, stream);
    const auto start = std::chrono::steady_clock::now();
    check(run());
    cuda::synchronize(context, stream);
    const std::chrono::duration<float, std::milli> took = std::chrono::steady_clock::now() - start;

    cudnnAlgorithmDescriptor_t descriptor = nullptr;
    check(get_performance(results[0], &descriptor, nullptr, nullptr, nullptr));
    cudnnAlgorithm_t algorithm{};
    algorithm.algo.RNNAlgo = RnnConfig::read(rnn).algo;
    check(set_algorithm(descriptor, algorithm));
    *count = 1;
    return set_performance(results[0], descriptor, CUDNN_STATUS_SUCCESS, took.count(), work_size);
  }
};

}  // namespace

Status rnn_algorithm_count(Handle handle, Rnn rnn, int* count) {
  require_non_null(handle, rnn, count);
  *count = 1;
  return CUDNN_STATUS_SUCCESS;
}

Status find_rnn_forward_inference(Handle handle, Rnn rnn, int steps, const Tensor* x_descs,
                                  const void* x, Tensor hx_desc, const void* hx, Tensor cx_desc,
                                  const void* cx, Filter w_desc, const void* w,
                                  const Tensor* y_descs, void* y, Tensor hy_desc, void* hy,
                                  Tensor cy_desc, void* cy, float /*intensity*/, int capacity,
                                  int* count, Performance* results, void* work, size_t work_size) {
  return Search{handle, rnn, capacity, count, results, y, work_size}.time([&] {
    return rnn_forward_inference(handle, rnn, steps, x_descs, x, hx_desc, hx, cx_desc, cx, w_desc,
                                 w, y_descs, y, hy_desc, hy, cy_desc, cy, work, work_size);
  });
}

Status find_rnn_forward_training(Handle handle, Rnn rnn, int steps, const Tensor* x_descs,
                                 const void* x, Tensor hx_desc, const void* hx, Tensor cx_desc,
                                 const void* cx, Filter w_desc, const void* w,
                                 const Tensor* y_descs, void* y, Tensor hy_desc, void* hy,
                                 Tensor cy_desc, void* cy, float /*intensity*/, int capacity,
                                 int* count, Performance* results, void* work, size_t work_size,
                                 void* reserve, size_t reserve_size) {
  return Search{handle, rnn, capacity, count, results, y, work_size}.time([&] {
    return rnn_forward_training(handle, rnn, steps, x_descs, x, hx_desc, hx, cx_desc, cx, w_desc, w,
                                y_descs, y, hy_desc, hy, cy_desc, cy, work, work_size, reserve,
                                reserve_size);
  });
}

Status find_rnn_backward_data(Handle handle, Rnn rnn, int steps, const Tensor* y_descs,
                              const void* y, const Tensor* dy_descs, const void* dy,
                              Tensor dhy_desc, const void* dhy, Tensor dcy_desc, const void* dcy,
                              Filter w_desc, const void* w, Tensor hx_desc, const void* hx,
                              Tensor cx_desc, const void* cx, const Tensor* dx_descs, void* dx,
                              Tensor dhx_desc, void* dhx, Tensor dcx_desc, void* dcx,
                              float /*intensity*/, int capacity, int* count, Performance* results,
                              void* work, size_t work_size, void* reserve, size_t reserve_size) {
  return Search{handle, rnn, capacity, count, results, y, work_size}.time([&] {
    return rnn_backward_data(handle, rnn, steps, y_descs, y, dy_descs, dy, dhy_desc, dhy, dcy_desc,
                             dcy, w_desc, w, hx_desc, hx, cx_desc, cx, dx_descs, dx, dhx_desc, dhx,
                             dcx_desc, dcx, work, work_size, reserve, reserve_size);
  });
}

Status find_rnn_backward_weights(Handle handle, Rnn rnn, int steps, const Tensor* x_descs,
                                 const void* x, Tensor hx_desc, const void* hx,
                                 const Tensor* y_descs, const void* y, float /*intensity*/,
                                 int capacity, int* count, Performance* results, const void* work,
                                 size_t work_size, Filter dw_desc, void* dw, const void* reserve,
                                 size_t reserve_size) {
  return Search{handle, rnn, capacity, count, results, y, work_size}.time([&] {
    return rnn_backward_weights(handle, rnn, steps, x_descs, x, hx_desc, hx, y_descs, y, work,
                                work_size, dw_desc, dw, reserve, reserve_size);
  });
}

}  // namespace cudnnshim::adapters
