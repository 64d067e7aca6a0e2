#include "loader/cli/replay/replay.h"

#include <deque>
#include <iostream>

#include "loader/choose/gpus.h"
#include "loader/choose/known_faults.h"
#include "loader/cli/install/files.h"
#include "loader/cli/replay/report.h"
#include "loader/cli/selftest/child.h"
#include "loader/cli/target/named_cudnn.h"
#include "loader/cli/target/target.h"
#include "loader/os/folders.h"
#include "loader/os/scratch.h"
#include "loader/os/text.h"
#include "registry/levels.h"

namespace cudnnshim::replay {
namespace {

using cli::write_file;
using selftest::Event, selftest::Message;
using Verdict = Outcome::Verdict;

constexpr std::string_view folder_ending = ".calls";

// Runs one level's calls on one cuDNN, in as few child processes as their failures allow.
class LevelReplay {
 public:
  LevelReplay(int level, Report& report, Release& release) : report_(report), release_(release) {
    for (size_t i = 0; i < report.trace.calls.size(); ++i) {
      if (report.trace.calls[i].call.level == level) waiting_.push_back(i);
    }
  }

  void run() {
    while (!waiting_.empty() && release_.problem.empty()) {
      const size_t before = waiting_.size();
      const os::Finished child = run_child();
      for (const Message& message : selftest::messages_in(child.output)) take(message);
      const bool has_finished_one = waiting_.size() < before;
      // The limit is for a whole child, so only its first call can be blamed for running into it.
      if (outcome_ != nullptr && !(child.timed_out && has_finished_one)) {
        end(Verdict::failed, selftest::why_it_stopped(child));
      } else if (!has_finished_one && release_.problem.empty()) {
        release_.problem = selftest::why_it_stopped(child) + printed_;
      }
      outcome_ = nullptr;
    }
  }

 private:
  [[nodiscard]] os::Finished run_child() const {
    nlohmann::json calls;
    for (const size_t i : waiting_) calls.push_back(report_.trace.calls[i].call);
    const os::Path folder = os::new_private_folder("cudnnshim-replay-"),
                   file = folder / "calls.json";
    const bool is_written = write_file(file, calls.dump());
    os::Finished child;
    if (is_written) child = os::run_self({child_command, to_text(file)}, selftest::child_limit);
    remove_all(folder);
    if (!is_written) throw std::runtime_error("cannot write " + to_text(file));
    return child;
  }

  void take(const Message& m) {
    if (m.event == Event::text) {
      printed_ += '\n' + m.text(0);
    } else if (m.event == Event::backend) {
      release_.cudnn = cudnn_in(m);
    } else if (m.event == Event::device) {
      report_.gpu = gpu_in(m);
    } else if (m.event == Event::not_served || m.event == Event::cannot_start) {
      release_.problem = m.text(0);
    } else if (m.event == Event::case_begun && !waiting_.empty()) {
      outcome_ = &(release_.outcomes[waiting_.front()] = {});
      printed_.clear();
    } else if (outcome_ != nullptr) {
      take_for_call(m, *outcome_);
    }
  }

  void take_for_call(const Message& m, Outcome& outcome) {
    if (m.event == Event::chosen) {
      outcome.choice = m.text(0);
      outcome.as_made = nlohmann::json::parse(m.text(1)).get<Call>();
    } else if (m.event == Event::timed) {
      outcome.microseconds = m.number(0);
    } else if (m.event == Event::error) {
      outcome.error = m.number(1);
      outcome.limit = m.number(2);
    } else if (m.event == Event::passed) {
      end(Verdict::right, "");
    } else if (m.event == Event::skipped) {
      end(Verdict::not_computed, m.text(0));
    } else if (m.event == Event::failed) {
      end(outcome.error > outcome.limit ? Verdict::wrong : Verdict::failed, m.text(0));
    }
  }

  void end(Verdict verdict, const std::string& reason) {
    outcome_->verdict = verdict;
    if (verdict != Verdict::right) outcome_->reason = reason + printed_;
    outcome_ = nullptr;
    waiting_.pop_front();
  }

  Report& report_;
  Release& release_;
  std::deque<size_t> waiting_;
  Outcome* outcome_ = nullptr;  // Of the first that waits, once it has begun.
  std::string printed_;
};

void note_known_faults(Report& report) {
  std::vector<int> architectures;
  // A capability is written as a version is.
  if (const auto gpu = report.gpu ? Version::parse(report.gpu->capability) : std::nullopt)
    architectures.push_back(gpu->major * 10 + gpu->minor);
  for (Release& release : report.releases) {
    const auto version = release.cudnn ? Version::parse(release.cudnn->version) : std::nullopt;
    if (!version) continue;
    for (const loader::KnownFault& fault : loader::faults_of(*version, architectures))
      release.faults.push_back(fault.text());
  }
}

// Beside the trace, or if that cannot be, in a temporary folder.
void write_calls_at_fault(Report& report, const os::Path& trace) {
  const bool is_one_of_them =
      to_text(trace.parent_path()).ends_with(folder_ending) && report.trace.calls.size() == 1;
  const os::Path beside = to_path(to_text(trace) + std::string(folder_ending));
  os::Path spare;
  for (size_t column = 0; column < report.releases.size(); ++column) {
    for (size_t row = 0; row < report.trace.calls.size(); ++row) {
      Outcome& outcome = report.releases[column].outcomes[row];
      if (!outcome.is_at_fault()) continue;
      outcome.trace = to_text(trace);
      if (is_one_of_them) continue;
      const std::string name = std::to_string(row + 1) + static_cast<char>('A' + column) + ".json";
      const std::string text = trace_of(outcome.as_made.value_or(report.trace.calls[row].call));
      std::error_code error;
      // A link or a stranger's folder of that name could lead the files anywhere.
      if (!is_open_to_strangers(trace.parent_path())) create_directory(beside, error);
      os::Path file = beside / name;
      if (is_open_to_strangers(trace.parent_path()) || !write_file(file, text)) {
        if (spare.empty()) spare = os::new_private_folder("cudnnshim-replay-");
        file = spare / name;
        if (!write_file(file, text)) file.clear();
      }
      outcome.trace = to_text(file);
    }
  }
}

}  // namespace

selftest::Result run(const Options& options) {
  constexpr size_t most_releases = 26;
  if (options.cudnns.size() > most_releases)
    throw cli::UsageError("--cudnn can be given at most 26 times");
  const os::Path trace = cli::resolve(options.trace);
  Report report{read_trace(trace)};
  std::vector<std::vector<os::Path>> folders;
  for (const std::string& typed : options.cudnns) {
    folders.push_back(cli::cudnns_named(typed));
    report.releases.push_back({typed});
  }
  if (report.releases.empty()) report.releases.emplace_back();

  selftest::prepare_children();
  const bool shows_progress = os::prepare_terminal() && !options.as_json;
  for (size_t i = 0; i < report.releases.size(); ++i) {
    Release& release = report.releases[i];
    if (shows_progress)
      std::cout << "replaying on cuDNN " << static_cast<char>('A' + i) << "...\r" << std::flush;
    if (!folders.empty()) cli::use_cudnns(folders[i]);
    release.outcomes.resize(report.trace.calls.size());
    for (const int level : levels) LevelReplay(level, report, release).run();
  }
  if (report.gpu && !report.gpu->is_stand_in) report.gpu->driver = loader::query_gpus().driver;
  note_known_faults(report);
  write_calls_at_fault(report, trace);
  std::cout << (options.as_json ? as_json(report) : as_text(report));
  return report.result();
}

}  // namespace cudnnshim::replay
