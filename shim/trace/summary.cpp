#include "shim/trace/summary.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "shim/trace/best_effort.h"
#include "shim/trace/event.h"

namespace cudnnshim::trace {
namespace {

// Keeps memory flat in a program whose shapes never repeat.
constexpr size_t most_shapes = 1000;

struct Totals {
  void add(bool has_failed, uint64_t time) {
    calls.fetch_add(1, std::memory_order_relaxed);
    if (has_failed) failures.fetch_add(1, std::memory_order_relaxed);
    nanoseconds.fetch_add(time, std::memory_order_relaxed);
  }

  std::atomic<uint64_t> calls{0};
  std::atomic<uint64_t> failures{0};
  std::atomic<uint64_t> nanoseconds{0};
};

struct Counts {
  std::vector<Totals> functions{all_signatures().size()};
  std::mutex mutex;
  std::map<std::string, Totals, std::less<>> shapes;
};

Counts*& counts() {
  static auto* current = new Counts;
  return current;
}

Totals& totals_of_shape(const Call& call) {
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
  const std::lock_guard lock(counts()->mutex);
  auto& shapes = counts()->shapes;
  auto known = shapes.find(view(shape));
  if (known == shapes.end()) {
    const std::string_view key = shapes.size() < most_shapes ? view(shape) : "all further shapes";
    known = shapes.try_emplace(std::string(key)).first;
  }
  return known->second;
}

struct Row {
  uint64_t nanoseconds, calls, failures;
  std::string_view name;
};

void add_row(std::vector<Row>& rows, std::string_view name, const Totals& totals) {
  if (totals.calls != 0) rows.push_back({totals.nanoseconds, totals.calls, totals.failures, name});
}

std::string table(std::vector<Row> rows, std::string_view heading) {
  if (rows.empty()) return {};
  std::ranges::sort(rows, std::greater{}, &Row::nanoseconds);
  std::string text = fmt::format("{:>10} {:>8} {:>12} {:>10}  {}\n", "calls", "failed", "host ms",
                                 "us each", heading);
  for (const Row& row : rows) {
    const double microseconds = static_cast<double>(row.nanoseconds) / 1e3;
    text +=
        fmt::format("{:>10} {:>8} {:>12.3f} {:>10.2f}  {}\n", row.calls, row.failures,
                    microseconds / 1e3, microseconds / static_cast<double>(row.calls), row.name);
  }
  return text;
}

}  // namespace

Word count_call(const Call& call, Word (*serve)(const Call&)) {
  Totals* function = nullptr;
  Totals* shape = nullptr;
  best_effort([&] {
    function = &counts()->functions[call.slot.function];
    if (call.slot.has(Role::convolves)) shape = &totals_of_shape(call);
  });
  const uint64_t start = now();
  const Word result = serve(call);
  const uint64_t duration = now() - start;
  for (Totals* totals : {function, shape}) {
    if (totals != nullptr) totals->add(has_failed(call.slot.signature(), result), duration);
  }
  return result;
}

std::string summary_table() {
  std::vector<Row> functions;
  for (size_t i = 0; i < all_signatures().size(); ++i) {
    add_row(functions, all_signatures()[i].name, counts()->functions[i]);
  }
  std::vector<Row> shapes;
  // On Windows the lock's holder may have been ended by the exit.
  if (const std::unique_lock lock(counts()->mutex, std::try_to_lock); lock) {
    for (const auto& [shape, totals] : counts()->shapes) add_row(shapes, shape, totals);
  }
  return table(functions, "function") + table(shapes, "convolution");
}

// The parent's are left as they are: another of its threads may have been changing them.
void forget_counts() { counts() = new Counts; }

}  // namespace cudnnshim::trace
