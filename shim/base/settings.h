// The CUDNNSHIM_* variables.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "loader/formats/version.h"
#include "loader/os/os.h"

namespace cudnnshim {

enum class LogLevel { debug, info, warn, error, off };
enum class TraceFormat { off, text, json, summary, errors };
enum class GuardMode { off, on, fatal };

struct Settings {
  [[nodiscard]] bool traces_each_call() const {
    return trace == TraceFormat::text || trace == TraceFormat::json;
  }

  std::vector<os::Path> path;
  TraceFormat trace = TraceFormat::off;
  std::string trace_file;
  std::vector<std::string> trace_filter;
  bool may_map_trace = true;
  bool sync = false;
  GuardMode guard = GuardMode::on;
  LogLevel log = LogLevel::warn;
  std::string log_file;
  std::optional<Version> version;
  bool tf32 = false;
  // About values that were ignored. The log cannot exist before its settings do.
  std::vector<std::string> warnings;
};

using Environment = std::function<std::optional<std::string>(const char*)>;

Settings read_settings(const Environment& environment);

// The process's settings, read on first use.
const Settings& settings();

}  // namespace cudnnshim
