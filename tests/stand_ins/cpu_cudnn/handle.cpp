// Handles, their streams, and the calls that real cuDNN cannot answer without a device.
#include <array>
#include <cstring>

#include "tests/stand_ins/cpu_cudnn/driver.h"
#include "tests/stand_ins/cpu_cudnn/tensor.h"

namespace cudnnshim::cpu {
namespace {

struct Context {
  std::array<char, 1 << 20> zeros{};  // What real cuDNN takes for its own handle.
  cudaStream_t stream = nullptr;
};

Context& context_of(Handle handle) {
  require(handle != nullptr, "the handle is null");
  return *reinterpret_cast<Context*>(handle);
}

void create(Handle* handle) { *handle = reinterpret_cast<Handle>(new Context); }
void destroy(Handle handle) { delete &context_of(handle); }
void set_stream(Handle handle, cudaStream_t stream) { context_of(handle).stream = stream; }
void get_stream(Handle handle, cudaStream_t* stream) { *stream = context_of(handle).stream; }

constexpr size_t dropout_states_size = 4096;

void get_dropout_states_size(Handle /*handle*/, size_t* size) { *size = dropout_states_size; }

// The states begin with the generator's one number.
void set_dropout(cudnnDropoutDescriptor_t dropout, Handle handle, float share, void* states,
                 size_t size, unsigned long long seed) {
  if (states == nullptr) {
    return real<fn::cudnnSetDropoutDescriptor>(dropout, handle, share, states, size, seed);
  }
  const Space space(states, size, dropout_states_size);
  real<fn::cudnnRestoreDropoutDescriptor>(dropout, handle, share, states, size, seed);
  launch(handle, [=] { std::memcpy(states, &seed, sizeof seed); });
}

const Serve<fn::cudnnCreate, create> serve_create;
const Serve<fn::cudnnDestroy, destroy> serve_destroy;
const Serve<fn::cudnnSetStream, set_stream> serve_set_stream;
const Serve<fn::cudnnGetStream, get_stream> serve_get_stream;
const Serve<fn::cudnnDropoutGetStatesSize, get_dropout_states_size> serve_dropout_states_size;
const Serve<fn::cudnnSetDropoutDescriptor, set_dropout> serve_set_dropout;

}  // namespace

void launch(Handle handle, std::function<void()> work) {
  enqueue(context_of(handle).stream, std::move(work));
}

}  // namespace cudnnshim::cpu
