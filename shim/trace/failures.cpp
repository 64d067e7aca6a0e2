#include "shim/trace/failures.h"

#include <map>
#include <vector>

#include "loader/os/fork_safe_mutex.h"
#include "loader/os/memory.h"
#include "shim/base/lazy.h"
#include "shim/trace/this_thread.h"
#include "shim/trace/values.h"

namespace cudnnshim::trace {
namespace {

// Keeps memory and the trace small in a program whose failures never repeat. After these, only a
// function's first failure with each status is shown.
constexpr size_t most_failures = 1000;

struct Failures {
  struct Seen {
    const char* function;
    uint64_t times;
    bool stands_for_others;
  };
  std::vector<Seen> in_order;
  std::map<std::string, size_t, std::less<>> index_by_key;
  // Finding a library's name can take milliseconds.
  std::map<const void*, std::pair<std::string, uintptr_t>> callers;
};

constinit Lazy<Failures> all_failures;
constinit os::ForkSafeMutex failures_mutex;

std::pair<std::string, uintptr_t> place_of(Failures& failures, const void* caller) {
  {
    const std::lock_guard lock(failures_mutex);
    const auto known = failures.callers.find(caller);
    if (known != failures.callers.end()) return known->second;
  }
  const os::Location place = os::locate(caller);
  const std::lock_guard lock(failures_mutex);
  if (failures.callers.size() >= most_failures) failures.callers.clear();
  return failures.callers[caller] = {place.file.data(), place.offset};
}

// A loop that fails has new buffers and descriptors each time round.
std::string without_addresses(std::string_view text) {
  std::string rest;
  for (size_t at = text.find("0x"); at != std::string_view::npos; at = text.find("0x")) {
    rest += text.substr(0, at + 2);
    text.remove_prefix(std::min(text.find_first_not_of("0123456789abcdef", at + 2), text.size()));
  }
  return rest += text;
}

}  // namespace

std::string note_failure(const Call& call, Status level_status, std::string_view reason) {
  Failures& failures = all_failures.get([] { return std::make_unique<Failures>(); });
  const Signature& function = call.slot.signature();
  const Arguments arguments(function, call.arguments);
  const auto [library, offset] = place_of(failures, call.caller);
  LineBuffer text;
  arguments.write_inputs(text << function.name << '(');
  arguments.write_value(text << ") -> ", function.result, &level_status);
  write_escaped(text << ", called from ", library, false);
  text << '+';
  write_address(text, from_bits<const void*>(offset));
  if (!reason.empty()) write_escaped(text << ". cuDNN says: ", reason, false);
  std::string key = without_addresses(view(text));

  const std::lock_guard lock(failures_mutex);
  const bool is_past_limit =
      failures.in_order.size() >= most_failures && !failures.index_by_key.contains(key);
  if (is_past_limit) key = function.name + std::to_string(level_status);
  const auto [entry, is_new] = failures.index_by_key.try_emplace(key, failures.in_order.size());
  if (is_new) failures.in_order.push_back({function.name, 0, is_past_limit});
  ++failures.in_order.at(entry->second).times;
  if (!is_new) return {};
  LineBuffer line;
  line << "[cudnnshim] " << this_thread().id << " failure " << entry->second + 1 << ": ";
  return std::string(view(line << view(text) << '\n'));
}

std::string repeat_counts() {
  const Failures* failures = all_failures.peek();
  // On Windows the lock's holder may have been ended by the exit.
  const std::unique_lock lock(failures_mutex, std::try_to_lock);
  if (failures == nullptr || !lock) return {};
  LineBuffer text;
  for (size_t i = 0; i < failures->in_order.size(); ++i) {
    const Failures::Seen& seen = failures->in_order[i];
    if (seen.times < 2) continue;
    text << "[cudnnshim] process " << this_thread().process << ": failure " << i + 1 << ", of "
         << seen.function << ", happened " << seen.times << " times"
         << (seen.stands_for_others ? ", with any arguments\n" : "\n");
  }
  return std::string(view(text));
}

void forget_failures() {
  if (Failures* failures = all_failures.peek()) *failures = {};
}

}  // namespace cudnnshim::trace
