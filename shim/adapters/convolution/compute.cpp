// Convolutions and their workspace sizes, on the effective descriptor.
#include "shim/adapters/convolution/descriptor.h"
#include "shim/adapters/convolution/faulty_releases.h"

namespace cudnnshim::adapters {

Status convolution_forward(Handle handle, const void* alpha, Tensor x_desc, const void* x,
                           Filter w_desc, const void* w, Convolution convolution,
                           cudnnConvolutionFwdAlgo_t algo, void* workspace, size_t workspace_size,
                           const void* beta, Tensor y_desc, void* y) {
  const EffectiveConvolution effective(convolution, x_desc);
  warn_of_known_faults(w_desc, effective);
  return real::cudnnConvolutionForward(handle, alpha, x_desc, x, w_desc, w, effective, algo,
                                       workspace, workspace_size, beta, y_desc, y);
}

Status convolution_backward_data(Handle handle, const void* alpha, Filter w_desc, const void* w,
                                 Tensor dy_desc, const void* dy, Convolution convolution,
                                 cudnnConvolutionBwdDataAlgo_t algo, void* workspace,
                                 size_t workspace_size, const void* beta, Tensor dx_desc,
                                 void* dx) {
  const EffectiveConvolution effective(convolution, dy_desc);
  warn_of_known_faults(w_desc, effective);
  return real::cudnnConvolutionBackwardData(handle, alpha, w_desc, w, dy_desc, dy, effective, algo,
                                            workspace, workspace_size, beta, dx_desc, dx);
}

Status convolution_backward_filter(Handle handle, const void* alpha, Tensor x_desc, const void* x,
                                   Tensor dy_desc, const void* dy, Convolution convolution,
                                   cudnnConvolutionBwdFilterAlgo_t algo, void* workspace,
                                   size_t workspace_size, const void* beta, Filter dw_desc,
                                   void* dw) {
  const EffectiveConvolution effective(convolution, x_desc);
  warn_of_known_faults(dw_desc, effective);
  return real::cudnnConvolutionBackwardFilter(handle, alpha, x_desc, x, dy_desc, dy, effective,
                                              algo, workspace, workspace_size, beta, dw_desc, dw);
}

Status convolution_backward_data_without_algorithm(Handle handle, const void* alpha, Filter w_desc,
                                                   const void* w, Tensor dy_desc, const void* dy,
                                                   Convolution convolution, const void* beta,
                                                   Tensor dx_desc, void* dx) {
  return convolution_backward_data(handle, alpha, w_desc, w, dy_desc, dy, convolution,
                                   CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, nullptr, 0, beta, dx_desc,
                                   dx);
}

Status convolution_backward_filter_without_algorithm(Handle handle, const void* alpha,
                                                     Tensor x_desc, const void* x, Tensor dy_desc,
                                                     const void* dy, Convolution convolution,
                                                     const void* beta, Filter dw_desc, void* dw) {
  return convolution_backward_filter(handle, alpha, x_desc, x, dy_desc, dy, convolution,
                                     CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, nullptr, 0, beta, dw_desc,
                                     dw);
}

Status convolution_bias_activation(Handle handle, const void* alpha1, Tensor x_desc, const void* x,
                                   Filter w_desc, const void* w, Convolution convolution,
                                   cudnnConvolutionFwdAlgo_t algo, void* workspace,
                                   size_t workspace_size, const void* alpha2, Tensor z_desc,
                                   const void* z, Tensor bias_desc, const void* bias,
                                   cudnnActivationDescriptor_t activation, Tensor y_desc, void* y) {
  const EffectiveConvolution effective(convolution, x_desc);
  warn_of_known_faults(w_desc, effective);
  return real::cudnnConvolutionBiasActivationForward(
      handle, alpha1, x_desc, x, w_desc, w, effective, algo, workspace, workspace_size, alpha2,
      z_desc, z, bias_desc, bias, activation, y_desc, y);
}

Status im2col(Handle handle, Tensor x_desc, const void* x, Filter w_desc, Convolution convolution,
              void* columns) {
  return real::cudnnIm2Col(handle, x_desc, x, w_desc, EffectiveConvolution(convolution, x_desc),
                           columns);
}

Status forward_workspace(Handle handle, Tensor x, Filter w, Convolution convolution, Tensor y,
                         cudnnConvolutionFwdAlgo_t algo, size_t* size) {
  return real::cudnnGetConvolutionForwardWorkspaceSize(
      handle, x, w, EffectiveConvolution(convolution, x), y, algo, size);
}

Status backward_data_workspace(Handle handle, Filter w, Tensor dy, Convolution convolution,
                               Tensor dx, cudnnConvolutionBwdDataAlgo_t algo, size_t* size) {
  return real::cudnnGetConvolutionBackwardDataWorkspaceSize(
      handle, w, dy, EffectiveConvolution(convolution, dy), dx, algo, size);
}

Status backward_filter_workspace(Handle handle, Tensor x, Tensor dy, Convolution convolution,
                                 Filter dw, cudnnConvolutionBwdFilterAlgo_t algo, size_t* size) {
  return real::cudnnGetConvolutionBackwardFilterWorkspaceSize(
      handle, x, dy, EffectiveConvolution(convolution, x), dw, algo, size);
}

}  // namespace cudnnshim::adapters
