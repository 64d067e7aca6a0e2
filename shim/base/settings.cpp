#include "shim/base/settings.h"

#include <spdlog/fmt/fmt.h>

#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "shim/base/lazy.h"

namespace cudnnshim {
namespace {

template <class Value>
using Choices = std::initializer_list<std::pair<std::string_view, Value>>;

std::string usual_spelling(std::string_view value) {
  std::string word = lower_case(value);
  if (word == "1" || word == "true" || word == "yes") return "on";
  if (word == "0" || word == "false" || word == "no") return "off";
  return word;
}

class Reader {
 public:
  Reader(const Environment& environment, std::vector<std::string>& warnings)
      : environment_(environment), warnings_(warnings) {}

  [[nodiscard]] std::string text(const char* variable) const {
    return std::string(unwrapped(environment_(variable).value_or("")));
  }

  template <class Value>
  void choose(const char* variable, Value& setting, Choices<Value> choices) {
    const std::string word = usual_spelling(text(variable));
    if (word.empty()) return;
    std::vector<std::string> valid;
    for (const auto& [name, value] : choices) {
      if (name == word) {
        setting = value;
        return;
      }
      valid.emplace_back(name);
    }
    reject(variable, "one of " + joined(valid, ", "));
  }

  void reject(const char* variable, std::string_view expected) {
    warnings_.push_back(
        fmt::format("{}={} is ignored: use {}", variable, text(variable), expected));
  }

 private:
  const Environment& environment_;
  std::vector<std::string>& warnings_;
};

}  // namespace

Settings read_settings(const Environment& environment) {
  Settings result;
  Reader reader(environment, result.warnings);
  result.path = typed_paths(reader.text("CUDNNSHIM_PATH"));
  result.trace_file = reader.text("CUDNNSHIM_TRACE_FILE");
  result.log_file = reader.text("CUDNNSHIM_LOG_FILE");
  result.trace_filter = split_list(reader.text("CUDNNSHIM_TRACE_FILTER"), ',');
  reader.choose("CUDNNSHIM_TRACE", result.trace,
                {{"off", TraceFormat::off},
                 {"on", TraceFormat::text},
                 {"text", TraceFormat::text},
                 {"json", TraceFormat::json},
                 {"summary", TraceFormat::summary},
                 {"errors", TraceFormat::errors}});
  reader.choose("CUDNNSHIM_TRACE_BUFFER", result.may_map_trace, {{"off", false}, {"on", true}});
  reader.choose("CUDNNSHIM_SYNC", result.sync, {{"off", false}, {"on", true}});
  reader.choose("CUDNNSHIM_GUARD", result.guard,
                {{"off", GuardMode::off}, {"on", GuardMode::on}, {"fatal", GuardMode::fatal}});
  reader.choose("CUDNNSHIM_TF32", result.tf32, {{"off", false}, {"on", true}});
  reader.choose("CUDNNSHIM_LOG", result.log,
                {{"off", LogLevel::off},
                 {"error", LogLevel::error},
                 {"warn", LogLevel::warn},
                 {"info", LogLevel::info},
                 {"debug", LogLevel::debug},
                 {"on", LogLevel::info}});
  if (const std::string version = reader.text("CUDNNSHIM_VERSION"); !version.empty()) {
    result.version = Version::parse(version);
    if (!result.version) reader.reject("CUDNNSHIM_VERSION", "a cuDNN version such as 7.6.4");
  }
  return result;
}

const Settings& settings() {
  static constinit Lazy<Settings> process;
  return process.get([] { return std::make_unique<Settings>(read_settings(os::environment)); });
}

}  // namespace cudnnshim
