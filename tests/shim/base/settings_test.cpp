#include "shim/base/settings.h"

#include <doctest/doctest.h>

#include "loader/os/text.h"
#include "shim/base/output.h"

namespace cudnnshim {
namespace {

Settings with(const std::string& variable, const std::string& value) {
  return read_settings([&](const char* name) {
    return name == "CUDNNSHIM_" + variable ? std::optional(value) : std::nullopt;
  });
}

TEST_CASE("switches are read as people type them") {
  for (const char* on : {"1", "ON", " true ", "\"Yes\"", "'text'", "on\r"}) {
    CHECK_MESSAGE(with("TRACE", on).trace == TraceFormat::text, on);
  }
  for (const char* off : {"", "0", "Off", "FALSE", "no", "\"\""}) {
    CHECK(with("TRACE", off).trace == TraceFormat::off);
    CHECK(with("TRACE", off).warnings.empty());
  }
  CHECK(with("TRACE", "Errors").trace == TraceFormat::errors);
  CHECK_FALSE(with("TRACE_BUFFER", "OFF").may_map_trace);
  CHECK(with("SYNC", "1").sync);
  CHECK(with("GUARD", "Fatal").guard == GuardMode::fatal);
  CHECK(with("LOG", "DEBUG").log == LogLevel::debug);
  CHECK(with("LOG", "0").log == LogLevel::off);
}

TEST_CASE("an unknown value keeps the default, and the warning lists the valid ones") {
  const Settings settings = with("TF32", "maybe");
  CHECK_FALSE(settings.tf32);
  CHECK(settings.warnings.at(0) == "CUDNNSHIM_TF32=maybe is ignored: use one of off, on");
}

TEST_CASE("a path list drops quotes and empty entries, and keeps spaces and accents") {
  const std::string separator = os::is_windows ? ";" : ":";
  const auto path =
      with("PATH", separator + "\"/a b\"" + separator + separator + " /caf\xC3\xA9/ ").path;
  REQUIRE(path.size() == 2);
  CHECK(path[0].relative_path() == "a b");
  CHECK(to_text(path[1].parent_path().relative_path()) == "caf\xC3\xA9");
}

TEST_CASE("a version must fit its major's encoding") {
  CHECK(with("VERSION", "7.6.4").version.value_or(Version{}).encode() == 7604);
  CHECK(with("VERSION", "8.9.7.29").version.value_or(Version{}).encode() == 8907);
  CHECK(with("VERSION", "9.10").version.value_or(Version{}).encode() == 91000);
  for (const char* bad : {"7604", "8.10.0", "7.6.100", "3.0.7", "7.x", "7.-1", "7.99999999999"}) {
    CHECK_FALSE(with("VERSION", bad).version.has_value());
    CHECK(with("VERSION", bad).warnings.size() == 1);
  }
  CHECK(Version::decode(91900) == Version{9, 19, 0});
  CHECK(Version::decode(7605) == Version{7, 6, 5});
}

TEST_CASE("a file name takes the process and the rank") {
  CHECK(expand_file_pattern("{a}%p-%r.%x%", 12, "3") == "{a}12-3.%x%");
}

}  // namespace
}  // namespace cudnnshim
