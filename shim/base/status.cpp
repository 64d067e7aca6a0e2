#include "shim/base/status.h"

#include <algorithm>
#include <array>

namespace cudnnshim {
namespace {

// Indexed by the number that cuDNN 8 and earlier give each.
constexpr std::array by_old_number{
    CUDNN_STATUS_SUCCESS,
    CUDNN_STATUS_NOT_INITIALIZED,
    CUDNN_STATUS_ALLOC_FAILED,
    CUDNN_STATUS_BAD_PARAM,
    CUDNN_STATUS_INTERNAL_ERROR,
    CUDNN_STATUS_INVALID_VALUE,
    CUDNN_STATUS_ARCH_MISMATCH,
    CUDNN_STATUS_MAPPING_ERROR,
    CUDNN_STATUS_EXECUTION_FAILED,
    CUDNN_STATUS_NOT_SUPPORTED,
    CUDNN_STATUS_LICENSE_ERROR,
    CUDNN_STATUS_RUNTIME_PREREQUISITE_MISSING,
    CUDNN_STATUS_RUNTIME_IN_PROGRESS,
    CUDNN_STATUS_RUNTIME_FP_OVERFLOW,
    CUDNN_STATUS_VERSION_MISMATCH,
};

// One step towards a status that every level has.
Status more_general(Status status) {
  switch (status) {
    case CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED:
      return CUDNN_STATUS_ALLOC_FAILED;
    case CUDNN_STATUS_SERIALIZATION_VERSION_MISMATCH:
      return CUDNN_STATUS_VERSION_MISMATCH;
    case CUDNN_STATUS_VERSION_MISMATCH:
    case CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED:
      return CUDNN_STATUS_NOT_INITIALIZED;
    case CUDNN_STATUS_DEPRECATED:
      return CUDNN_STATUS_NOT_SUPPORTED;
    case CUDNN_STATUS_RUNTIME_FP_OVERFLOW:
      return CUDNN_STATUS_EXECUTION_FAILED;
    default:
      const Status category = category_of(status);
      const bool has_category = category >= CUDNN_STATUS_BAD_PARAM && category != status;
      return has_category ? category : CUDNN_STATUS_INTERNAL_ERROR;
  }
}

}  // namespace

Status modern_status(Status any) {
  const auto number = static_cast<size_t>(any);
  return number < by_old_number.size() ? by_old_number[number] : any;
}

Status category_of(Status status) {
  constexpr int category_size = 1000;
  return static_cast<Status>(status / category_size * category_size);
}

Status status_at(int level, Status any) {
  Status status = modern_status(any);
  if (level >= 9) return status;
  for (;; status = more_general(status)) {
    const auto index = std::ranges::find(by_old_number, status) - by_old_number.begin();
    const auto old = static_cast<Status>(index);
    if (enum_info(old).name(old, level) != nullptr) return old;
  }
}

}  // namespace cudnnshim
