#include "shim/trace/descriptors.h"

#include <algorithm>
#include <vector>

#include "loader/os/text.h"
#include "shim/session/session.h"
#include "shim/trace/questions.h"
#include "shim/trace/this_thread.h"
#include "shim/trace/values.h"

// NOLINTBEGIN(misc-no-recursion): see values.cpp.
namespace cudnnshim::trace {
namespace {

constexpr size_t most_outputs = 24;
constexpr int most_dimensions = 8;

// Getters give the type before the format, and the sizes before the strides.
struct Shape {
  int type = -1;
  int format = CUDNN_TENSOR_NCHW;
  size_t rank = 0;
  std::array<int64_t, most_dimensions> sizes{};
  std::optional<std::array<int64_t, most_dimensions>> strides;
};

// One getter's answer.
class Reading {
 public:
  Reading(const Getter& getter, const void* descriptor, const void* handle)
      : signature_(all_signatures()[getter.function]), handle_(handle) {
    const ParameterInfo* held = nullptr;
    for (size_t i = 0; i < signature_.parameters.size(); ++i) {
      const ParameterInfo& parameter = signature_.parameters[i];
      if (parameter.passing == Passing::held) {
        held = &parameter;
      } else if (parameter.passing != Passing::value) {
        arguments_[i] = to_bits(outputs_[i].data());
      } else if (parameter.value.kind == Kind::handle) {
        if (!is_safe_to_ask_about(handle)) return;
        arguments_[i] = to_bits(handle);
      } else {
        const bool is_subject = parameter.value.kind == Kind::descriptor;
        arguments_[i] = is_subject ? to_bits(descriptor) : to_bits(getter.dimensions);
      }
    }
    has_succeeded_ = ask(getter.function, arguments_.data());
    if (has_succeeded_ && held != nullptr) read_held(getter, *held, descriptor);
  }

  explicit operator bool() const { return has_succeeded_; }

  [[nodiscard]] Shape shape() const {
    Shape shape;
    bool has_sizes = false;
    for (size_t i = 0; i < signature_.parameters.size(); ++i) {
      const ParameterInfo& parameter = signature_.parameters[i];
      const auto& numbers = outputs_[i];
      if (parameter.passing == Passing::array) {
        auto& list = std::exchange(has_sizes, true) ? shape.strides.emplace() : shape.sizes;
        std::ranges::copy(numbers, list.begin());
      } else if (parameter.value.kind == Kind::enumeration) {
        (shape.type < 0 ? shape.type : shape.format) = numbers[0];
      } else if (parameter.is_length && shape.rank == 0 && numbers[0] <= most_dimensions) {
        shape.rank = std::max(numbers[0], 0);
      }
    }
    return shape;
  }

  void write_all(LineBuffer& text, char& separator) const {
    const Arguments getter(signature_, arguments_.data(), false, backend_major(), handle_);
    for (size_t i = 0; i < signature_.parameters.size(); ++i) {
      const ParameterInfo& parameter = signature_.parameters[i];
      if (!parameter.is_output || parameter.is_length || arguments_[i] == 0) continue;
      text << std::exchange(separator, ' ') << parameter.name << '=';
      getter.write_argument(text, i);
    }
  }

 private:
  // Asks again, now that the array's length is known. Its counts are that length and the room.
  void read_held(const Getter& getter, const ParameterInfo& array, const void* descriptor) {
    const int length = outputs_[array.counts[0].argument][0];
    const auto* source =
        value_at<const void*>(static_cast<const char*>(descriptor) + getter.held_at);
    if (length <= 0 || length > most_elements || !can_read(source, length * sizeof(int))) return;
    held_.resize(length);
    Word& pointer = arguments_[&array - signature_.parameters.data()];
    pointer = to_bits(held_.data());
    arguments_[array.counts[1].argument] = to_bits(length);
    if (!ask(getter.function, arguments_.data())) pointer = 0;
  }

  const Signature& signature_;
  const void* handle_;
  std::array<Word, most_outputs> arguments_{};
  alignas(Word) std::array<std::array<int, most_dimensions>, most_outputs> outputs_{};
  std::vector<int> held_;
  bool has_succeeded_ = false;
};

// Its rank is 0 when it cannot be read, or was never set.
Shape read_shape(const ValueInfo& info, const void* descriptor) {
  if (!is_safe_to_ask_about(descriptor)) return {};
  const Reading reading(getters_of(info).front(), descriptor, nullptr);
  return reading ? reading.shape() : Shape{};
}

void write_list(LineBuffer& text, std::span<const int64_t> numbers) {
  text << '[';
  for (size_t i = 0; i < numbers.size(); ++i) text << (i == 0 ? "" : ",") << numbers[i];
  text << ']';
}

bool is_packed(std::span<const int64_t> sizes, std::span<const int64_t> strides) {
  uint64_t expected = 1;
  for (size_t i = sizes.size(); i-- > 0;) {
    if (i >= strides.size() || static_cast<uint64_t>(strides[i]) != expected) return false;
    expected *= static_cast<uint64_t>(sizes[i]);
  }
  return true;
}

bool write_tensor_or_filter(LineBuffer& text, const Shape& shape) {
  if (shape.rank == 0) return false;
  write_shape(
      text, shape.type, std::span(shape.sizes).first(shape.rank),
      shape.strides ? std::span(*shape.strides).first(shape.rank) : std::span<const int64_t>());
  if (shape.format != CUDNN_TENSOR_NCHW) {
    write_enumerator(text << '/', enum_info(cudnnTensorFormat_t{}), shape.format, backend_major());
  }
  return true;
}

bool write_contents(LineBuffer& text, const ValueInfo& info, const void* descriptor,
                    const void* handle) {
  if (getters_of(info).front().is_shape) {
    return write_tensor_or_filter(text, read_shape(info, descriptor));
  }
  if (backend() == nullptr || !is_safe_to_ask_about(descriptor)) return false;
  char separator = '{';
  bool is_rejected = false;
  for (const Getter& getter : getters_of(info)) {
    if (getter.otherwise && separator != '{') break;
    if (getter.otherwise) is_rejected = false;
    if (is_rejected || (getter.backends >> backend_major() & 1U) == 0) continue;
    const Reading reading(getter, descriptor, handle);
    if (reading) reading.write_all(text, separator);
    is_rejected = separator == '{';
  }
  if (separator == '{') return false;
  text << '}';
  return true;
}

}  // namespace

void write_descriptor(LineBuffer& text, const ValueInfo& info, const void* descriptor,
                      const void* handle) {
  if (!write_contents(text, info, descriptor, handle)) write_address(text, descriptor);
}

std::optional<cudnnDataType_t> data_type_of(const ValueInfo& info, const void* descriptor) {
  const Shape shape = read_shape(info, descriptor);
  return shape.rank != 0 ? std::optional(static_cast<cudnnDataType_t>(shape.type)) : std::nullopt;
}

int dimension_of(const ValueInfo& info, const void* descriptor, size_t index) {
  const Shape shape = read_shape(info, descriptor);
  return index < shape.rank ? static_cast<int>(shape.sizes[index]) : -1;
}

void write_shape(LineBuffer& text, int data_type, std::span<const int64_t> sizes,
                 std::span<const int64_t> strides) {
  const char* name = enum_info(cudnnDataType_t{}).name(data_type, backend_major());
  switch (name != nullptr ? data_type : -1) {
    case CUDNN_DATA_FLOAT:
      text << "f32";
      break;
    case CUDNN_DATA_DOUBLE:
      text << "f64";
      break;
    case CUDNN_DATA_HALF:
      text << "f16";
      break;
    case CUDNN_DATA_BFLOAT16:
      text << "bf16";
      break;
    default:
      text << (name != nullptr ? lower_case(name + std::strlen("CUDNN_DATA_")) : "?");
  }
  write_list(text, sizes);
  if (!strides.empty() && !is_packed(sizes, strides)) write_list(text << '/', strides);
}

}  // namespace cudnnshim::trace
// NOLINTEND(misc-no-recursion)
