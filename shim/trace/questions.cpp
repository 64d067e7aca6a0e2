#include "shim/trace/questions.h"

#include <vector>

#include "loader/os/fork_safe_mutex.h"
#include "loader/os/thread.h"
#include "shim/base/default_floats.h"
#include "shim/base/lazy.h"
#include "shim/base/level.h"
#include "shim/base/slot.h"
#include "shim/guard/crash.h"
#include "shim/session/session.h"
#include "shim/trace/this_thread.h"

namespace cudnnshim::trace {
namespace {

// More than any of the getters reads.
constexpr size_t object_size = 512;
constexpr size_t longest_reason = 8192;

struct KnownCode {
  std::atomic<os::Code> code{nullptr};
  std::atomic<bool> is_looked_up{false};
};
constinit Lazy<std::vector<KnownCode>> known_code;

// Indexed by a thread's serial. A thread-local string would be gone before the last calls at exit.
struct KeptReason {
  unsigned thread = 0;
  std::string text;
};
using KeptReasons = std::array<KeptReason, 1024>;
constinit Lazy<KeptReasons> kept_reasons;
constinit os::ForkSafeMutex reasons_mutex;

os::Code code_of(int function) {
  if (guard::has_crashed() || backend() == nullptr) return nullptr;
  KnownCode& known = known_code.get(
      [] { return std::make_unique<std::vector<KnownCode>>(all_signatures().size()); })[function];
  if (!known.is_looked_up) {
    const os::OwnWork own_work;
    known.code = backend()->find(all_signatures()[function].name);
    known.is_looked_up = true;
  }
  return known.code;
}

void read_reason(std::span<char> room) {
  using Function = fn::cudnnGetLastErrorString;
  if (const os::Code code = code_of(Function::info.id)) {
    reinterpret_cast<Function::Type*>(code)(room.data(), room.size());
  }
}

}  // namespace

bool is_safe_to_ask_about(const void* object) { return can_read(object, object_size); }

bool ask(int function, const Word* arguments) {
  const os::Code code = code_of(function);
  if (code == nullptr) return false;
  const DefaultFloats floats;  // Some getters convert numbers.
  if (all_slots()[function]->invoke(code, arguments) == 0) return true;
  std::array<char, 2> ours{};
  read_reason(ours);
  return false;
}

std::string take_reason() {
  std::string reason(longest_reason, '\0');
  read_reason(reason);
  reason.resize(reason.find('\0'));
  // A failure that gives no reason leaves the last one standing, as in cuDNN.
  if (reason.empty() || level() < 9) return reason;
  KeptReasons& all = kept_reasons.get([] { return std::make_unique<KeptReasons>(); });
  const unsigned thread = this_thread().serial;
  const std::lock_guard lock(reasons_mutex);
  all[thread % all.size()] = {thread, reason};
  return reason;
}

void hand_over_reason(char* message, size_t max_size) {
  KeptReasons* all = kept_reasons.peek();
  if (all == nullptr) return;
  std::string reason;
  {
    const os::KeptError kept_error;
    const unsigned thread = this_thread().serial;
    const std::lock_guard lock(reasons_mutex);
    if (KeptReason& kept = (*all)[thread % all->size()]; kept.thread == thread) {
      reason.swap(kept.text);
    }
  }
  if (message != nullptr && max_size != 0 && message[0] == '\0') {
    message[reason.copy(message, max_size - 1)] = '\0';
  }
}

}  // namespace cudnnshim::trace
