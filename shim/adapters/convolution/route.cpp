#include "shim/adapters/convolution/route.h"

#include <algorithm>
#include <array>

#include "shim/adapters/convolution/copies.h"
#include "shim/adapters/convolution/repacked_input.h"
#include "shim/adapters/convolution/spread_filter.h"

namespace cudnnshim::adapters {
namespace {

struct Substitute {
  Operation operation;
  int asked;
  int given;  // It is deterministic if `asked` is.
  Status refusal = CUDNN_STATUS_NOT_SUPPORTED;
};

constexpr std::array<Substitute, 5> substitutes{{
    // In three dimensions it now takes only packed tensors.
    {Operation::backward_filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3,
     CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0},
    // With groups it can need more workspace than the backend has said.
    {Operation::fused_forward, CUDNN_CONVOLUTION_FWD_ALGO_GEMM,
     CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, CUDNN_STATUS_BAD_PARAM},
    // The newest GPUs have no such kernels.
    {Operation::forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD,
     CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM},
    {Operation::fused_forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD,
     CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM},
    {Operation::backward_data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD,
     CUDNN_CONVOLUTION_BWD_DATA_ALGO_1},
}};

// Each keeps the changes of those before it, and owns what they need.
class Detours {
 public:
  Detours(const Request& request, const Route& refused) : request_(request), route_(refused) {}

  Status first_accepted(Status status, const std::function<Status(const Route&)>& call) {
    for (const auto detour : {&Detours::sum_in_float, &Detours::spread_filter,
                              &Detours::repack_input, &Detours::substitute}) {
      refusal_ = category_of(status);
      if ((this->*detour)()) status = call(route_);
    }
    if (status == CUDNN_STATUS_SUCCESS && repacked_ &&
        request_.operation == Operation::backward_data) {
      repacked_->copy_back();
    }
    return status;
  }

 private:
  // These return whether they have changed the route.
  bool sum_in_float() {
    if (!is_refused()) return false;
    ConvolutionValues values = convolution_values();
    if (values.compute != CUDNN_DATA_HALF) return false;
    values.compute = CUDNN_DATA_FLOAT;
    route_.convolution = convolution_.emplace(values.make_descriptor());
    return true;
  }

  bool spread_filter() {
    if (!is_refused() || is_backward()) return false;
    ConvolutionValues values = convolution_values();
    if (!SpreadFilter::can_replace(route_.filter, values)) return false;
    route_.filter = spread_.emplace(route_.filter, values).descriptor();
    if (route_.weights != nullptr) route_.weights = spread_->fill(request_.handle, route_.weights);
    values.dilations.fill(1);
    route_.convolution = convolution_.emplace(values.make_descriptor());
    return true;
  }

  bool repack_input() {
    if (!is_refused() || !is_backward() || !RepackedInput::can_help(route_.input, route_.filter)) {
      return false;
    }
    route_.input = repacked_.emplace(request_.handle, route_.input, route_.input_data).descriptor();
    route_.input_data = repacked_->data();
    return true;
  }

  bool substitute() {
    const auto* found = std::ranges::find_if(substitutes, [&](const Substitute& each) {
      return each.operation == request_.operation && each.asked == route_.algorithm &&
             each.refusal == refusal_;
    });
    if (found != substitutes.end()) route_.algorithm = found->given;
    return found != substitutes.end();
  }

  // A fused call has the workspace of the plain one, which may have been sized for a detour.
  [[nodiscard]] bool is_refused() const {
    return refusal_ == CUDNN_STATUS_NOT_SUPPORTED ||
           (refusal_ == CUDNN_STATUS_BAD_PARAM && request_.operation == Operation::fused_forward);
  }

  [[nodiscard]] bool is_backward() const {
    return request_.operation == Operation::backward_data ||
           request_.operation == Operation::backward_filter;
  }

  [[nodiscard]] ConvolutionValues convolution_values() const {
    cudnnMathType_t math{};
    check(real::cudnnGetConvolutionMathType(route_.convolution, &math));
    return {route_.convolution, math};
  }

  const Request& request_;
  Route route_;
  Status refusal_{};
  std::optional<OwnedConvolution> convolution_;
  std::optional<SpreadFilter> spread_;
  std::optional<RepackedInput> repacked_;
};

}  // namespace

Status by_detour(const Request& request, const Route& refused, Status refusal,
                 const std::function<Status(const Route&)>& call) {
  return Detours(request, refused).first_accepted(refusal, call);
}

}  // namespace cudnnshim::adapters
