// The graph API at level 8 on 9. Clients size and index arrays by the counts in their header, so
// an engine's notes and knobs that are new in 9 must not reach them. A configuration's knob choices
// all do: clients save those, and rebuild the plan from them.
#include "shim/adapters/convolution/graph_query.h"

namespace cudnnshim::adapters {
namespace {

// These two write at most `capacity` elements, and return how many the level knows in all.
template <class Note>
int64_t known_notes(const Query& query, int64_t capacity, void* array) {
  auto notes = query.values<Note>(Query::room);
  std::erase_if(notes, [](Note note) { return !level_knows(note); });
  std::copy_n(notes.begin(), std::min(capacity, std::ssize(notes)), static_cast<Note*>(array));
  return std::ssize(notes);
}

int64_t known_knobs(const Query& query, int64_t capacity, void* array) {
  const auto is_known = [](Object knob) {
    const Query type{knob, CUDNN_ATTR_KNOB_INFO_TYPE, CUDNN_TYPE_KNOB_TYPE};
    return level_knows(type.values<cudnnBackendKnobType_t>().at(0));
  };
  return query.fetch_some(CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, Query::room, is_known, capacity,
                          array);
}

}  // namespace

Status backend_get_attribute(Object object, cudnnBackendAttributeName_t name,
                             cudnnBackendAttributeType_t type, int64_t requested, int64_t* count,
                             void* array) {
  const Query query{object, name, type};
  const int64_t capacity = array != nullptr ? std::max<int64_t>(requested, 0) : 0;
  int64_t known = 0;
  switch (name) {
    case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE:
      known = known_notes<cudnnBackendNumericalNote_t>(query, capacity, array);
      break;
    case CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE:
      known = known_notes<cudnnBackendBehaviorNote_t>(query, capacity, array);
      break;
    case CUDNN_ATTR_ENGINE_KNOB_INFO:
      known = known_knobs(query, capacity, array);
      break;
    default:
      return backend_get_sound_engines(object, name, type, requested, count, array);
  }
  if (count != nullptr) *count = capacity > 0 ? std::min(known, capacity) : known;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace cudnnshim::adapters
