// Convolutions and their workspace sizes, by whichever route the backend takes.
#include "shim/adapters/convolution/problem.h"
#include "shim/adapters/support/scalar.h"

namespace cudnnshim::adapters {
namespace {

bool is_identity(cudnnActivationDescriptor_t activation) {
  cudnnActivationMode_t mode{};
  cudnnNanPropagation_t nan{};
  double ceiling = 0;
  check(real::cudnnGetActivationDescriptor(activation, &mode, &nan, &ceiling));
  return mode == CUDNN_ACTIVATION_IDENTITY;
}

}  // namespace

Status convolution_forward(Handle handle, const void* alpha, Tensor x_desc, const void* x,
                           Filter w_desc, const void* w, Convolution convolution,
                           cudnnConvolutionFwdAlgo_t algo, void* workspace, size_t workspace_size,
                           const void* beta, Tensor y_desc, void* y) {
  const Request request{
      Operation::forward, handle, x_desc, {convolution, x_desc, w_desc, algo, x, w}};
  return by_any_route(request, [&](const Route& route) {
    return real::cudnnConvolutionForward(handle, alpha, x_desc, x, route.filter, route.weights,
                                         route.convolution, route.algorithm_as<Forward::Algo>(),
                                         workspace, workspace_size, beta, y_desc, y);
  });
}

Status convolution_backward_data(Handle handle, const void* alpha, Filter w_desc, const void* w,
                                 Tensor dy_desc, const void* dy, Convolution convolution,
                                 cudnnConvolutionBwdDataAlgo_t algo, void* workspace,
                                 size_t workspace_size, const void* beta, Tensor dx_desc,
                                 void* dx) {
  const Request request{
      Operation::backward_data, handle, dy_desc, {convolution, dx_desc, w_desc, algo, dx, w}};
  return by_any_route(request, [&](const Route& route) {
    return real::cudnnConvolutionBackwardData(
        handle, alpha, w_desc, w, dy_desc, dy, route.convolution,
        route.algorithm_as<BackwardData::Algo>(), workspace, workspace_size, beta, route.input,
        const_cast<void*>(route.input_data));
  });
}

Status convolution_backward_filter(Handle handle, const void* alpha, Tensor x_desc, const void* x,
                                   Tensor dy_desc, const void* dy, Convolution convolution,
                                   cudnnConvolutionBwdFilterAlgo_t algo, void* workspace,
                                   size_t workspace_size, const void* beta, Filter dw_desc,
                                   void* dw) {
  const Request request{
      Operation::backward_filter, handle, x_desc, {convolution, x_desc, dw_desc, algo, x, dw}};
  return by_any_route(request, [&](const Route& route) {
    return real::cudnnConvolutionBackwardFilter(
        handle, alpha, route.input, route.input_data, dy_desc, dy, route.convolution,
        route.algorithm_as<BackwardFilter::Algo>(), workspace, workspace_size, beta, dw_desc, dw);
  });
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
  const Request request{
      Operation::fused_forward, handle, x_desc, {convolution, x_desc, w_desc, algo, x, w}};
  if (must_not_be_fused(request)) {
    // Only for data whose factors are floats. A z with the factor 0 may hold anything.
    const Scalar zero(0, CUDNN_DATA_FLOAT);
    const Scalar one(1, CUDNN_DATA_FLOAT);
    require_non_null(alpha2);
    check(convolution_forward(handle, alpha1, x_desc, x, w_desc, w, convolution, algo, workspace,
                              workspace_size, z == y ? alpha2 : zero, y_desc, y));
    if (z != y && *static_cast<const float*>(alpha2) != 0)
      check(real::cudnnAddTensor(handle, alpha2, z_desc, z, one, y_desc, y));
    check(real::cudnnAddTensor(handle, one, bias_desc, bias, one, y_desc, y));
    return is_identity(activation)
               ? CUDNN_STATUS_SUCCESS
               : real::cudnnActivationForward(handle, activation, one, y_desc, y, zero, y_desc, y);
  }
  return by_any_route(request, [&](const Route& route) {
    return real::cudnnConvolutionBiasActivationForward(
        handle, alpha1, x_desc, x, route.filter, route.weights, route.convolution,
        route.algorithm_as<Forward::Algo>(), workspace, workspace_size, alpha2, z_desc, z,
        bias_desc, bias, activation, y_desc, y);
  });
}

Status im2col(Handle handle, Tensor x_desc, const void* x, Filter w_desc, Convolution convolution,
              void* columns) {
  return real::cudnnIm2Col(handle, x_desc, x, w_desc, EffectiveConvolution(convolution, x_desc),
                           columns);
}

Status forward_workspace(Handle handle, Tensor x, Filter w, Convolution convolution, Tensor y,
                         cudnnConvolutionFwdAlgo_t algo, size_t* size) {
  return Forward{handle, x, w, convolution, y}.workspace(algo, size);
}

Status backward_data_workspace(Handle handle, Filter w, Tensor dy, Convolution convolution,
                               Tensor dx, cudnnConvolutionBwdDataAlgo_t algo, size_t* size) {
  return BackwardData{handle, w, dy, convolution, dx}.workspace(algo, size);
}

Status backward_filter_workspace(Handle handle, Tensor x, Tensor dy, Convolution convolution,
                                 Filter dw, cudnnConvolutionBwdFilterAlgo_t algo, size_t* size) {
  return BackwardFilter{handle, x, dy, convolution, dw}.workspace(algo, size);
}

}  // namespace cudnnshim::adapters
