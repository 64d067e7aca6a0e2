// Keeps a client of the graph API off the engines that have a hidden fault. The heuristics do not
// offer them, and a plan that names one all the same is refused, as clients expect of some plans.
// A descriptor does not tell what it is, so what is known follows each into the next that holds it.
#include <span>

#include "shim/adapters/convolution/faulty_releases.h"
#include "shim/adapters/convolution/graph_query.h"
#include "shim/adapters/support/side_table.h"
#include "shim/base/log.h"

namespace cudnnshim::adapters {
namespace {

struct GraphPart {
  std::optional<ConvolutionOutline> convolution{};  // Of an operation.
  Faults faults{};  // Of a graph and what is made from it. From a configuration on, of its engine.
  bool is_plan = false;
};

SideTable<GraphPart>& graph_parts() { return SideTable<GraphPart>::get(); }

GraphPart known_of(Object object) { return graph_parts().find(object).value_or(GraphPart{}); }

void note_faults(Object object, Faults faults, bool is_plan = false) {
  faults.empty() ? graph_parts().erase(object)
                 : graph_parts().put(object, {{}, std::move(faults), is_plan});
}

std::vector<int64_t> longs_of(Object object, cudnnBackendAttributeName_t name) {
  return Query{object, name, CUDNN_TYPE_INT64}.values<int64_t>(CUDNN_DIM_MAX);
}

void note_operand(Object operation, ConvolutionTraits::Operation kind, Object tensor,
                  bool is_filter) {
  ConvolutionOutline outline = known_of(operation).convolution.value_or(ConvolutionOutline{});
  const std::vector<int64_t> sizes = longs_of(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS);
  if (sizes.size() < 2) return;
  outline.operation = kind;
  if (is_filter) {
    outline.channels_in_group = sizes[1];
    const Query type{tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE};
    outline.type = type.values<cudnnDataType_t>().at(0);
  } else {
    outline.rank = static_cast<int>(sizes.size());
    std::ranges::copy(sizes, outline.input.begin());
    outline.channel_stride = longs_of(tensor, CUDNN_ATTR_TENSOR_STRIDES).at(1);
  }
  graph_parts().put(operation, {outline});
}

Faults faults_of_graph(std::span<const Object> operations) {
  Faults faults;
  for (Object operation : operations) {
    std::optional<ConvolutionOutline> outline = known_of(operation).convolution;
    if (!outline) continue;
    if (operations.size() > 1 && outline->operation == ConvolutionTraits::forward)
      outline->operation = ConvolutionTraits::fused;
    std::ranges::copy(hidden_faults_of(*outline), std::back_inserter(faults));
  }
  return faults;
}

// Those of its graph that this engine has.
Faults faults_of_engine(Object engine, Faults faults) {
  std::erase_if(faults, [&](const KnownFault* fault) {
    if (fault->engine == KnownFault::every_engine) return false;
    if (fault->engine != KnownFault::tensor_core_engines) {
      const Query number{engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64};
      return number.values<int64_t>().at(0) != fault->engine;
    }
    const Query notes{engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE};
    return std::ranges::count(notes.values<cudnnBackendNumericalNote_t>(Query::room),
                              CUDNN_NUMERICAL_NOTE_TENSOR_CORE) == 0;
  });
  return faults;
}

Faults faults_of_configuration(Object configuration, const Faults& of_graph) {
  const OwnedGraphObject engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  std::vector<Object> one{engine};
  Query{configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR}.fetch(one);
  return faults_of_engine(engine, of_graph);
}

void follow(Object object, cudnnBackendAttributeName_t name, std::span<const Object> held) {
  using enum ConvolutionTraits::Operation;
  switch (name) {
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X:
      return note_operand(object, forward, held[0], false);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W:
      return note_operand(object, forward, held[0], true);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX:
      return note_operand(object, backward_data, held[0], false);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W:
      return note_operand(object, backward_data, held[0], true);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X:
      return note_operand(object, backward_filter, held[0], false);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW:
      return note_operand(object, backward_filter, held[0], true);
    case CUDNN_ATTR_OPERATIONGRAPH_OPS:
      return note_faults(object, faults_of_graph(held));
    case CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH:
    case CUDNN_ATTR_ENGINE_OPERATION_GRAPH:
      return note_faults(object, known_of(held[0]).faults);
    case CUDNN_ATTR_ENGINECFG_ENGINE:
      return note_faults(object, faults_of_engine(held[0], known_of(held[0]).faults));
    case CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG:
      return note_faults(object, known_of(held[0]).faults, true);
    default:
      return;
  }
}

}  // namespace

Status backend_set_attribute(Object object, cudnnBackendAttributeName_t name,
                             cudnnBackendAttributeType_t type, int64_t count, const void* array) {
  const Status status = real::cudnnBackendSetAttribute(object, name, type, count, array);
  if (status == CUDNN_STATUS_SUCCESS && type == CUDNN_TYPE_BACKEND_DESCRIPTOR && count > 0)
    follow(object, name, {static_cast<const Object*>(array), static_cast<size_t>(count)});
  return status;
}

Status backend_finalize(Object object) {
  if (const GraphPart part = known_of(object); part.is_plan) refuse(reason_for(*part.faults[0]));
  return real::cudnnBackendFinalize(object);
}

Status backend_destroy(Object object) {
  graph_parts().erase(object);
  return real::cudnnBackendDestroyDescriptor(object);
}

Status backend_get_sound_engines(Object object, cudnnBackendAttributeName_t name,
                                 cudnnBackendAttributeType_t type, int64_t requested,
                                 int64_t* count, void* array) {
  const Faults of_graph =
      name == CUDNN_ATTR_ENGINEHEUR_RESULTS ? known_of(object).faults : Faults{};
  if (of_graph.empty())
    return real::cudnnBackendGetAttribute(object, name, type, requested, count, array);

  int64_t offered = 0;
  check(real::cudnnBackendGetAttribute(object, name, type, 0, &offered, nullptr));
  const KnownFault* met = nullptr;
  const auto is_sound = [&](Object configuration) {
    const Faults faults = faults_of_configuration(configuration, of_graph);
    if (!faults.empty()) met = faults[0];
    return faults.empty();
  };
  const int64_t capacity = array != nullptr ? std::max<int64_t>(requested, 0) : 0;
  const int64_t sound =
      offered == 0 ? 0
                   : Query{object, name, type}.fetch_some(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                                          offered, is_sound, capacity, array);
  if (sound == 0 && met != nullptr && met->engine == KnownFault::every_engine)
    refuse(reason_for(*met));
  // An empty list makes a client go on to the fallback engines, as a failure would not.
  static std::atomic<bool> has_told{false};
  if (sound == 0 && met != nullptr && !has_told.exchange(true))
    log(LogLevel::warn,
        "cuDNN's heuristics offer no engine that is known to give correct results for a "
        "convolution: " +
            reason_for(*met));
  if (count != nullptr) *count = capacity > 0 ? std::min(sound, capacity) : sound;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace cudnnshim::adapters
