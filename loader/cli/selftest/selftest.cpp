#include "loader/cli/selftest/selftest.h"

#include <algorithm>
#include <iostream>

#include "loader/choose/gpus.h"
#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/child.h"
#include "loader/cli/selftest/events.h"
#include "loader/cli/selftest/report.h"
#include "loader/cli/target/own_files.h"
#include "loader/os/command.h"
#include "registry/levels.h"

namespace cudnnshim::selftest {
namespace {

// Runs one level's families, in as few child processes as their failures allow.
class LevelRun {
 public:
  LevelRun(int level, bool with_bench, Report& report) : level_(level), report_(report) {
    for (const Family& family : families) {
      const bool is_wanted = with_bench || &family != &bench_family;
      if (is_wanted && level >= family.first_level && level <= family.last_level)
        waiting_.push_back(&family);
    }
  }

  // Returns why the level has a cuDNN and a GPU and still cannot start, if so.
  std::optional<std::string> run() {
    while (!waiting_.empty()) run_child();
    return cannot_start_;
  }

 private:
  void run_child() {
    const bool needs_tf32 = waiting_.front()->needs_tf32;
    std::vector<std::string> arguments{child_command, "--level", std::to_string(level_)};
    for (const Family* family : waiting_) {
      if (family->needs_tf32 != needs_tf32) break;
      arguments.emplace_back(family->name);
    }
    os::set_variable("CUDNNSHIM_TF32", needs_tf32 ? "on" : "off");
    const os::Finished child = os::run_self(arguments, child_limit);
    const size_t before = waiting_.size();
    for (const Message& message : messages_in(child.output)) take(message);

    const bool has_stopped_early = row_ || waiting_.size() == before;
    if (!has_stopped_early) return;
    const bool had_started = row_.has_value();
    if (!had_started) begin_row();
    row_->failures.push_back(remark(why_it_stopped(child)));
    end_row();
    if (child.timed_out || !had_started) skip_the_rest("an earlier row failed");
  }

  void take(const Message& m) {
    if (m.event == Event::text) {
      printed_ += '\n' + m.text(0);
    } else if (m.event == Event::backend) {
      report_.cudnn_by_level[level_] = cudnn_in(m);
    } else if (m.event == Event::device) {
      report_.gpu = gpu_in(m);
    } else if (m.event == Event::not_served || m.event == Event::cannot_start) {
      if (m.event == Event::cannot_start) cannot_start_ = m.text(0);
      skip_the_rest(m.text(0));
    } else if (m.event == Event::family && !waiting_.empty()) {
      begin_row();
    } else if (row_) {
      take_for_row(m, *row_);
    }
  }

  void take_for_row(const Message& m, Row& row) {
    switch (m.event) {
      case Event::case_begun:
        case_name_ = m.text(0);
        printed_.clear();
        break;
      case Event::error:
        if (!row.worst || m.number(1) / m.number(2) > row.worst->error / row.worst->limit) {
          row.worst = {case_name_, m.text(0), m.number(1), m.number(2)};
        }
        break;
      case Event::passed:
        ++row.passed_cases;
        row.functions.insert(m.fields.begin(), m.fields.end());
        break;
      case Event::failed:
        row.failures.push_back(remark(m.text(0)));
        break;
      case Event::skipped:
        row.skipped.push_back(remark(m.text(0)));
        break;
      case Event::timing:
        report_.timings.push_back({level_, m.text(0), m.text(1), m.number(2), m.number(3)});
        break;
      case Event::family_done:
        end_row();
        break;
      default:
        break;
    }
  }

  // With what the shim and cuDNN have said of it.
  [[nodiscard]] Remark remark(const std::string& reason) const {
    return {case_name_, reason + printed_};
  }

  void begin_row() {
    row_ = Row{level_, waiting_.front()->name};
    waiting_.erase(waiting_.begin());
  }

  void end_row() {
    // The bench has timings to show, and a row only for what went wrong.
    if (row_->family != bench_family.name || !row_->failures.empty()) report_.rows.push_back(*row_);
    row_.reset();
    case_name_.clear();
    printed_.clear();
  }

  void skip_the_rest(const std::string& reason) {
    while (!waiting_.empty()) {
      begin_row();
      row_->skipped.push_back({{}, reason});
      end_row();
    }
  }

  int level_;
  Report& report_;
  std::vector<const Family*> waiting_;
  std::optional<Row> row_;
  std::string case_name_;
  std::string printed_;
  std::optional<std::string> cannot_start_;
};

}  // namespace

Gpu gpu_in(const Message& m) { return {m.text(0), m.text(1), m.text(2), {}, m.number(3) != 0}; }

RealCudnn cudnn_in(const Message& m) {
  return {m.text(0), static_cast<int>(m.number(1)), m.text(2)};
}

size_t Report::count(Result result) const {
  return static_cast<size_t>(std::ranges::count(rows, result, &Row::result));
}

Result Report::result() const {
  if (count(Result::failed) > 0) return Result::failed;
  return count(Result::passed) > 0 ? Result::passed : Result::not_computed;
}

Result run(const Options& options) {
  prepare_children();
  const bool shows_progress = os::prepare_terminal() && !options.as_json;
  Report report;
  std::vector<Row> unstarted;
  for (const int level : levels) {
    if (options.level != 0 && options.level != level) continue;
    cli::shim_file(level);  // Throws if the installation lacks it.
    if (shows_progress) std::cout << "computing as cuDNN " << level << "...\r" << std::flush;
    if (const auto reason = LevelRun(level, options.with_bench, report).run()) {
      unstarted.push_back({.level = level, .family = "start", .failures = {{{}, *reason}}});
    }
  }
  // Where one level computes, the machine is not why another cannot start.
  if (report.count(Result::passed) > 0)
    report.rows.insert(report.rows.end(), unstarted.begin(), unstarted.end());
  if (report.gpu && !report.gpu->is_stand_in) report.gpu->driver = loader::query_gpus().driver;
  std::cout << (options.as_json ? as_json(report) : as_text(report));
  return report.result();
}

}  // namespace cudnnshim::selftest
