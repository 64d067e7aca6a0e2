#include "shim/trace.h"

#include <spdlog/fmt/fmt.h>

#include "loader/text.h"
#include "shim/level.h"
#include "shim/log.h"
#include "shim/output.h"

namespace cudnnshim {
namespace {

struct Spelling {
  std::string operator()(std::monostate /*nothing*/) const { return "void"; }

  std::string operator()(const void* pointer) const {
    return pointer != nullptr ? fmt::format("{}", pointer) : "NULL";
  }

  std::string operator()(EnumValue value) const {
    const char* name = value.info().name(value.value, level());
    return name != nullptr ? name : std::to_string(value.value);
  }

  template <class Number>
  std::string operator()(Number number) const {
    return fmt::format("{}", number);
  }
};

const Output* open_output() {
  const auto* output = new Output(settings().trace_file);
  if (!output->problem().empty()) log(LogLevel::warn, "CUDNNSHIM_TRACE_FILE: " + output->problem());
  return output;
}

}  // namespace

bool is_tracing() noexcept {
  try {
    return settings().trace;
  } catch (const std::exception&) {
    return false;  // Out of memory, which bind() has reported.
  }
}

void trace_call(const FunctionInfo& function, std::span<const TracedValue> arguments,
                const TracedValue& result) noexcept {
  try {
    static const Output* const output = open_output();
    std::vector<std::string> named = split_list(function.parameter_names, ',');
    for (size_t i = 0; i < arguments.size(); ++i) {
      named[i] += '=' + std::visit(Spelling{}, arguments[i]);
    }
    output->write(fmt::format("[cudnnshim] {}({}) -> {}\n", function.name, fmt::join(named, ", "),
                              std::visit(Spelling{}, result)));
  } catch (const std::exception&) {
    // Out of memory. Losing a line is better than changing the call's result.
  }
}

}  // namespace cudnnshim
