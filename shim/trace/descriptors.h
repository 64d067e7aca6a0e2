// What a descriptor holds, as the backend's own getter tells it. Nothing is remembered between
// calls, so functions outside the filter need no watching.
#pragma once

#include <optional>

#include "registry/api.h"
#include "shim/base/line_buffer.h"

namespace cudnnshim::trace {

// Its address, when it cannot be read.
void write_descriptor(LineBuffer& text, const ValueInfo& info, const void* descriptor);

std::optional<cudnnDataType_t> tensor_type(const void* tensor);

}  // namespace cudnnshim::trace
