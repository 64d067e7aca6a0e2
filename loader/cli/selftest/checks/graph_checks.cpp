// A convolution through the graph API, built as cudnn-frontend builds it against cuDNN 8.
#include <array>

#include "loader/cli/selftest/checks/device.h"

namespace cudnnshim::test {
namespace {

using Object = cudnnBackendDescriptor_t;
using Longs = std::vector<int64_t>;

struct Attribute {
  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;
  const void* values;
  int64_t count = 1;
};

Cudnn& cudnn() { return Cudnn::at(8); }

Object blank(cudnnBackendDescriptorType_t kind) {
  Object object = nullptr;
  OK(cudnn().cudnnBackendCreateDescriptor(kind, &object));
  return object;
}

// Null when cuDNN will not finalise it.
Object build(cudnnBackendDescriptorType_t kind, std::initializer_list<Attribute> attributes) {
  Object object = blank(kind);
  for (const Attribute& a : attributes) {
    OK(cudnn().cudnnBackendSetAttribute(object, a.name, a.type, a.count, a.values));
  }
  return cudnn().cudnnBackendFinalize(object) == CUDNN_STATUS_SUCCESS ? object : nullptr;
}

template <class Element>
std::vector<Element> get(Object object, cudnnBackendAttributeName_t name,
                         cudnnBackendAttributeType_t type, std::vector<Element> room) {
  int64_t count = 0;
  OK(cudnn().cudnnBackendGetAttribute(object, name, type, std::ssize(room), &count, room.data()));
  room.resize(std::min<size_t>(room.size(), count));
  return room;
}

std::vector<Object> children(Object object, cudnnBackendAttributeName_t name,
                             cudnnBackendDescriptorType_t kind, size_t most) {
  std::vector<Object> room;
  while (room.size() < most) room.push_back(blank(kind));
  return get(object, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, room);
}

constexpr cudnnDataType_t data_type = CUDNN_DATA_FLOAT;

Object tensor(Images images, int64_t id) {
  const Longs sizes{images.count, images.channels, images.side, images.side};
  const Longs strides{sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
  const int64_t alignment = 16;
  return build(CUDNN_BACKEND_TENSOR_DESCRIPTOR,
               {{CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &data_type},
                {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes.data(), 4},
                {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides.data(), 4},
                {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, &id},
                {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, &alignment}});
}

Object convolution_graph(cudnnHandle_t handle, Images images, Images filters) {
  const Longs ones{1, 1};
  const int64_t rank = 2;
  const auto mode = CUDNN_CROSS_CORRELATION;
  const auto object = CUDNN_TYPE_BACKEND_DESCRIPTOR;
  const std::array parts{
      tensor(images, 0), tensor(filters, 1), tensor(images, 2),
      build(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
            {{CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &data_type},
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
             {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, one(data_type)},
             {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, zero()}});
  return build(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
               {{CUDNN_ATTR_OPERATIONGRAPH_OPS, object, &operation},
                {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, &handle}});
}

// 9, 3 and 37 are the counts in cuDNN 8's header.
void check_notes_and_knobs(Object config) {
  Object engine =
      children(config, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)[0];
  for (const int note :
       get(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, Sizes(9))) {
    CHECK(note < 9);
  }
  for (const int note :
       get(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, Sizes(3))) {
    CHECK(note < 3);
  }
  for (Object knob :
       children(engine, CUDNN_ATTR_ENGINE_KNOB_INFO, CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, 37)) {
    CHECK(get(knob, CUDNN_ATTR_KNOB_INFO_TYPE, CUDNN_TYPE_KNOB_TYPE, Sizes(1)).at(0) < 37);
  }
  for (Object knob : children(config, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                              CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, 37)) {
    CHECK(get(knob, CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, Sizes(1)).at(0) < 37);
  }
}

TEST_CASE("graph API: a convolution at level 8, on every engine that is offered") {
  const Images images{2, 16, 6};
  const Images filters{16, 16, 3};
  const Buffer x(random_values(images.elements()), data_type);
  const Buffer w(random_values(filters.elements()), data_type);
  const Values expected =
      evaluate(reference::convolution(images, filters, images, 1, 1), {x.values(), w.values()}, {})
          .outputs[0];

  cudnnHandle_t handle = handle_of(cudnn());
  Object graph = convolution_graph(handle, images, filters);
  const auto mode = CUDNN_HEUR_MODE_INSTANT;
  Object heuristics =
      build(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
            {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, &graph},
             {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode}});
  int ran = 0;
  for (Object config : children(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 16)) {
    check_notes_and_knobs(config);
    Object plan =
        build(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
              {{CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, &handle},
               {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, &config}});
    if (plan == nullptr) continue;
    const Buffer y(images.elements(), data_type);
    const Buffer space(
        get(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, Longs(1))[0]);
    const std::array<void*, 4> pointers{x, w, y, space};
    const Longs ids{0, 1, 2};
    Object pack =
        build(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
              {{CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers.data(), 3},
               {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids.data(), 3},
               {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, &pointers[3]}});
    OK(cudnn().cudnnBackendExecute(handle, plan, pack));
    CHECK(y.error(expected) < 500);  // Engines may use TF32.
    ++ran;
  }
  CHECK(ran > 0);
}

}  // namespace
}  // namespace cudnnshim::test
