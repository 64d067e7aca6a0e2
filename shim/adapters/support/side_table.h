// State kept beside a backend descriptor, which is never wrapped.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace cudnnshim::adapters {

// Sharded, so that threads with descriptors of their own rarely meet at a lock.
template <class Value>
class SideTable {
 public:
  // One table for each type of value.
  static SideTable& get() {
    static auto* const table = new SideTable;
    return *table;
  }

  void put(const void* key, Value value) {
    Shard& shard = shard_of(key);
    const std::lock_guard lock(shard.mutex);
    shard.values.insert_or_assign(key, std::move(value));
  }

  std::optional<Value> find(const void* key) {
    Shard& shard = shard_of(key);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.values.find(key);
    return found != shard.values.end() ? std::optional(found->second) : std::nullopt;
  }

  void erase(const void* key) {
    Shard& shard = shard_of(key);
    typename Values::node_type removed;  // Destroyed after the lock is released.
    const std::lock_guard lock(shard.mutex);
    removed = shard.values.extract(key);
  }

 private:
  using Values = std::unordered_map<const void*, Value>;

  struct Shard {
    std::mutex mutex;
    Values values;
  };

  Shard& shard_of(const void* key) {
    return shards_[reinterpret_cast<uintptr_t>(key) % shards_.size()];
  }

  std::array<Shard, 61> shards_;  // A prime, because addresses are aligned.
};

}  // namespace cudnnshim::adapters
