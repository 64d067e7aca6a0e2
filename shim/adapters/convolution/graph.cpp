// The graph API at level 8 on 9. Clients size and index arrays by the counts in their header, so
// an engine's notes and knobs that are new in 9 must not reach them. A configuration's knob choices
// all do: clients save those, and rebuild the plan from them.
#include <algorithm>
#include <vector>

#include "shim/adapters/support/owned.h"

namespace cudnnshim::adapters {
namespace {

using Object = cudnnBackendDescriptor_t;

// More notes or knobs than any one engine has.
constexpr size_t room = CUDNN_KNOB_TYPE_COUNTS;

struct Query {
  Object object;
  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;

  template <class Element>
  void fetch(std::vector<Element>& elements) const {
    int64_t count = 0;
    check(real::cudnnBackendGetAttribute(object, name, type, std::ssize(elements), &count,
                                         elements.data()));
    elements.resize(std::min(elements.size(), static_cast<size_t>(count)));
  }
};

// These two write at most `capacity` elements, and return how many the level knows in all.
template <class Note>
int64_t known_notes(const Query& query, int64_t capacity, void* array) {
  std::vector<Note> notes(room);
  query.fetch(notes);
  std::erase_if(notes, [](Note note) { return !level_knows(note); });
  std::copy_n(notes.begin(), std::min(capacity, std::ssize(notes)), static_cast<Note*>(array));
  return std::ssize(notes);
}

// The backend fills descriptors that the caller made. So look at all knobs in our own, and then
// ask again with the client's in the places of the knobs that it knows.
int64_t known_knobs(const Query& query, int64_t capacity, void* array) {
  std::vector<OwnedGraphObject> owned;
  const auto fresh = [&]() -> Object {
    return owned.emplace_back(CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR);
  };
  std::vector<Object> knobs(room);
  std::ranges::generate(knobs, fresh);
  query.fetch(knobs);

  int64_t known = 0;
  for (Object& knob : knobs) {
    std::vector<cudnnBackendKnobType_t> type(1);
    Query{knob, CUDNN_ATTR_KNOB_INFO_TYPE, CUDNN_TYPE_KNOB_TYPE}.fetch(type);
    const bool is_known = level_knows(type.at(0));
    knob = is_known && known < capacity ? static_cast<Object*>(array)[known] : fresh();
    if (is_known) ++known;
  }
  if (capacity > 0 && known > 0) query.fetch(knobs);
  return known;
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
      return real::cudnnBackendGetAttribute(object, name, type, requested, count, array);
  }
  if (count != nullptr) *count = capacity > 0 ? std::min(known, capacity) : known;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace cudnnshim::adapters
