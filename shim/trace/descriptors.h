// What a descriptor holds, as the backend's own getters tell it. Nothing is remembered between
// calls, so functions outside the filter need no watching.
#pragma once

#include <optional>
#include <span>

#include "registry/api.h"
#include "shim/base/line_buffer.h"

namespace cudnnshim::trace {

// Its address, when it cannot be read. Some getters need a handle, which may be null.
void write_descriptor(LineBuffer& text, const ValueInfo& info, const void* descriptor,
                      const void* handle);

// Of a descriptor that has a shape.
std::optional<cudnnDataType_t> data_type_of(const ValueInfo& info, const void* descriptor);
// Negative when it cannot be told.
int dimension_of(const ValueInfo& info, const void* descriptor, size_t index);

// `f32[8,3,224,224]`, and after a `/` the strides, if there are any and they are not packed.
void write_shape(LineBuffer& text, int data_type, std::span<const int64_t> sizes,
                 std::span<const int64_t> strides);

}  // namespace cudnnshim::trace
