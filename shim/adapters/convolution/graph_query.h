// Reading the attributes of the graph API's descriptors.
#pragma once

#include <algorithm>
#include <vector>

#include "shim/adapters/support/owned.h"

namespace cudnnshim::adapters {

using Object = cudnnBackendDescriptor_t;

struct Query {
  // More notes or knobs than any one engine has.
  static constexpr size_t room = CUDNN_KNOB_TYPE_COUNTS;

  template <class Element>
  void fetch(std::vector<Element>& elements) const {
    int64_t count = 0;
    check(real::cudnnBackendGetAttribute(object, name, type, std::ssize(elements), &count,
                                         elements.data()));
    elements.resize(std::min(elements.size(), static_cast<size_t>(count)));
  }

  template <class Element>
  [[nodiscard]] std::vector<Element> values(size_t most = 1) const {
    std::vector<Element> elements(most);
    fetch(elements);
    return elements;
  }

  // For a list of descriptors, of which the client is to see only some. The backend fills those
  // that the caller made. So look at all in our own, and then ask again with the client's in the
  // places of those that are kept. Writes at most `capacity`, and returns how many are kept in all.
  template <class Keeps>
  int64_t fetch_some(cudnnBackendDescriptorType_t kind, size_t most, Keeps keeps, int64_t capacity,
                     void* array) const {
    std::vector<OwnedGraphObject> owned;
    const auto fresh = [&]() -> Object { return owned.emplace_back(kind); };
    std::vector<Object> all(most);
    std::ranges::generate(all, fresh);
    fetch(all);

    int64_t kept = 0;
    size_t asked = 0;
    for (size_t i = 0; i < all.size(); ++i) {
      const bool is_kept = keeps(all[i]);
      const bool is_given = is_kept && kept < capacity;
      if (kept < capacity) all[i] = is_given ? static_cast<Object*>(array)[kept] : fresh();
      if (is_given) asked = i + 1;
      if (is_kept) ++kept;
    }
    all.resize(asked);
    if (asked > 0) fetch(all);
    return kept;
  }

  Object object;
  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;
};

}  // namespace cudnnshim::adapters
