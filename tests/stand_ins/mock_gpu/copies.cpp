// Copies and fills. They are really done, and each is checked against its block.
#include <algorithm>
#include <cstring>

#include "tests/stand_ins/mock_gpu/memory.h"
#include "tests/stand_ins/mock_gpu/streams.h"

namespace mock {
namespace {

// Frameworks clear and move gigabytes on the device, which would only take up the host's memory.
constexpr size_t most_bytes_written = 16 << 20;

enum class Side { any, device };

bool fits(const char* start, size_t size, Side side) {
  const auto block = block_at(start);
  return size == 0 || (block ? start + size <= block->start + block->size : side == Side::any);
}

Result copy(char* to, Side to_side, const char* from, Side from_side, size_t size,
            const std::string& queue) {
  if (!fits(to, size, to_side) || !fits(from, size, from_side)) {
    return refuse(invalid_value, "a copy of", size, "from", place_of(from), "to", place_of(to));
  }
  log("copy", size, place_of(from), place_of(to), queue);
  const bool is_on_device = to_side == Side::device && from_side == Side::device;
  if (!is_on_device || size <= most_bytes_written) std::memmove(to, from, size);
  return success;
}

template <class Element>
Result fill(Element* to, Element value, size_t count, const Stream* stream = nullptr) {
  const size_t size = count * sizeof value;
  if (!fits(reinterpret_cast<char*>(to), size, Side::device)) {
    return refuse(invalid_value, "a fill of", size, "at", place_of(to));
  }
  log("fill", size, place_of(to), +value, name_of(stream));
  if (size <= most_bytes_written) std::fill_n(to, count, value);
  return success;
}

template <class Element>
Result fill_rows(char* to, size_t pitch, Element value, size_t width, size_t height,
                 const Stream* stream = nullptr) {
  Result result = success;
  for (size_t row = 0; row < height && result == success; ++row) {
    result = fill(reinterpret_cast<Element*>(to + row * pitch), value, width, stream);
  }
  return result;
}

}  // namespace

// CUDA_MEMCPY2D.
struct Rows {
  struct End {
    size_t x, y;
    int memory_type;
    char *host, *device, *array;
    size_t pitch;

    [[nodiscard]] char* row(size_t i) const {
      return (memory_type == 1 ? host : device) + (y + i) * pitch + x;
    }
  } from, to;
  size_t width, height;

  [[nodiscard]] Result copy_on(const std::string& queue) const {
    Result result = success;
    for (size_t i = 0; i < height && result == success; ++i) {
      result = copy(to.row(i), Side::any, from.row(i), Side::any, width, queue);
    }
    return result;
  }
};

FAKE_EXPORT Result cuMemcpy(char* to, char* from, size_t size) {
  return copy(to, Side::any, from, Side::any, size, "blocking");
}
FAKE_EXPORT Result cuMemcpyHtoD(char* to, char* from, size_t size) {
  return copy(to, Side::device, from, Side::any, size, "blocking");
}
FAKE_EXPORT Result cuMemcpyDtoH(char* to, char* from, size_t size) {
  return copy(to, Side::any, from, Side::device, size, "blocking");
}
FAKE_EXPORT Result cuMemcpyDtoD(char* to, char* from, size_t size) {
  return copy(to, Side::device, from, Side::device, size, "blocking");
}
FAKE_EXPORT Result cuMemcpyAsync(char* to, char* from, size_t size, Stream* stream) {
  return copy(to, Side::any, from, Side::any, size, name_of(stream));
}
FAKE_EXPORT Result cuMemcpyHtoDAsync(char* to, char* from, size_t size, Stream* stream) {
  return copy(to, Side::device, from, Side::any, size, name_of(stream));
}
FAKE_EXPORT Result cuMemcpyDtoHAsync(char* to, char* from, size_t size, Stream* stream) {
  return copy(to, Side::any, from, Side::device, size, name_of(stream));
}
FAKE_EXPORT Result cuMemcpyDtoDAsync(char* to, char* from, size_t size, Stream* stream) {
  return copy(to, Side::device, from, Side::device, size, name_of(stream));
}
FAKE_EXPORT Result cuMemcpy2D(const Rows* rows) { return rows->copy_on("blocking"); }
FAKE_EXPORT Result cuMemcpy2DUnaligned(const Rows* rows) { return cuMemcpy2D(rows); }
FAKE_EXPORT Result cuMemcpy2DAsync(const Rows* rows, Stream* stream) {
  return rows->copy_on(name_of(stream));
}

FAKE_EXPORT Result cuMemsetD8(uint8_t* to, uint8_t value, size_t count) {
  return fill(to, value, count);
}
FAKE_EXPORT Result cuMemsetD16(uint16_t* to, uint16_t value, size_t count) {
  return fill(to, value, count);
}
FAKE_EXPORT Result cuMemsetD32(uint32_t* to, uint32_t value, size_t count) {
  return fill(to, value, count);
}
FAKE_EXPORT Result cuMemsetD8Async(uint8_t* to, uint8_t value, size_t count, Stream* stream) {
  return fill(to, value, count, stream);
}
FAKE_EXPORT Result cuMemsetD16Async(uint16_t* to, uint16_t value, size_t count, Stream* stream) {
  return fill(to, value, count, stream);
}
FAKE_EXPORT Result cuMemsetD32Async(uint32_t* to, uint32_t value, size_t count, Stream* stream) {
  return fill(to, value, count, stream);
}
FAKE_EXPORT Result cuMemsetD2D8(char* to, size_t pitch, uint8_t value, size_t width,
                                size_t height) {
  return fill_rows(to, pitch, value, width, height);
}
FAKE_EXPORT Result cuMemsetD2D8Async(char* to, size_t pitch, uint8_t value, size_t width,
                                     size_t height, Stream* stream) {
  return fill_rows(to, pitch, value, width, height, stream);
}
FAKE_EXPORT Result cuMemsetD2D16Async(char* to, size_t pitch, uint16_t value, size_t width,
                                      size_t height, Stream* stream) {
  return fill_rows(to, pitch, value, width, height, stream);
}
FAKE_EXPORT Result cuMemsetD2D32Async(char* to, size_t pitch, uint32_t value, size_t width,
                                      size_t height, Stream* stream) {
  return fill_rows(to, pitch, value, width, height, stream);
}

}  // namespace mock
