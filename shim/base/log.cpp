#include "shim/base/log.h"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>

#include <array>

#include "loader/os/fork_safe_mutex.h"
#include "shim/base/lazy.h"
#include "shim/base/output.h"

namespace cudnnshim {
namespace {

constinit Lazy<Output> log_output;
// Outside spdlog's registry, which is destroyed at exit while hosts may still be calling.
constinit Lazy<spdlog::logger> own_logger;
constinit os::ForkSafeMutex log_mutex;
constinit std::atomic<bool> has_told_of_settings{false};

// A log that cannot be written has nowhere to say so.
void write_log_line(const os::File& file, std::string_view line) {
  static_cast<void>(os::File::Use(file).append(line));
}

class OutputSink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    const os::Uninterrupted uninterrupted(true);
    const std::lock_guard lock(log_mutex);
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    Output& output = *log_output.peek();
    output.follow_fork();
    write_log_line(output.file(), {line.data(), line.size()});
  }

  void flush_() override {}  // Nothing is buffered.
};

spdlog::level::level_enum to_spdlog(LogLevel severity) {
  using namespace spdlog::level;
  constexpr std::array levels{debug, info, warn, err, off};
  return levels.at(static_cast<size_t>(severity));
}

std::unique_ptr<spdlog::logger> make_logger() {
  const os::OwnWork own_work;
  log_output.get([] { return std::make_unique<Output>(settings().log_file); });
  auto logger = std::make_unique<spdlog::logger>("cudnnshim", std::make_shared<OutputSink>());
  logger->set_formatter(std::make_unique<spdlog::pattern_formatter>(
      "[%n] %l: %v", spdlog::pattern_time_type::utc, "\n"));
  logger->set_level(to_spdlog(settings().log));
  return logger;
}

}  // namespace

void log(LogLevel severity, std::string_view message) {
  spdlog::logger& logger = own_logger.get(&make_logger);
  if (!has_told_of_settings.exchange(true)) {
    const std::string& problem = log_output.peek()->problem();
    if (!problem.empty()) logger.warn("CUDNNSHIM_LOG_FILE: {}", problem);
    for (const std::string& warning : settings().warnings) logger.warn("{}", warning);
  }
  logger.log(to_spdlog(severity), "{}", message);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the copies stay within their room.
void log_crash(std::string_view message) noexcept {
  // Only one thread ever gets here.
  static std::array<char, 8300> line;
  size_t size = std::string_view("[cudnnshim] error: ").copy(line.data(), line.size());
  size += message.copy(&line[size], line.size() - size - 1);
  line[size] = '\n';
  const os::Uninterrupted uninterrupted(true);
  const Output* output = log_output.peek();
  const os::File standard_error;
  write_log_line(output != nullptr ? output->file() : standard_error, {line.data(), size + 1});
}

}  // namespace cudnnshim
