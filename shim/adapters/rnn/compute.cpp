// The legacy RNN compute calls on _v8. The forms that take one tensor per step become Ex calls.
//
// No copy of the sequence lengths goes to the device: cuDNN has not needed one since 8.9.1.
#include "shim/adapters/rnn/run.h"

namespace cudnnshim::adapters {
namespace {

constexpr const int32_t* no_device_lengths = nullptr;

Status forward(Handle handle, Rnn rnn, cudnnForwardMode_t mode, RnnData x_desc, const void* x,
               RnnRun::State hx, RnnRun::State cx, Filter w_desc, const void* w, RnnData y_desc,
               void* y, Tensor hy_desc, void* hy, Tensor cy_desc, void* cy, void* work,
               size_t work_size, void* reserve, size_t reserve_size) {
  const RnnRun run(handle, rnn, x_desc);
  return real::cudnnRNNForward(handle, run.rnn(), mode, no_device_lengths, x_desc, x, y_desc, y,
                               run.hidden({hx, {hy_desc, hy}}), hx.data, hy,
                               run.cell({cx, {cy_desc, cy}}), cx.data, cy, run.weights_size(w_desc),
                               w, work_size, work, reserve_size, reserve);
}

struct InputAndOutput {
  OwnedRnnData x, y;
};

InputAndOutput as_data(int count, const Tensor* x, const Tensor* y) {
  const Steps input(count, x);
  const Steps output(count, y);
  require(input.has_same_batches(output));
  return {input.as_data(), output.as_data()};
}

}  // namespace

// The Ex calls' arguments for attention were reserved, and never used.
Status rnn_forward_training_ex(Handle handle, Rnn rnn, RnnData x_desc, const void* x,
                               Tensor hx_desc, const void* hx, Tensor cx_desc, const void* cx,
                               Filter w_desc, const void* w, RnnData y_desc, void* y,
                               Tensor hy_desc, void* hy, Tensor cy_desc, void* cy, RnnData,
                               const void*, RnnData, void*, RnnData, void*, RnnData, void*,
                               void* work, size_t work_size, void* reserve, size_t reserve_size) {
  return forward(handle, rnn, CUDNN_FWD_MODE_TRAINING, x_desc, x, {hx_desc, hx}, {cx_desc, cx},
                 w_desc, w, y_desc, y, hy_desc, hy, cy_desc, cy, work, work_size, reserve,
                 reserve_size);
}

Status rnn_forward_inference_ex(Handle handle, Rnn rnn, RnnData x_desc, const void* x,
                                Tensor hx_desc, const void* hx, Tensor cx_desc, const void* cx,
                                Filter w_desc, const void* w, RnnData y_desc, void* y,
                                Tensor hy_desc, void* hy, Tensor cy_desc, void* cy, RnnData,
                                const void*, RnnData, void*, RnnData, void*, RnnData, void*,
                                void* work, size_t work_size) {
  return forward(handle, rnn, CUDNN_FWD_MODE_INFERENCE, x_desc, x, {hx_desc, hx}, {cx_desc, cx},
                 w_desc, w, y_desc, y, hy_desc, hy, cy_desc, cy, work, work_size, nullptr, 0);
}

Status rnn_backward_data_ex(Handle handle, Rnn rnn, RnnData y_desc, const void* y,
                            RnnData /*dy_desc*/, const void* dy, RnnData, const void*,
                            Tensor dhy_desc, const void* dhy, Tensor dcy_desc, const void* dcy,
                            Filter w_desc, const void* w, Tensor hx_desc, const void* hx,
                            Tensor cx_desc, const void* cx, RnnData dx_desc, void* dx,
                            Tensor dhx_desc, void* dhx, Tensor dcx_desc, void* dcx, RnnData, void*,
                            void* work, size_t work_size, void* reserve, size_t reserve_size) {
  const RnnRun run(handle, rnn, dx_desc);
  return real::cudnnRNNBackwardData_v8(
      handle, run.rnn(), no_device_lengths, y_desc, y, dy, dx_desc, dx,
      run.hidden({{hx_desc, hx}, {dhy_desc, dhy}, {dhx_desc, dhx}}), hx, dhy, dhx,
      run.cell({{cx_desc, cx}, {dcy_desc, dcy}, {dcx_desc, dcx}}), cx, dcy, dcx,
      run.weights_size(w_desc), w, work_size, work, reserve_size, reserve);
}

// The legacy call adds to dw.
Status rnn_backward_weights_ex(Handle handle, Rnn rnn, RnnData x_desc, const void* x,
                               Tensor hx_desc, const void* hx, RnnData y_desc, const void* y,
                               void* work, size_t work_size, Filter dw_desc, void* dw,
                               void* reserve, size_t reserve_size) {
  const RnnRun run(handle, rnn, x_desc);
  return real::cudnnRNNBackwardWeights_v8(handle, run.rnn(), CUDNN_WGRAD_MODE_ADD,
                                          no_device_lengths, x_desc, x, run.hidden({{hx_desc, hx}}),
                                          hx, y_desc, y, run.weights_size(dw_desc), dw, work_size,
                                          work, reserve_size, reserve);
}

Status rnn_forward_training(Handle handle, Rnn rnn, int steps, const Tensor* x_descs, const void* x,
                            Tensor hx_desc, const void* hx, Tensor cx_desc, const void* cx,
                            Filter w_desc, const void* w, const Tensor* y_descs, void* y,
                            Tensor hy_desc, void* hy, Tensor cy_desc, void* cy, void* work,
                            size_t work_size, void* reserve, size_t reserve_size) {
  const InputAndOutput data = as_data(steps, x_descs, y_descs);
  return forward(handle, rnn, CUDNN_FWD_MODE_TRAINING, data.x, x, {hx_desc, hx}, {cx_desc, cx},
                 w_desc, w, data.y, y, hy_desc, hy, cy_desc, cy, work, work_size, reserve,
                 reserve_size);
}

Status rnn_forward_inference(Handle handle, Rnn rnn, int steps, const Tensor* x_descs,
                             const void* x, Tensor hx_desc, const void* hx, Tensor cx_desc,
                             const void* cx, Filter w_desc, const void* w, const Tensor* y_descs,
                             void* y, Tensor hy_desc, void* hy, Tensor cy_desc, void* cy,
                             void* work, size_t work_size) {
  const InputAndOutput data = as_data(steps, x_descs, y_descs);
  return forward(handle, rnn, CUDNN_FWD_MODE_INFERENCE, data.x, x, {hx_desc, hx}, {cx_desc, cx},
                 w_desc, w, data.y, y, hy_desc, hy, cy_desc, cy, work, work_size, nullptr, 0);
}

Status rnn_backward_data(Handle handle, Rnn rnn, int steps, const Tensor* y_descs, const void* y,
                         const Tensor* dy_descs, const void* dy, Tensor dhy_desc, const void* dhy,
                         Tensor dcy_desc, const void* dcy, Filter w_desc, const void* w,
                         Tensor hx_desc, const void* hx, Tensor cx_desc, const void* cx,
                         const Tensor* dx_descs, void* dx, Tensor dhx_desc, void* dhx,
                         Tensor dcx_desc, void* dcx, void* work, size_t work_size, void* reserve,
                         size_t reserve_size) {
  const InputAndOutput data = as_data(steps, dx_descs, y_descs);
  if (dy_descs != y_descs) require(Steps(steps, dy_descs) == Steps(steps, y_descs));
  return rnn_backward_data_ex(handle, rnn, data.y, y, data.y, dy, nullptr, nullptr, dhy_desc, dhy,
                              dcy_desc, dcy, w_desc, w, hx_desc, hx, cx_desc, cx, data.x, dx,
                              dhx_desc, dhx, dcx_desc, dcx, nullptr, nullptr, work, work_size,
                              reserve, reserve_size);
}

// _v8 uses both spaces as scratch, so they lose the const that they had here.
Status rnn_backward_weights(Handle handle, Rnn rnn, int steps, const Tensor* x_descs, const void* x,
                            Tensor hx_desc, const void* hx, const Tensor* y_descs, const void* y,
                            const void* work, size_t work_size, Filter dw_desc, void* dw,
                            const void* reserve, size_t reserve_size) {
  const InputAndOutput data = as_data(steps, x_descs, y_descs);
  return rnn_backward_weights_ex(handle, rnn, data.x, x, hx_desc, hx, data.y, y,
                                 const_cast<void*>(work), work_size, dw_desc, dw,
                                 const_cast<void*>(reserve), reserve_size);
}

}  // namespace cudnnshim::adapters
