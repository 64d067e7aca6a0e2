#include "shim/trace/descriptors.h"

#include <algorithm>

#include "loader/os/memory.h"
#include "loader/os/text.h"
#include "shim/base/slot.h"
#include "shim/guard/crash.h"
#include "shim/session/session.h"
#include "shim/trace/values.h"

// NOLINTBEGIN(misc-no-recursion): see values.cpp.
namespace cudnnshim::trace {
namespace {

constexpr size_t most_outputs = 24;
constexpr int most_dimensions = 8;
// More than any of the getters reads.
constexpr size_t descriptor_size = 512;

// Null when the backend does not have it.
os::Code getter_code(int getter) {
  struct Known {
    std::atomic<os::Code> code{nullptr};
    std::atomic<bool> is_asked{false};
  };
  static auto* const known = new Known[all_signatures().size()];
  if (!known[getter].is_asked) {
    known[getter].code = backend()->find(all_signatures()[getter].name);
    known[getter].is_asked = true;
  }
  return known[getter].code;
}

// One call of a getter.
class Reading {
 public:
  Reading(const ValueInfo& info, const void* descriptor)
      : signature_(all_signatures()[info.getter]) {
    if (guard::has_crashed() || backend() == nullptr ||
        !os::is_readable(descriptor, descriptor_size)) {
      return;
    }
    arguments_[0] = to_bits(descriptor);
    for (size_t i = 1; i < signature_.parameters.size(); ++i) {
      const ParameterInfo& parameter = signature_.parameters[i];
      const bool is_written = parameter.is_output || parameter.value.kind == Kind::address;
      // Sequence lengths lie behind a pointer, which a destroyed descriptor no longer has.
      if (std::string_view(parameter.name) == "seqLengthArray") continue;
      arguments_[i] = is_written ? to_bits(outputs_[i].data()) : to_bits(info.requested);
    }
    const os::Code code = getter_code(info.getter);
    has_succeeded_ =
        code != nullptr && all_slots()[info.getter]->invoke(code, arguments_.data()) == 0;
  }

  explicit operator bool() const { return has_succeeded_; }

  [[nodiscard]] int number(size_t argument) const { return outputs_[argument][0]; }

  // Empty when the count is out of range, as in a descriptor that was never set.
  [[nodiscard]] std::span<const int> numbers(size_t argument, size_t count_argument) const {
    const int count = number(count_argument);
    return {outputs_[argument].data(), count > 0 && count <= most_dimensions ? count : size_t{0}};
  }

  void write_all(LineBuffer& text) const {
    const Arguments getter(signature_, arguments_.data(), false, backend_major());
    char separator = '{';
    for (size_t i = 1; i < signature_.parameters.size(); ++i) {
      const std::string_view name = signature_.parameters[i].name;
      const bool is_count = name == "nbDims" || name == "arrayLength";
      if (!signature_.parameters[i].is_output || arguments_[i] == 0 || is_count) continue;
      text << std::exchange(separator, ' ') << name << '=';
      getter.write_argument(text, i);
    }
    text << '}';
  }

 private:
  const Signature& signature_;
  std::array<Word, most_outputs> arguments_{};
  alignas(Word) std::array<std::array<int, most_dimensions>, most_outputs> outputs_{};
  bool has_succeeded_ = false;
};

void write_list(LineBuffer& text, std::span<const int> numbers) {
  char separator = '[';
  for (const int number : numbers) text << std::exchange(separator, ',') << number;
  text << ']';
}

void write_shape(LineBuffer& text, int type, std::span<const int> sizes) {
  const char* name = enum_info(cudnnDataType_t{}).name(type, backend_major());
  switch (name != nullptr ? type : -1) {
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
}

bool is_packed(std::span<const int> sizes, std::span<const int> strides) {
  int64_t expected = 1;
  for (size_t i = sizes.size(); i-- > 0;) {
    if (strides[i] != expected) return false;
    expected *= sizes[i];
  }
  return true;
}

// The arguments of cudnnGetTensorNdDescriptor and cudnnGetFilterNdDescriptor.
enum TensorArgument { tensor_data_type = 2, tensor_rank, tensor_sizes, tensor_strides };
enum FilterArgument { filter_data_type = 2, filter_format, filter_rank, filter_sizes };

bool write_tensor(LineBuffer& text, const Reading& tensor) {
  const auto sizes = tensor.numbers(tensor_sizes, tensor_rank);
  const auto strides = tensor.numbers(tensor_strides, tensor_rank);
  if (sizes.empty()) return false;
  write_shape(text, tensor.number(tensor_data_type), sizes);
  if (!is_packed(sizes, strides)) write_list(text << '/', strides);
  return true;
}

bool write_filter(LineBuffer& text, const Reading& filter) {
  const auto sizes = filter.numbers(filter_sizes, filter_rank);
  if (sizes.empty()) return false;
  write_shape(text, filter.number(filter_data_type), sizes);
  if (const int format = filter.number(filter_format); format != CUDNN_TENSOR_NCHW) {
    write_enumerator(text << '/', enum_info(cudnnTensorFormat_t{}), format, backend_major());
  }
  return true;
}

bool write_contents(LineBuffer& text, const ValueInfo& info, const Reading& reading) {
  if (info.getter == fn::cudnnGetTensorNdDescriptor::info.id) return write_tensor(text, reading);
  if (info.getter == fn::cudnnGetFilterNdDescriptor::info.id) return write_filter(text, reading);
  reading.write_all(text);
  return true;
}

}  // namespace

void write_descriptor(LineBuffer& text, const ValueInfo& info, const void* descriptor) {
  const Reading reading(info, descriptor);
  if (!reading || !write_contents(text, info, reading)) write_address(text, descriptor);
}

std::optional<cudnnDataType_t> tensor_type(const void* tensor) {
  const Reading reading(
      {Kind::descriptor, nullptr, fn::cudnnGetTensorNdDescriptor::info.id, most_dimensions},
      tensor);
  if (!reading) return std::nullopt;
  return static_cast<cudnnDataType_t>(reading.number(tensor_data_type));
}

}  // namespace cudnnshim::trace
// NOLINTEND(misc-no-recursion)
