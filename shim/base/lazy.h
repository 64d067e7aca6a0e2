// A value that is made on first use, and never destroyed: hosts call cuDNN from destructors at
// exit.
#pragma once

#include <atomic>
#include <memory>

namespace cudnnshim {

// Racing threads all make one, and the first is kept. A lock could deadlock with the system's own,
// which a thread holds while it calls us from a library's constructor, and a forked child could
// inherit it held. Both go for the lock behind a function's static variable too.
template <class Value>
class Lazy {
 public:
  template <class Make>
  Value& get(Make make) {
    Value* first = peek();
    return first != nullptr ? *first : keep_first(make);
  }

  Value& get() {
    return get([] { return std::make_unique<Value>(); });
  }

  [[nodiscard]] Value* peek() const { return value_.load(std::memory_order_acquire); }

 private:
  template <class Make>
  [[gnu::noinline]] Value& keep_first(Make make) {
    std::unique_ptr<Value> ours = make();
    Value* first = nullptr;
    return value_.compare_exchange_strong(first, ours.get()) ? *ours.release() : *first;
  }

  std::atomic<Value*> value_{nullptr};
};

}  // namespace cudnnshim
