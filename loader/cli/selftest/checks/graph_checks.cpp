// A convolution through the graph API, built as cudnn-frontend builds it against cuDNN 8.
#include "loader/cli/selftest/checks/convolution.h"
#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/checks/graph.h"

namespace cudnnshim::selftest {
namespace {

class GraphConvolution : GraphApi {
 public:
  explicit GraphConvolution(Suite& suite) : GraphApi(suite.cudnn), suite_(suite) {}

  // On every engine that is offered.
  void compare() {
    int ran = 0;
    for (Object config : ranked(operation_graph(), CUDNN_HEUR_MODE_INSTANT, 8)) {
      if (cudnn_.adapts("cudnnBackendGetAttribute")) expect_only_notes_and_knobs_of_8(config);
      if (Object plan = plan_for(config)) {
        execute(plan);
        ++ran;
      }
    }
    if (ran == 0) throw NotSupported("no engine takes the convolution");
  }

 private:
  // x, w and y have the ids 0, 1 and 2.
  Object tensor(int64_t id) {
    const Sizes& given = data_.sizes[id];
    const Sizes packed = strides_of(given, CUDNN_TENSOR_NCHW);
    const Longs sizes(given.begin(), given.end()), strides(packed.begin(), packed.end());
    const int64_t alignment = 16;
    return build(CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                 {{CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type_},
                  {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes.data(), 4},
                  {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides.data(), 4},
                  {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, &id},
                  {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, &alignment}});
  }

  Object operation_graph() {
    const Longs ones{1, 1};
    const int64_t rank = 2;
    const Blend blend(1, 0, type_);
    const auto mode = CUDNN_CROSS_CORRELATION;
    const auto object = CUDNN_TYPE_BACKEND_DESCRIPTOR;
    const std::array parts{
        tensor(0), tensor(1), tensor(2),
        build(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
              {{CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &type_},
               {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode},
               {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, &rank},
               {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, ones.data(), 2},
               {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, ones.data(), 2},
               {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, ones.data(), 2},
               {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, ones.data(), 2}})};
    Object operation =
        build(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
              {{CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, object, parts.data()},
               {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, object, &parts[1]},
               {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, object, &parts[2]},
               {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, object, &parts[3]},
               {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, blend.alpha()},
               {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, blend.beta()}});
    return build(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                 {{CUDNN_ATTR_OPERATIONGRAPH_OPS, object, &operation},
                  {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, &cudnn_.handle}});
  }

  // 9, 3 and 37 are the counts in cuDNN 8's header.
  void expect_only_notes_and_knobs_of_8(Object config) {
    const auto expect_below = [](int count, const Sizes& values) {
      for (const int value : values)
        Suite::expect(value < count, "an engine has a note or a knob that level 8 lacks");
    };
    Object engine = engine_of(config);
    expect_below(
        9, get(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, Sizes(9)));
    expect_below(3,
                 get(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, Sizes(3)));
    for (Object knob :
         children(engine, CUDNN_ATTR_ENGINE_KNOB_INFO, CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, 37)) {
      expect_below(37, get(knob, CUDNN_ATTR_KNOB_INFO_TYPE, CUDNN_TYPE_KNOB_TYPE, Sizes(1)));
    }
  }

  void execute(Object plan) {
    const Buffer y(elements(data_.sizes[2]), type_);
    const Buffer space(workspace(plan));
    cudnn_.call<fn::cudnnBackendExecute>(
        cudnn_.handle, plan, pack({0, 1, 2}, {data_.operands[0], data_.operands[1], y}, space));
    suite_.compare("y", y.values(), data_.expected(forward_pass),
                   limit_for(type_, cudnn_.level, CUDNN_DEFAULT_MATH));
  }

  Suite& suite_;
  Cudnn& cudnn_ = suite_.cudnn;
  cudnnDataType_t type_ = CUDNN_DATA_FLOAT;
  ConvolutionData data_{{{{2, 16, 6, 6}, {16, 16, 3, 3}, {{1, 1}, {1, 1}}}}};
};

}  // namespace

void check_graph(Suite& suite) {
  suite.check("convolution", Support::optional, [&] { GraphConvolution(suite).compare(); });
}

}  // namespace cudnnshim::selftest
