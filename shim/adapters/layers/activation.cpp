// Activations that are named by a mode, from before there was a descriptor.
#include "shim/adapters/support/owned.h"

namespace cudnnshim::adapters {
namespace {

OwnedActivation activation_for(cudnnActivationMode_t mode) {
  require(level_knows(mode));
  if (mode != CUDNN_ACTIVATION_SIGMOID && mode != CUDNN_ACTIVATION_RELU &&
      mode != CUDNN_ACTIVATION_TANH) {
    refuse("this mode needs a coefficient, which only an activation descriptor can give");
  }
  OwnedActivation activation;
  check(real::cudnnSetActivationDescriptor(activation, mode, CUDNN_NOT_PROPAGATE_NAN, 0.0));
  return activation;
}

}  // namespace

Status activation_forward_by_mode(Handle handle, cudnnActivationMode_t mode, const void* alpha,
                                  Tensor x_desc, const void* x, const void* beta, Tensor y_desc,
                                  void* y) {
  return real::cudnnActivationForward(handle, activation_for(mode), alpha, x_desc, x, beta, y_desc,
                                      y);
}

Status activation_backward_by_mode(Handle handle, cudnnActivationMode_t mode, const void* alpha,
                                   Tensor y_desc, const void* y, Tensor dy_desc, const void* dy,
                                   Tensor x_desc, const void* x, const void* beta, Tensor dx_desc,
                                   void* dx) {
  return real::cudnnActivationBackward(handle, activation_for(mode), alpha, y_desc, y, dy_desc, dy,
                                       x_desc, x, beta, dx_desc, dx);
}

}  // namespace cudnnshim::adapters
