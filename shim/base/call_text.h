// A call and its arguments as text, with no pointer followed. Nothing here allocates.
#pragma once

#include <cstring>

#include "shim/base/line_buffer.h"
#include "shim/base/slot.h"

namespace cudnnshim {

template <class Value>
Value value_at(const void* from) {
  Value value{};
  std::memcpy(&value, from, sizeof(Value));  // NOLINT(bugprone-sizeof-expression)
  return value;
}

void write_address(LineBuffer& text, const void* address);
// The number, when it has no name.
void write_enumerator(LineBuffer& text, EnumInfo names, int value, int dialect);

// `dialect` is the cuDNN major whose names the value has. What is no number is shown as an address.
void write_plain(LineBuffer& text, const ValueInfo& info, const void* value, int dialect);

// `cudnnSetLRNDescriptor(normDesc=0x55e8, lrnN=5, ...)`
void write_call(LineBuffer& text, const Call& call);

}  // namespace cudnnshim
