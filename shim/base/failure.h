// How an adapter gives up. The slot's thunk turns the exception into the call's status.
#pragma once

#include <stdexcept>
#include <string>

#include "shim/base/status.h"

namespace cudnnshim {

// A reason is logged once per function. Without one, the status speaks for itself, as in cuDNN.
class Failure : public std::runtime_error {
 public:
  explicit Failure(Status status, const std::string& reason = {})
      : std::runtime_error(reason), status_(status) {}

  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

// Without the shim, the program would not have started or would have died here.
class Unavailable : public Failure {
 public:
  using Failure::Failure;
};

inline void check(Status status) {
  if (status != CUDNN_STATUS_SUCCESS) throw Failure(status);
}

inline void require(bool condition, Status otherwise = CUDNN_STATUS_BAD_PARAM) {
  if (!condition) throw Failure(otherwise);
}

template <class... Pointers>
void require_non_null(Pointers... pointers) {
  require(((pointers != nullptr) && ...));
}

[[noreturn]] inline void refuse(const std::string& reason) {
  throw Failure(CUDNN_STATUS_NOT_SUPPORTED, reason);
}

}  // namespace cudnnshim
