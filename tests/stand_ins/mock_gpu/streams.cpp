#include "tests/stand_ins/mock_gpu/streams.h"

#include <atomic>
#include <cstring>
#include <optional>

#include "tests/stand_ins/mock_gpu/context.h"

namespace mock {

struct Stream {
  int id = 0;
  unsigned flags = 0;
  int priority = 0;
};

struct Event {
  uint64_t launches_before = 0;
};

// cuDNN 9 captures graphs to time them. Their work is logged while it is captured.
struct Graph {
  uint64_t launches = 0;
};

namespace {

std::atomic<int> streams_made;
std::atomic<uint64_t> launches;
thread_local std::optional<uint64_t> capture_start;

// The handles 0, 1 and 2 are default streams.
Stream facts_of(const Stream* stream) {
  return reinterpret_cast<uintptr_t>(stream) <= 2 ? Stream{} : *stream;
}

template <class Object>
Result destroy(Object* object) {
  delete object;
  return success;
}

}  // namespace

std::string name_of(const Stream* stream) { return 's' + std::to_string(facts_of(stream).id); }

void count_launch() { ++launches; }

FAKE_EXPORT Result cuStreamCreateWithPriority(Stream** stream, unsigned flags, int priority) {
  *stream = new Stream{++streams_made, flags, priority};
  log("stream", name_of(*stream));
  return success;
}

FAKE_EXPORT Result cuStreamCreate(Stream** stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

FAKE_EXPORT Result cuStreamSynchronize(Stream* stream) {
  log("wait", name_of(stream));
  return success;
}

FAKE_EXPORT Result cuStreamWaitEvent(Stream* stream) {
  log("order", name_of(stream));
  return success;
}

FAKE_EXPORT Result cuStreamGetFlags(Stream* stream, unsigned* flags) {
  return answer(flags, facts_of(stream).flags);
}

FAKE_EXPORT Result cuStreamGetPriority(Stream* stream, int* priority) {
  return answer(priority, facts_of(stream).priority);
}

FAKE_EXPORT Result cuStreamGetId(Stream* stream, uint64_t* id) {
  return answer(id, facts_of(stream).id + 1);
}

FAKE_EXPORT Result cuStreamGetDevice(Stream* /*stream*/, int* device) { return answer(device, 0); }

FAKE_EXPORT Result cuStreamGetGreenCtx(Stream* /*stream*/, void** green) {
  return answer(green, nullptr);
}

FAKE_EXPORT Result cuStreamGetCtx(Stream* /*stream*/, void** context) {
  return answer(context, the_context());
}

FAKE_EXPORT Result cuStreamGetCtx_v2(Stream* stream, void** context, void** green) {
  cuStreamGetGreenCtx(stream, green);
  return cuStreamGetCtx(stream, context);
}

FAKE_EXPORT Result cuStreamGetAttribute(Stream* /*stream*/, int /*attribute*/, void* value) {
  std::memset(value, 0, 64);
  return success;
}

FAKE_EXPORT Result cuStreamAddCallback(Stream* stream, void (*call)(Stream*, Result, void*),
                                       void* data) {
  call(stream, success, data);
  return success;
}

FAKE_EXPORT Result cuLaunchHostFunc(Stream* /*stream*/, void (*call)(void*), void* data) {
  call(data);
  return success;
}

FAKE_EXPORT Result cuStreamDestroy(Stream* stream) { return destroy(stream); }
FAKE_EXPORT Result cuStreamQuery() { return success; }
FAKE_EXPORT Result cuStreamSetAttribute() { return success; }
FAKE_EXPORT Result cuStreamCopyAttributes() { return success; }

FAKE_EXPORT Result cuEventCreate(Event** event) {
  *event = new Event;
  return success;
}
FAKE_EXPORT Result cuEventDestroy(Event* event) { return destroy(event); }
FAKE_EXPORT Result cuEventRecord(Event* event) { return answer(&event->launches_before, launches); }
FAKE_EXPORT Result cuEventRecordWithFlags(Event* event) { return cuEventRecord(event); }
FAKE_EXPORT Result cuEventQuery() { return success; }

FAKE_EXPORT Result cuEventSynchronize() {
  log("wait", "event");
  return success;
}

// So a search by time is repeatable, and prefers the fewest launches.
FAKE_EXPORT Result cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  const auto between = static_cast<double>(end->launches_before - start->launches_before);
  return answer(milliseconds, 0.01 + 0.1 * between);
}

FAKE_EXPORT Result cuStreamIsCapturing(Stream* /*stream*/, int* status) {
  return answer(status, capture_start.has_value());
}

FAKE_EXPORT Result cuStreamGetCaptureInfo(Stream* stream, int* status, uint64_t* id) {
  answer(id, 1);
  return cuStreamIsCapturing(stream, status);
}

FAKE_EXPORT Result cuStreamBeginCapture() { return answer(&capture_start, launches.load()); }

FAKE_EXPORT Result cuStreamEndCapture(Stream* /*stream*/, Graph** graph) {
  if (!capture_start) return refuse(invalid_value, "the end of a capture that had not begun");
  *graph = new Graph{launches - *capture_start};
  capture_start.reset();
  return success;
}

FAKE_EXPORT Result cuGraphInstantiate(Graph** ready, Graph* graph) {
  *ready = new Graph(*graph);
  return success;
}

FAKE_EXPORT Result cuGraphInstantiateWithFlags(Graph** ready, Graph* graph) {
  return cuGraphInstantiate(ready, graph);
}

FAKE_EXPORT Result cuGraphGetNodes(Graph* graph, void* nodes, size_t* count) {
  return answer(count, nodes != nullptr ? 0 : graph->launches);
}

FAKE_EXPORT Result cuGraphLaunch(Graph* graph, Stream* stream) {
  log("graph", graph->launches, name_of(stream));
  launches += graph->launches;
  return success;
}

FAKE_EXPORT Result cuGraphDestroy(Graph* graph) { return destroy(graph); }
FAKE_EXPORT Result cuGraphExecDestroy(Graph* graph) { return destroy(graph); }
FAKE_EXPORT Result cuThreadExchangeStreamCaptureMode() { return success; }

}  // namespace mock
