#include "shim/adapters/convolution/faulty_releases.h"

#include <algorithm>
#include <atomic>
#include <span>

#include "loader/choose/advice.h"
#include "loader/choose/known_faults.h"
#include "shim/base/log.h"

namespace cudnnshim::adapters {
namespace {

using loader::ConvolutionTraits;
using Precision = ConvolutionTraits::Precision;

// A bit for each of known_faults() that is hidden from the client, and not yet told.
constexpr uint64_t not_looked_up = ~uint64_t{0};
constinit std::atomic<uint64_t> untold{not_looked_up};

[[gnu::noinline]] uint64_t untold_faults() {
  uint64_t faults = untold.load(std::memory_order_relaxed);
  if (faults != not_looked_up) return faults;
  const Version release = backend()->version();
  uint64_t hidden = 0;
  for (size_t i = 0; i < loader::known_faults().size(); ++i) {
    const loader::KnownFault& fault = loader::known_faults()[i];
    if (fault.is_in(release) && reported_version() != release) hidden |= uint64_t{1} << i;
  }
  return untold.compare_exchange_strong(faults, hidden) ? hidden : faults;
}

void tell_of_faults(const ConvolutionTraits& convolution) {
  for (size_t i = 0; i < loader::known_faults().size(); ++i) {
    const loader::KnownFault& fault = loader::known_faults()[i];
    const uint64_t bit = uint64_t{1} << i;
    if ((untold & bit) == 0 || !fault.covers(convolution) || (untold.fetch_and(~bit) & bit) == 0) {
      continue;
    }
    const loader::Gpus gpus = loader::query_gpus();
    if (!fault.concerns(gpus.architectures)) continue;
    log(LogLevel::warn, fault.text() + ". This program uses such a convolution, and is told " +
                            reported_version().text() + " while it has " +
                            backend()->installation().description() + ". " + advice_for(gpus));
  }
}

Precision precision_of(cudnnDataType_t type, bool permits_tf32) {
  if (type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16) return Precision::sixteen_bits;
  const bool is_tf32 =
      type == CUDNN_DATA_FLOAT && permits_tf32 && os::environment("NVIDIA_TF32_OVERRIDE") != "0";
  return is_tf32 ? Precision::tf32 : Precision::other;
}

template <class Size>
ConvolutionTraits traits_of(std::span<const Size> filter, Precision precision, bool channels_last) {
  const auto spatial = filter.subspan(2);
  return {static_cast<int>(spatial.size()), precision, channels_last,
          std::ranges::count(spatial, 1) == std::ssize(spatial)};
}

// The engine that decides on TF32 is chosen later, so here float data may get it.
void look_at_graph_filter(cudnnBackendDescriptor_t filter) {
  const auto get = [&](cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                       int64_t capacity, void* values) {
    int64_t count = 0;
    const Status status =
        real::cudnnBackendGetAttribute(filter, name, type, capacity, &count, values);
    return status == CUDNN_STATUS_SUCCESS ? static_cast<size_t>(std::min(count, capacity)) : 0;
  };
  cudnnDataType_t type{};
  std::array<int64_t, CUDNN_DIM_MAX> sizes{};
  std::array<int64_t, CUDNN_DIM_MAX> strides{};
  const size_t rank =
      get(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, CUDNN_DIM_MAX, sizes.data());
  if (rank < 3 || get(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type) == 0) return;
  get(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, CUDNN_DIM_MAX, strides.data());
  tell_of_faults(
      traits_of<int64_t>({sizes.data(), rank}, precision_of(type, true), strides[1] == 1));
}

// What cannot be read is left for the call itself to reject.
[[gnu::noinline]] void look_at_filter(Filter filter, Convolution convolution) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  cudnnMathType_t math{};
  std::array<int, CUDNN_DIM_MAX> sizes{};
  int rank = 0;
  if (real::cudnnGetFilterNdDescriptor(filter, CUDNN_DIM_MAX, &type, &format, &rank,
                                       sizes.data()) != CUDNN_STATUS_SUCCESS ||
      real::cudnnGetConvolutionMathType(convolution, &math) != CUDNN_STATUS_SUCCESS || rank < 3) {
    return;
  }
  tell_of_faults(traits_of<int>({sizes.data(), static_cast<size_t>(rank)},
                                precision_of(type, math != CUDNN_FMA_MATH),
                                format == CUDNN_TENSOR_NHWC));
}

}  // namespace

bool hides_known_faults() {
  return untold.load(std::memory_order_relaxed) != 0 && untold_faults() != 0;
}

void warn_of_known_faults(Filter filter, Convolution convolution) {
  if (hides_known_faults()) look_at_filter(filter, convolution);
}

// In the graph API a convolution is known by the filter that its operation is given.
Status backend_set_attribute(cudnnBackendDescriptor_t object, cudnnBackendAttributeName_t name,
                             cudnnBackendAttributeType_t type, int64_t count, const void* array) {
  check(real::cudnnBackendSetAttribute(object, name, type, count, array));
  if (name == CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W ||
      name == CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W ||
      name == CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW) {
    look_at_graph_filter(*static_cast<const cudnnBackendDescriptor_t*>(array));
  }
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace cudnnshim::adapters
