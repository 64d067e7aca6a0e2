// What a run has found.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "loader/cli/selftest/events.h"
#include "loader/cli/selftest/selftest.h"

namespace cudnnshim::selftest {

struct Remark {
  std::string case_name;  // Empty when it concerns the whole row.
  std::string reason;

  friend bool operator==(const Remark&, const Remark&) = default;
};

struct WorstError {
  std::string case_name, quantity;
  double error, limit;
};

// One family at one level.
struct Row {
  int level;
  std::string family;
  int passed_cases = 0;
  std::optional<WorstError> worst = {};  // The nearest to its limit.
  std::vector<Remark> failures = {}, skipped = {};
  std::set<std::string> functions = {};  // That the cases which passed have called.

  [[nodiscard]] Result result() const {
    if (!failures.empty()) return Result::failed;
    return passed_cases > 0 && worst ? Result::passed : Result::not_computed;
  }
};

struct Timing {
  int level;
  std::string function, native_function;
  double microseconds, native_microseconds;

  [[nodiscard]] double extra_percent() const {
    return 100 * (microseconds / native_microseconds - 1);
  }
};

struct Gpu {
  std::string name, capability, cuda, driver;
  bool is_stand_in;
};

struct RealCudnn {
  std::string version;
  int cuda_major;
  std::string path;

  friend bool operator==(const RealCudnn&, const RealCudnn&) = default;
};

// From the events `device` and `backend`.
Gpu gpu_in(const Message& message);
RealCudnn cudnn_in(const Message& message);

struct Report {
  std::optional<Gpu> gpu;
  std::map<int, RealCudnn> cudnn_by_level;
  std::vector<Row> rows;
  std::vector<Timing> timings;

  [[nodiscard]] size_t count(Result result) const;
  [[nodiscard]] Result result() const;
};

// The first lines of a command's report, up to the driver.
std::string text_heading(const std::string& command, const std::optional<Gpu>& gpu);
std::string text_of(const RealCudnn& cudnn);

std::string as_text(const Report& report);
std::string as_json(const Report& report);

}  // namespace cudnnshim::selftest
