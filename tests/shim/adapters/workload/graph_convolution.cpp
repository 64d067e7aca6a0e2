// A convolution by the graph API, as frameworks do it: the first engine that builds is run.
#include <array>

#include "tests/shim/adapters/workload/convolution.h"

namespace cudnnshim::test {
namespace {

using Object = cudnnBackendDescriptor_t;
using Name = cudnnBackendAttributeName_t;
using Longs = std::vector<int64_t>;

class Builder {
 public:
  Builder(Trial& t, cudnnBackendDescriptorType_t kind) : cudnn_(t.cudnn) {
    cudnn_.cudnnBackendCreateDescriptor(kind, &object_);
  }

  template <class Value>
  Builder& set(Name name, cudnnBackendAttributeType_t type, const std::vector<Value>& values) {
    cudnn_.cudnnBackendSetAttribute(object_, name, type, std::ssize(values), values.data());
    return *this;
  }

  template <class Value>
  Builder& set(Name name, cudnnBackendAttributeType_t type, Value value) {
    return set(name, type, std::vector<Value>{value});
  }

  Builder& sizes(Name name, const Sizes& values) {
    return set(name, CUDNN_TYPE_INT64, Longs(values.begin(), values.end()));
  }

  Builder& part(Name name, Object other) { return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other); }

  // Null if the library does not take it.
  Object finish() {
    return cudnn_.cudnnBackendFinalize(object_) == CUDNN_STATUS_SUCCESS ? object_ : nullptr;
  }
  [[nodiscard]] Object unfinished() const { return object_; }

 private:
  Cudnn& cudnn_;
  Object object_ = nullptr;
};

Object graph_tensor(Trial& t, int id, const Sizes& sizes, cudnnDataType_t type,
                    cudnnTensorFormat_t format) {
  return Builder(t, CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
      .sizes(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
      .sizes(CUDNN_ATTR_TENSOR_STRIDES, packed_strides(sizes, format))
      .sizes(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .sizes(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
      .finish();
}

Object first_plan(Trial& t, Object graph) {
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    Object heuristic = Builder(t, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                           .part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                           .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
                           .finish();
    std::vector<Object> configurations(64);
    for (Object& each : configurations)
      each = Builder(t, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).unfinished();
    int64_t count = 0;
    t.cudnn.cudnnBackendGetAttribute(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                     CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(configurations),
                                     &count, configurations.data());
    for (int64_t i = 0; i < std::min(count, std::ssize(configurations)); ++i) {
      Object plan = Builder(t, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                        .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, t.handle)
                        .part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configurations[i])
                        .finish();
      if (plan != nullptr) return plan;
    }
  }
  return nullptr;
}

Status run_operation(Trial& t, Object operation) {
  Object graph = Builder(t, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                     .part(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
                     .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, t.handle)
                     .finish();
  Object plan = graph != nullptr ? first_plan(t, graph) : nullptr;
  if (plan == nullptr) return CUDNN_STATUS_NOT_SUPPORTED;
  Object pack = Builder(t, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                    .sizes(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {0, 1, 2})
                    .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                         std::vector{t.buffer(0), t.buffer(1), t.buffer(2)})
                    .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, t.workspace())
                    .finish();
  return t.cudnn.cudnnBackendExecute(t.handle, plan, pack);
}

struct Operation {
  const char* name;
  cudnnBackendDescriptorType_t kind;
  Name x, w, y, convolution;
};

constexpr std::array<Operation, 3> operations{{
    {"forward", CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC},
    {"data", CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC},
    {"filter", CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC},
}};

}  // namespace

void graph_convolutions(Trial& t) {
  const RandomConvolution c(t);
  if (c.format == CUDNN_TENSOR_NCHW_VECT_C) return;
  Object convolution =
      Builder(t, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, c.compute)
          .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, c.mode)
          .sizes(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {static_cast<int>(c.pads.size())})
          .sizes(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, c.pads)
          .sizes(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, c.pads)
          .sizes(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, c.strides)
          .sizes(CUDNN_ATTR_CONVOLUTION_DILATIONS, c.dilations)
          .finish();
  for (const Operation& each : operations) {
    Object operation =
        Builder(t, each.kind)
            .part(each.x, graph_tensor(t, 0, c.input, c.type, c.format))
            .part(each.w, graph_tensor(t, 1, c.filter, c.filter_type, c.filter_format))
            .part(each.y, graph_tensor(t, 2, c.output, c.output_type, c.output_format))
            .part(each.convolution, convolution)
            .finish();
    Trial::report(each.name,
                  operation != nullptr ? run_operation(t, operation) : CUDNN_STATUS_BAD_PARAM);
  }
}

}  // namespace cudnnshim::test
