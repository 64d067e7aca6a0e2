#include "loader/cli/selftest/checks/graph.h"

namespace cudnnshim::selftest {

GraphApi::Object GraphApi::blank(cudnnBackendDescriptorType_t kind) {
  Object object = nullptr;
  cudnn_.call<fn::cudnnBackendCreateDescriptor>(kind, &object);
  return object;
}

GraphApi::Object GraphApi::build(cudnnBackendDescriptorType_t kind,
                                 const std::vector<Attribute>& attributes) {
  Object object = blank(kind);
  for (const Attribute& a : attributes) {
    cudnn_.call<fn::cudnnBackendSetAttribute>(object, a.name, a.type, a.count, a.values);
  }
  cudnn_.call<fn::cudnnBackendFinalize>(object);
  return object;
}

std::vector<GraphApi::Object> GraphApi::children(Object object, cudnnBackendAttributeName_t name,
                                                 cudnnBackendDescriptorType_t kind, size_t most) {
  std::vector<Object> room;
  while (room.size() < most) room.push_back(blank(kind));
  return get(object, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, room);
}

std::vector<GraphApi::Object> GraphApi::ranked(Object graph, cudnnBackendHeurMode_t mode,
                                               size_t most) {
  Object heuristics =
      build(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
            {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, &graph},
             {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode}});
  return children(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                  most);
}

GraphApi::Object GraphApi::engine_of(Object config) {
  return children(config, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
}

GraphApi::Object GraphApi::plan_for(Object config) {
  try {
    return build(
        CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
        {{CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, &cudnn_.handle},
         {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, &config}});
  } catch (const std::runtime_error&) {
    if (!cudnn_.crash_report().empty()) throw;
    return nullptr;
  }
}

size_t GraphApi::workspace(Object plan) {
  return get(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, Longs(1)).at(0);
}

GraphApi::Object GraphApi::pack(const Longs& ids, const std::vector<void*>& memory,
                                void* workspace) {
  const int64_t count = std::ssize(ids);
  return build(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
               {{CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, memory.data(), count},
                {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids.data(), count},
                {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, &workspace}});
}

}  // namespace cudnnshim::selftest
