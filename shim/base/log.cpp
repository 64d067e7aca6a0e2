#include "shim/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>

#include <array>
#include <mutex>

#include "shim/base/output.h"

namespace cudnnshim {
namespace {

Output& log_output() {
  static auto* const output = new Output(settings().log_file);
  return *output;
}

// A log that cannot be written has nowhere to say so.
void write(std::string_view line) { static_cast<void>(log_output().file().append(line)); }

class OutputSink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    log_output().follow_fork();
    write({line.data(), line.size()});
  }

  void flush_() override {}  // Nothing is buffered.
};

spdlog::level::level_enum to_spdlog(LogLevel severity) {
  using namespace spdlog::level;
  constexpr std::array levels{debug, info, warn, err, off};
  return levels.at(static_cast<size_t>(severity));
}

// Outside spdlog's registry, which is destroyed at exit while hosts may still be calling.
spdlog::logger* make_logger() {
  const Output& output = log_output();
  auto* logger = new spdlog::logger("cudnnshim", std::make_shared<OutputSink>());
  logger->set_formatter(std::make_unique<spdlog::pattern_formatter>(
      "[%n] %l: %v", spdlog::pattern_time_type::utc, "\n"));
  logger->set_level(to_spdlog(settings().log));
  if (!output.problem().empty()) logger->warn("CUDNNSHIM_LOG_FILE: {}", output.problem());
  for (const std::string& warning : settings().warnings) logger->warn("{}", warning);
  return logger;
}

}  // namespace

void log(LogLevel severity, std::string_view message) {
  static spdlog::logger* const logger = make_logger();
  logger->log(to_spdlog(severity), "{}", message);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the log is open already.
void log_crash(std::string_view message) noexcept {
  // The first call has opened the log, and only one thread ever gets here.
  static std::array<char, 8300> line;
  size_t size = std::string_view("[cudnnshim] error: ").copy(line.data(), line.size());
  size += message.copy(&line[size], line.size() - size - 1);
  line[size] = '\n';
  write({line.data(), size + 1});
}

}  // namespace cudnnshim
