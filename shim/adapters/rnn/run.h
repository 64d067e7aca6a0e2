// What one legacy compute call must be turned into for _v8.
#pragma once

#include <initializer_list>
#include <memory>

#include "shim/adapters/rnn/config.h"
#include "shim/adapters/rnn/sequence.h"

namespace cudnnshim::adapters {

class RnnRun {
 public:
  // A state tensor as the client passes it. With null data its descriptor is not looked at.
  struct State {
    Tensor descriptor;
    const void* data;
  };

  RnnRun(Handle handle, Rnn rnn, RnnData x);

  [[nodiscard]] Rnn rnn() const { return own_ ? *own_ : client_; }

  // _v8 has one descriptor for all hidden states and one for all cell states, and wants exactly
  // three dimensions. These check the client's, and make that one.
  [[nodiscard]] OwnedTensor hidden(std::initializer_list<State> states) const;
  [[nodiscard]] OwnedTensor cell(std::initializer_list<State> states) const;

  // In bytes, after checking that the client's descriptor holds that much.
  [[nodiscard]] size_t weights_size(Filter weights) const;

 private:
  [[nodiscard]] OwnedTensor state(int width, std::initializer_list<State> states) const;

  Handle handle_;
  Rnn client_;
  BatchShape x_;
  RnnConfig config_;
  std::shared_ptr<const OwnedRnn> own_;
};

}  // namespace cudnnshim::adapters
