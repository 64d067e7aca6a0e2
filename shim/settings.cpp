#include "shim/settings.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "loader/text.h"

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

std::optional<Version> parse_version(std::string_view text) {
  const std::vector<std::string> parts = split_list(text, '.');
  // A fourth number is the build, as in a package's version.
  std::array<int, 4> numbers{};
  if (parts.size() < 2 || parts.size() > numbers.size()) return std::nullopt;
  for (size_t i = 0; i < parts.size(); ++i) {
    const char* end = parts[i].data() + parts[i].size();
    const auto [stop, error] = std::from_chars(parts[i].data(), end, numbers[i]);
    if (error != std::errc{} || stop != end || numbers[i] < 0) return std::nullopt;
  }
  const Version version{numbers[0], numbers[1], numbers[2]};
  const bool fits = version.major >= 4 && version.major <= 9 && version.patch < 100 &&
                    version.minor < Version::major_unit(version.major) / 100;
  return fits ? std::optional(version) : std::nullopt;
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
    std::vector<std::string_view> valid;
    for (const auto& [name, value] : choices) {
      if (name == word) {
        setting = value;
        return;
      }
      valid.push_back(name);
    }
    reject(variable, fmt::format("one of {}", fmt::join(valid, ", ")));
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
  result.path = split_paths(reader.text("CUDNNSHIM_PATH"));
  result.trace_file = reader.text("CUDNNSHIM_TRACE_FILE");
  result.log_file = reader.text("CUDNNSHIM_LOG_FILE");
  reader.choose("CUDNNSHIM_TRACE", result.trace, {{"off", false}, {"on", true}, {"text", true}});
  reader.choose("CUDNNSHIM_TF32", result.tf32, {{"off", false}, {"on", true}});
  reader.choose("CUDNNSHIM_LOG", result.log,
                {{"off", LogLevel::off},
                 {"error", LogLevel::error},
                 {"warn", LogLevel::warn},
                 {"info", LogLevel::info},
                 {"debug", LogLevel::debug},
                 {"on", LogLevel::info}});
  if (const std::string version = reader.text("CUDNNSHIM_VERSION"); !version.empty()) {
    result.version = parse_version(version);
    if (!result.version) reader.reject("CUDNNSHIM_VERSION", "a cuDNN version such as 7.6.4");
  }
  return result;
}

const Settings& settings() {
  // Never destroyed, like all of the shim's state: hosts call cuDNN from destructors at exit.
  static const auto* const process = new Settings(read_settings(os::environment));
  return *process;
}

}  // namespace cudnnshim
