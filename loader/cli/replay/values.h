// Reads values as the trace writes them. Everything here throws NotReplayable.
#pragma once

#include "loader/cli/replay/call.h"
#include "registry/api.h"

namespace cudnnshim::replay {

// A value that the trace shows by its address alone, or that no trace of ours holds.
[[noreturn]] void unreadable();

int64_t integer_in(const std::string& text);
double real_in(const std::string& text);
// By its name or its number.
int enumerator_in(const std::string& text, EnumInfo names);
template <class Enum>
Enum enumerator_in(const std::string& text) {
  return static_cast<Enum>(enumerator_in(text, enum_info(Enum{})));
}

// Of "[1,2,3]". Anything else has none.
std::vector<std::string> elements_in(std::string_view text);
// Of "{a=1 b=[2,3]}".
std::map<std::string, std::string> fields_in(std::string_view text);
const std::string& value_of(const std::map<std::string, std::string>& fields,
                            std::string_view name);

// The elements as cudnnBackendSetAttribute takes them, unless they are descriptors or a handle.
std::vector<char> bytes_of(const Attribute& attribute);

// Text from a trace, made fit for a terminal.
std::string printable(std::string_view text);

}  // namespace cudnnshim::replay
