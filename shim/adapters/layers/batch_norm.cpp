// Level 4 keeps a running average of 1/sqrt(variance + epsilon) where later levels keep one of the
// variance, under the same signature.
#include <tuple>

#include "shim/adapters/support/owned.h"
#include "shim/adapters/support/scalar.h"
#include "shim/adapters/support/scratch.h"
#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {
namespace {

std::pair<void*, void*> two_spare_statistics(Handle handle, Tensor statistics,
                                             const void* neighbour) {
  constexpr size_t alignment = 256;
  size_t size = 0;
  check(real::cudnnGetTensorSizeInBytes(statistics, &size));
  size = (size / alignment + 1) * alignment;
  char* memory = scratch(handle, 2 * size, neighbour);
  return {memory, memory + size};
}

}  // namespace

// The backend saves this batch's mean and 1/sqrt(variance + epsilon): just what is to be averaged.
Status batch_norm_training_v4(Handle handle, cudnnBatchNormMode_t mode, const void* alpha,
                              const void* beta, Tensor x_desc, const void* x, Tensor y_desc,
                              void* y, Tensor statistics, const void* scale, const void* bias,
                              double factor, void* running_mean, void* running_inverse,
                              double epsilon, void* saved_mean, void* saved_inverse) {
  require_non_null(handle, scale);
  require((running_mean == nullptr) == (running_inverse == nullptr));
  require((saved_mean == nullptr) == (saved_inverse == nullptr));
  const cudnnDataType_t type = shape_of(statistics).type;
  if (running_mean != nullptr && saved_mean == nullptr) {
    std::tie(saved_mean, saved_inverse) = two_spare_statistics(handle, statistics, scale);
  }
  check(real::cudnnBatchNormalizationForwardTraining(handle, mode, alpha, beta, x_desc, x, y_desc,
                                                     y, statistics, scale, bias, factor, nullptr,
                                                     nullptr, epsilon, saved_mean, saved_inverse));
  if (running_mean == nullptr) return CUDNN_STATUS_SUCCESS;

  const Scalar fresh(factor, type);
  const Scalar kept(1 - factor, type);
  check(
      real::cudnnAddTensor(handle, fresh, statistics, saved_mean, kept, statistics, running_mean));
  return real::cudnnAddTensor(handle, fresh, statistics, saved_inverse, kept, statistics,
                              running_inverse);
}

// The inverse goes into the scale, and the backend is given a variance that divides by 1.
Status batch_norm_inference_v4(Handle handle, cudnnBatchNormMode_t mode, const void* alpha,
                               const void* beta, Tensor x_desc, const void* x, Tensor y_desc,
                               void* y, Tensor statistics, const void* scale, const void* bias,
                               const void* mean, const void* inverse, double /*epsilon*/) {
  // Any value would do that every backend accepts and that floats hold exactly.
  constexpr double epsilon = 0.5;
  require_non_null(handle, scale, inverse);
  const cudnnDataType_t type = shape_of(statistics).type;
  const auto [product, variance] = two_spare_statistics(handle, statistics, scale);
  const Scalar one(1, type);

  const OwnedOpTensor multiply;
  check(real::cudnnSetOpTensorDescriptor(multiply, CUDNN_OP_TENSOR_MUL, type, CUDNN_PROPAGATE_NAN));
  check(real::cudnnOpTensor(handle, multiply, one, statistics, scale, one, statistics, inverse,
                            Scalar(0, type), statistics, product));
  check(real::cudnnSetTensor(handle, statistics, variance, Scalar(1 - epsilon, type)));
  return real::cudnnBatchNormalizationForwardInference(handle, mode, alpha, beta, x_desc, x, y_desc,
                                                       y, statistics, product, bias, mean, variance,
                                                       epsilon);
}

}  // namespace cudnnshim::adapters
