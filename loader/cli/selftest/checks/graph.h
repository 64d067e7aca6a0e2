// The graph API's descriptors, made and asked as cudnn-frontend does it.
#pragma once

#include <algorithm>

#include "loader/cli/selftest/checks/cudnn.h"

namespace cudnnshim::selftest {

class GraphApi {
 public:
  using Object = cudnnBackendDescriptor_t;
  using Longs = std::vector<int64_t>;

  struct Attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    const void* values;
    int64_t count = 1;
  };

  explicit GraphApi(Cudnn& cudnn) : cudnn_(cudnn) {}

  Object build(cudnnBackendDescriptorType_t kind, const std::vector<Attribute>& attributes);

  // As many as there is room for.
  template <class Element>
  std::vector<Element> get(Object object, cudnnBackendAttributeName_t name,
                           cudnnBackendAttributeType_t type, std::vector<Element> room) {
    int64_t count = 0;
    cudnn_.call<fn::cudnnBackendGetAttribute>(object, name, type, std::ssize(room), &count,
                                              room.data());
    room.resize(std::min<size_t>(room.size(), count));
    return room;
  }
  std::vector<Object> children(Object object, cudnnBackendAttributeName_t name,
                               cudnnBackendDescriptorType_t kind, size_t most);

  // The configurations of engines that the heuristics offer, best first.
  std::vector<Object> ranked(Object graph, cudnnBackendHeurMode_t mode, size_t most);
  Object engine_of(Object config);
  // Null for an engine that turns out not to take the graph, which is usual.
  Object plan_for(Object config);
  size_t workspace(Object plan);
  // The memory of the tensors that have those ids.
  Object pack(const Longs& ids, const std::vector<void*>& memory, void* workspace);

 private:
  Object blank(cudnnBackendDescriptorType_t kind);

  Cudnn& cudnn_;
};

}  // namespace cudnnshim::selftest
