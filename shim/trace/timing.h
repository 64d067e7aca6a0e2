// Makes a call and times it. With CUDNNSHIM_SYNC, that waits for the GPU.
#pragma once

#include "shim/base/slot.h"

namespace cudnnshim::trace {

using Serve = Word (*)(const Call&);

uint64_t now();  // In nanoseconds, as all times here.

struct Timed {
  Word result = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  bool is_gpu_time = false;
};

template <class Make>
Timed on_host_clock(Make make) {
  const uint64_t start = now();
  const Word result = make();
  return {result, start, now()};
}

bool waits_for_gpu(const Slot& slot);

// A fault on the GPU that the wait reveals becomes the call's result.
Timed timed_call(const Call& call, Serve serve);

bool has_failed(const Signature& function, Word result);

}  // namespace cudnnshim::trace
