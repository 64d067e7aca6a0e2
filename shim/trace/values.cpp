#include "shim/trace/values.h"

#include <algorithm>
#include <limits>

#include "loader/os/memory.h"
#include "registry/api.h"
#include "shim/trace/descriptors.h"

// A descriptor is written as the outputs of its getter, which are never descriptors themselves.
// NOLINTBEGIN(misc-no-recursion)
namespace cudnnshim::trace {
namespace {

constexpr int64_t most_numbers = 16;
constexpr int64_t most_structures = 4;
constexpr size_t longest_string = 400;

}  // namespace

bool Arguments::write_named(LineBuffer& text, bool outputs) const {
  bool has_written = false;
  for (size_t i = 0; i < signature_.parameters.size(); ++i) {
    const ParameterInfo& parameter = signature_.parameters[i];
    if (parameter.is_output != outputs) continue;
    if (std::exchange(has_written, true)) text << (as_json_ ? "," : ", ");
    if (as_json_) {
      text << '"' << parameter.name << "\":\"";
    } else {
      text << parameter.name << '=';
    }
    write_argument(text, i);
    if (as_json_) text << '"';
  }
  return has_written;
}

void Arguments::write_argument(LineBuffer& text, size_t index) const {
  const ParameterInfo& parameter = signature_.parameters[index];
  const auto* pointer = from_bits<const void*>(words_[index]);
  switch (parameter.passing) {
    case Passing::value:
      return write_value(text, parameter.value, &words_[index]);
    case Passing::pointer:
      return os::is_readable(pointer, size_of(parameter.value.kind))
                 ? write_value(text, parameter.value, pointer)
                 : write_address(text, pointer);
    case Passing::array:
      return write_array(text, parameter.value, pointer, count_of(parameter));
    case Passing::elements:
      // Both attribute functions have the type as their third argument.
      return write_array(text, element_info(from_bits<int>(words_[2])), pointer,
                         count_of(parameter));
    case Passing::scale:
      return write_scale(text, pointer);
  }
}

void Arguments::write_value(LineBuffer& text, const ValueInfo& info, const void* value) const {
  switch (info.kind) {
    case Kind::string:
      return write_string(text, value_at<const char*>(value), longest_string);
    case Kind::descriptor:
      return write_descriptor(text, info, value_at<const void*>(value));
    case Kind::performance:
      return write_performance(text, info, value);
    default:
      return write_plain(text, info, value, dialect_);
  }
}

void Arguments::write_array(LineBuffer& text, const ValueInfo& info, const void* first,
                            int64_t count) const {
  if (info.kind == Kind::character && count > 0) {
    return write_string(text, static_cast<const char*>(first), static_cast<size_t>(count));
  }
  const bool is_long = info.kind == Kind::descriptor || info.kind == Kind::performance;
  const auto shown = static_cast<size_t>(std::min(count, is_long ? most_structures : most_numbers));
  const size_t size = size_of(info.kind);
  if (count < 0 || size == 0 || !os::is_readable(first, shown * size)) {
    return write_address(text, first);
  }
  text << '[';
  for (size_t i = 0; i < shown; ++i) {
    if (i != 0) text << ',';
    write_value(text, info, static_cast<const char*>(first) + i * size);
  }
  if (static_cast<size_t>(count) > shown) text << ",... " << count << " in all";
  text << ']';
}

void Arguments::write_string(LineBuffer& text, const char* string, size_t limit) const {
  constexpr size_t page = 4096;
  size_t length = 0;
  for (; length < std::min(limit, longest_string); ++length) {
    const bool starts_page = length == 0 || to_bits(string + length) % page == 0;
    if (starts_page && !os::is_readable(string + length, 1)) return write_address(text, string);
    if (string[length] == '\0') break;
  }
  if (!as_json_) text << '"';
  write_escaped(text, {string, length}, true);
  if (length == longest_string) text << "...";
  if (!as_json_) text << '"';
}

void Arguments::write_scale(LineBuffer& text, const void* scale) const {
  const auto is_tensor = [](const ParameterInfo& parameter) {
    return parameter.value.getter == fn::cudnnGetTensorNdDescriptor::info.id;
  };
  const auto tensor = std::ranges::find_if(signature_.parameters, is_tensor);
  const std::optional<cudnnDataType_t> type =
      tensor == signature_.parameters.end()
          ? std::nullopt
          : tensor_type(from_bits<const void*>(words_[tensor - signature_.parameters.begin()]));
  const Kind kind = type == CUDNN_DATA_DOUBLE ? Kind::float64 : Kind::float32;
  if (!type || !os::is_readable(scale, size_of(kind))) return write_address(text, scale);
  write_value(text, {kind}, scale);
}

void Arguments::write_performance(LineBuffer& text, const ValueInfo& info,
                                  const void* value) const {
  // Every level's starts as the newest does.
  cudnnConvolutionFwdAlgoPerf_t result{};
  std::memcpy(&result, value, size_of(Kind::performance));
  text << '{';
  write_enumerator(text, info.names(), result.algo, dialect_);
  text << ' ';
  write_enumerator(text, enum_info(result.status), result.status, dialect_);
  fmt::format_to(fmt::appender(text), " {} ms {} bytes", result.time, result.memory);
  if (dialect_ >= 7)
    write_enumerator(text << ' ', enum_info(result.mathType), result.mathType, dialect_);
  text << '}';
}

// Negative when it cannot be told.
int64_t Arguments::count_of(const ParameterInfo& array) const {
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const int8_t index : array.counts) {
    if (index < 0) continue;
    const ParameterInfo& count = signature_.parameters[index];
    const size_t size = size_of(count.value.kind);
    const void* place = &words_[index];
    if (count.passing == Passing::pointer) {
      place = from_bits<const void*>(words_[index]);
      if (!os::is_readable(place, size)) return -1;
    }
    least = std::min(least,
                     size == sizeof(int32_t) ? value_at<int32_t>(place) : value_at<int64_t>(place));
  }
  return least;
}

size_t Arguments::size_of(Kind kind) const {
  switch (kind) {
    case Kind::nothing:
      return 0;
    case Kind::boolean:
    case Kind::character:
      return 1;
    case Kind::int32:
    case Kind::uint32:
    case Kind::float32:
    case Kind::enumeration:
      return 4;
    case Kind::fraction:
      return sizeof(cudnnFraction_t);
    case Kind::performance:
      return dialect_ <= 5 ? offsetof(cudnnConvolutionFwdAlgoPerf_t, determinism)
                           : sizeof(cudnnConvolutionFwdAlgoPerf_t);
    default:
      return 8;
  }
}

}  // namespace cudnnshim::trace
// NOLINTEND(misc-no-recursion)
