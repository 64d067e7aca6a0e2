// A backend that is real cuDNN 9 for descriptors, and writes down the calls that need a GPU.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <map>
#include <span>

#include "tests/stand_ins/control.h"
#include "tests/support/cudnn.h"

namespace cudnnshim::test {

using Arguments = std::span<const uint64_t>;

// A fixture. It records the calls named in `answers`, and every call that computes.
class Recorder {
 public:
  Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  // The calls since the last time, one to a line: descriptors by what they hold, enums by number,
  // pointers from ptr() as @N, and scaling factors that the shim made by value.
  std::string calls();

  // By name. They return the backend's status.
  std::map<std::string, std::function<int(Arguments)>> answers;
  cudnnHandle_t handle = stand_in_handle();

 private:
  static bool intercept(const char* name, const uint64_t* arguments, size_t count, int* status);

  std::string calls_;
};

// A device pointer that nobody follows.
inline void* ptr(uint64_t number) { return from_bits<void*>(number); }

template <class Value>
Value& out(uint64_t argument) {
  return *from_bits<Value*>(argument);
}

// Of the fake driver.
int driver_count(const char* counter);

}  // namespace cudnnshim::test
