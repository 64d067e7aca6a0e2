#include "shim/trace/summary.h"

#include <algorithm>
#include <map>
#include <vector>

#include "loader/os/fork_safe_mutex.h"
#include "shim/base/default_floats.h"
#include "shim/base/lazy.h"
#include "shim/trace/best_effort.h"
#include "shim/trace/plans.h"
#include "shim/trace/this_thread.h"
#include "shim/trace/values.h"

namespace cudnnshim::trace {
namespace {

// Keeps memory flat in a program whose shapes never repeat.
constexpr size_t most_shapes = 1000;

struct Totals {
  void add(bool has_failed, const Timed& timed) {
    calls.fetch_add(1, std::memory_order_relaxed);
    if (has_failed) failures.fetch_add(1, std::memory_order_relaxed);
    if (timed.is_gpu_time) waits.fetch_add(1, std::memory_order_relaxed);
    nanoseconds.fetch_add(timed.end - timed.start, std::memory_order_relaxed);
  }

  void clear() { calls = failures = waits = nanoseconds = 0; }

  std::atomic<uint64_t> calls{0};
  std::atomic<uint64_t> failures{0};
  std::atomic<uint64_t> waits{0};
  std::atomic<uint64_t> nanoseconds{0};
};

using ByShape = std::map<std::string, Totals, std::less<>>;
struct Shapes {
  ByShape convolutions;
  ByShape plans;
};

constinit std::array<Lazy<std::vector<Totals>>, lane_count> function_totals;
constinit Lazy<Shapes> shape_totals;
constinit os::ForkSafeMutex shapes_mutex;

Totals& totals_of_function(const Slot& slot) {
  return function_totals[own_lane()].get(
      [] { return std::make_unique<std::vector<Totals>>(all_signatures().size()); })[slot.function];
}

Totals& totals_of_shape(ByShape Shapes::*kind, std::string_view shape) {
  ByShape& shapes = shape_totals.get([] { return std::make_unique<Shapes>(); }).*kind;
  const std::lock_guard lock(shapes_mutex);
  auto known = shapes.find(shape);
  if (known == shapes.end()) {
    const std::string_view key = shapes.size() < most_shapes ? shape : "all further shapes";
    known = shapes.try_emplace(std::string(key)).first;
  }
  return known->second;
}

Totals& totals_of_convolution(const Call& call) {
  const Signature& function = call.slot.signature();
  const Arguments arguments(function, call.arguments);
  LineBuffer shape;
  shape << function.name;
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    const ParameterInfo& parameter = function.parameters[i];
    if (parameter.value.kind != Kind::descriptor && parameter.value.kind != Kind::enumeration)
      continue;
    arguments.write_argument(shape << ' ' << parameter.name << '=', i);
  }
  return totals_of_shape(&Shapes::convolutions, view(shape));
}

struct Row {
  void add(const Totals& totals) {
    nanoseconds += totals.nanoseconds;
    calls += totals.calls;
    failures += totals.failures;
    waits += totals.waits;
  }

  std::string_view name;
  uint64_t nanoseconds = 0, calls = 0, failures = 0, waits = 0;
};

std::vector<Row> rows_of(const ByShape& shapes) {
  std::vector<Row> rows;
  for (const auto& [shape, totals] : shapes) rows.emplace_back(Row{shape}).add(totals);
  return rows;
}

std::string table(std::vector<Row> rows, std::string_view heading) {
  std::erase_if(rows, [](const Row& row) { return row.calls == 0; });
  if (rows.empty()) return {};
  std::ranges::sort(rows, std::greater{}, &Row::nanoseconds);
  const bool has_waited = std::ranges::any_of(rows, &Row::waits);
  std::string text = fmt::format("{:>10} {:>8} {:>12} {:>10}  {}\n", "calls", "failed",
                                 has_waited ? "ms" : "host ms", "us each", heading);
  const DefaultFloats floats;
  for (const Row& row : rows) {
    const double microseconds = static_cast<double>(row.nanoseconds) / 1e3;
    text +=
        fmt::format("{:>10} {:>8} {:>12.3f} {:>10.2f}  {}", row.calls, row.failures,
                    microseconds / 1e3, microseconds / static_cast<double>(row.calls), row.name);
    text += row.waits == 0           ? "\n"
            : row.waits == row.calls ? " (GPU time)\n"
                                     : fmt::format(" (GPU time for {} calls)\n", row.waits);
  }
  return text;
}

}  // namespace

Word count_call(const Call& call, Serve serve) {
  Totals* function = nullptr;
  Totals* shape = nullptr;
  best_effort([&] {
    function = &totals_of_function(call.slot);
    if (call.slot.has(Role::convolves)) shape = &totals_of_convolution(call);
    if (call.slot.has(Role::runs_plan)) shape = &totals_of_shape(&Shapes::plans, plan_of(call));
  });
  const Timed timed = timed_call(call, serve);
  for (Totals* totals : {function, shape}) {
    if (totals != nullptr) totals->add(has_failed(call.slot.signature(), timed.result), timed);
  }
  return timed.result;
}

std::string summary_table() {
  std::vector<Row> functions;
  for (const Signature& function : all_signatures()) functions.push_back({function.name});
  for (const auto& lane : function_totals) {
    const std::vector<Totals>* totals = lane.peek();
    for (size_t i = 0; totals != nullptr && i < totals->size(); ++i) functions[i].add((*totals)[i]);
  }
  std::string text = table(functions, "function");
  const Shapes* shapes = shape_totals.peek();
  // On Windows the lock's holder may have been ended by the exit.
  if (const std::unique_lock lock(shapes_mutex, std::try_to_lock); lock && shapes != nullptr) {
    text += table(rows_of(shapes->convolutions), "convolution");
    text += table(rows_of(shapes->plans), "plan of the graph API");
  }
  return text;
}

// They stay where they are, because the fork may have come from inside a call.
void forget_counts() {
  for (const auto& lane : function_totals) {
    if (std::vector<Totals>* all = lane.peek()) std::ranges::for_each(*all, &Totals::clear);
  }
  if (Shapes* shapes = shape_totals.peek()) {
    for (ByShape* kind : {&shapes->convolutions, &shapes->plans}) {
      for (auto& [shape, totals] : *kind) totals.clear();
    }
  }
}

}  // namespace cudnnshim::trace
