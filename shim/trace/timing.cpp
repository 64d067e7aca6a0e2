#include "shim/trace/timing.h"

#include <chrono>

#include "loader/formats/names.h"
#include "loader/os/libraries.h"
#include "shim/base/lazy.h"
#include "shim/base/log.h"
#include "shim/trace/best_effort.h"
#include "shim/trace/questions.h"
#include "shim/trace/values.h"

namespace cudnnshim::trace {
namespace {

// Values of CUresult. Those from 700 to 799 are a kernel's faults, but for a destroyed context.
constexpr int not_waited = -1;
constexpr int uncorrectable_memory_error = 214;
constexpr int context_is_destroyed = 709;

bool is_gpu_fault(int result) {
  return result == uncorrectable_memory_error ||
         (result / 100 == 7 && result != context_is_destroyed);
}

struct StreamDriver {
  explicit StreamDriver(const os::Module& module) {
    const auto find = [&]<class Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(os::symbol(module, name));
    };
    find(is_capturing, "cuStreamIsCapturing");
    find(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
    find(synchronize, "cuStreamSynchronize");
    find(error_name, "cuGetErrorName");
  }

  int (*is_capturing)(cudaStream_t, int*) = nullptr;
  int (*exchange_capture_mode)(int*) = nullptr;
  int (*synchronize)(cudaStream_t) = nullptr;
  int (*error_name)(int, const char**) = nullptr;
};

constinit Lazy<StreamDriver> stream_driver;
constinit std::atomic<bool> has_blamed{false};

// Null until someone else has loaded it.
const StreamDriver* loaded_driver() {
  if (const StreamDriver* known = stream_driver.peek()) return known;
  const os::Module module = os::loaded(loader::driver_name);
  if (module.handle == nullptr) return nullptr;
  return &stream_driver.get([&] { return std::make_unique<StreamDriver>(module); });
}

std::optional<cudaStream_t> stream_of_call(const Call& call) {
  const Arguments arguments(call.slot.signature(), call.arguments);
  if (const auto given = arguments.first_of(Kind::stream)) return from_bits<cudaStream_t>(*given);
  auto* handle = from_bits<cudnnHandle_t>(arguments.first_of(Kind::handle).value_or(0));
  cudaStream_t stream = nullptr;
  const bool is_known = is_safe_to_ask_about(handle) && ask<fn::cudnnGetStream>(handle, &stream);
  return is_known ? std::optional(stream) : std::nullopt;
}

// Waiting would invalidate a capture on this stream, and on the legacy stream that of any blocking
// one. The driver tells of the second as an error, and does no harm in telling.
int wait_unless_capturing(const StreamDriver& driver, cudaStream_t stream) {
  if (driver.synchronize == nullptr) return not_waited;
  int capture = 0;
  if (driver.is_capturing != nullptr) {
    if (const int result = driver.is_capturing(stream, &capture); result != 0) return result;
  }
  if (capture != 0) return not_waited;
  // In the default mode, a capture on another stream forbids unsafe calls to every thread.
  int mode = 2;  // CU_STREAM_CAPTURE_MODE_RELAXED
  const bool is_relaxed =
      driver.exchange_capture_mode != nullptr && driver.exchange_capture_mode(&mode) == 0;
  const int result = driver.synchronize(stream);
  if (is_relaxed) driver.exchange_capture_mode(&mode);
  return result;
}

// Once, because a fault ruins its context, and every later wait tells of it again.
void blame(const StreamDriver& driver, const Call& call, int fault, bool was_earlier) {
  if (has_blamed.exchange(true)) return;
  const char* name = nullptr;
  if (driver.error_name != nullptr) driver.error_name(fault, &name);
  const Signature& function = call.slot.signature();
  LineBuffer text;
  text << "the GPU faulted with " << (name != nullptr ? name : "a CUDA error") << " (" << fault
       << (was_earlier ? ") before " : ") in ") << function.name << '(';
  Arguments(function, call.arguments).write_inputs(text);
  text << (was_earlier ? "). That call is not the cause: check the program's earlier kernels"
                       : "). Check that its buffers are on the GPU, and as large as it says");
  log(LogLevel::error, view(text));
}

int wait_for(const Call& call, bool is_before) {
  int result = not_waited;
  best_effort([&] {
    const os::OwnWork own_work;
    const StreamDriver* driver = loaded_driver();
    const auto stream = driver != nullptr ? stream_of_call(call) : std::nullopt;
    if (!stream) return;
    result = wait_unless_capturing(*driver, *stream);
    if (is_gpu_fault(result)) blame(*driver, call, result, is_before);
  });
  return result;
}

}  // namespace

uint64_t now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<uint64_t>(std::chrono::nanoseconds(time).count());
}

bool waits_for_gpu(const Slot& slot) { return slot.has(Role::computes) && settings().sync; }

Timed timed_call(const Call& call, Serve serve) {
  if (!waits_for_gpu(call.slot)) return on_host_clock([&] { return serve(call); });
  const int before = wait_for(call, true);
  const uint64_t start = now();
  Word result = serve(call);
  // Our questions to cuDNN could overwrite its reason. What it has queued shows at the next wait.
  const int after = result == 0 ? wait_for(call, false) : not_waited;
  if (is_gpu_fault(after) && !is_gpu_fault(before)) {
    result = to_bits(status_at(level(), CUDNN_STATUS_EXECUTION_FAILED));
  }
  return {result, start, now(), after == 0};
}

bool has_failed(const Signature& function, Word result) {
  return function.result.kind == Kind::enumeration && result != 0;
}

}  // namespace cudnnshim::trace
