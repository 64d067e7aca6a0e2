// A CUDA driver on which NVIDIA's real libraries run. It logs each launch and computes nothing.
// See docs/testing.md. Each function serves all of its spellings (_v2, _ptsz...), and leaves out
// the last parameters where it needs none of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <sstream>
#include <string>

#include "tests/stand_ins/export.h"

namespace mock {

enum Result : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  no_device = 100,
  invalid_device = 101,
  invalid_image = 200,
  invalid_context = 201,
  no_binary_for_gpu = 209,
  unsupported_ptx_version = 222,
  invalid_handle = 400,
  not_found = 500,
  not_supported = 801,
};

bool is_logging();
void write_line(const std::string& line);

// One line of MOCK_GPU_LOG, with a space between the words.
template <class... Words>
void log(const char* kind, const Words&... words) {
  if (!is_logging()) return;
  std::ostringstream line;
  ((line << kind) << ... << (std::ostringstream() << ' ' << words).str());
  write_line(line.str());
}

// Logs why the driver says no.
template <class... Words>
Result refuse(Result result, const Words&... reason) {
  log("refused", reason...);
  return result;
}

// A function that refuses by that name, for all that clients look up and have not needed yet.
void* unwritten(const std::string& name);

// Where the caller may have passed null.
template <class Value, class Given>
Result answer(Value* place, const Given& value) {
  if (place != nullptr) *place = static_cast<Value>(value);
  return success;
}

// Never destroyed, because clients go on calling while the process exits.
template <class State>
State& lasting() {
  static State& state = *new State;
  return state;
}

}  // namespace mock
