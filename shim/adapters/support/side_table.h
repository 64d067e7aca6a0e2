// State kept beside a backend descriptor, which is never wrapped.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>

#include "loader/os/fork_safe_mutex.h"
#include "shim/base/lazy.h"

namespace cudnnshim::adapters {

// Sharded, so that threads with descriptors of their own rarely meet at a lock. A prime, because
// addresses are aligned. A fork takes every lock, and ThreadSanitizer allows a thread only 64.
#ifdef __SANITIZE_THREAD__
constexpr size_t shard_count = 7;
#else
constexpr size_t shard_count = 61;
#endif

inline size_t shard_of(const void* key) { return reinterpret_cast<uintptr_t>(key) % shard_count; }

// All tables share these.
inline os::ForkSafeMutex& mutex_for(const void* key) {
  struct alignas(64) OwnCacheLine {
    os::ForkSafeMutex mutex;
  };
  static constinit std::array<OwnCacheLine, shard_count> shards;
  return shards[shard_of(key)].mutex;
}

// A value is destroyed only after the lock is released, because that may call cuDNN.
template <class Value>
class SideTable {
 public:
  // One table for each type of value.
  static SideTable& get() {
    static constinit Lazy<SideTable> table;
    return table.get();
  }

  void put(const void* key, Value value) {
    const std::lock_guard lock(mutex_for(key));
    std::swap(shards_[shard_of(key)][key], value);
  }

  std::optional<Value> find(const void* key) {
    const Values& values = shards_[shard_of(key)];
    const std::lock_guard lock(mutex_for(key));
    const auto found = values.find(key);
    return found != values.end() ? std::optional(found->second) : std::nullopt;
  }

  void erase(const void* key) {
    typename Values::node_type removed;
    const std::lock_guard lock(mutex_for(key));
    removed = shards_[shard_of(key)].extract(key);
  }

 private:
  using Values = std::unordered_map<const void*, Value>;

  std::array<Values, shard_count> shards_;
};

}  // namespace cudnnshim::adapters
