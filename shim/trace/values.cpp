#include "shim/trace/values.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "registry/api.h"
#include "shim/system/system.h"
#include "shim/trace/descriptors.h"

// A descriptor is written as the outputs of its getter, which are never descriptors themselves.
// NOLINTBEGIN(misc-no-recursion)
namespace cudnnshim::trace {
namespace {

constexpr int64_t most_numbers = 16;
constexpr int64_t most_structures = 4;
constexpr size_t longest_string = 400;

template <class Value>
Value read(const void* from) {
  Value value{};
  std::memcpy(&value, from, sizeof(Value));  // NOLINT(bugprone-sizeof-expression)
  return value;
}

}  // namespace

void write_address(Text& text, const void* address) {
  std::array<char, 16> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), to_bits(address), 16).ptr;
  if (address == nullptr) {
    text << "NULL";
  } else {
    text << "0x" << std::string_view(digits.data(), end);
  }
}

void write_enumerator(Text& text, EnumInfo names, int value, int dialect) {
  const char* name = names.name(value, dialect);
  if (name != nullptr) {
    text << name;
  } else {
    text << value;
  }
}

bool Arguments::write_named(Text& text, bool outputs) const {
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

void Arguments::write_unfollowed(Text& text) const {
  for (size_t i = 0; i < signature_.parameters.size(); ++i) {
    const ParameterInfo& parameter = signature_.parameters[i];
    const bool is_plain =
        parameter.passing == Passing::value && parameter.value.kind != Kind::descriptor;
    text << (i == 0 ? "" : ", ") << parameter.name << '=';
    write_value(text, is_plain ? parameter.value : ValueInfo{Kind::address}, &words_[i]);
  }
}

void Arguments::write_argument(Text& text, size_t index) const {
  const ParameterInfo& parameter = signature_.parameters[index];
  const auto* pointer = from_bits<const void*>(words_[index]);
  switch (parameter.passing) {
    case Passing::value:
      return write_value(text, parameter.value, &words_[index]);
    case Passing::pointer:
      return system::is_readable(pointer, size_of(parameter.value.kind))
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

void Arguments::write_value(Text& text, const ValueInfo& info, const void* value) const {
  const auto out = fmt::appender(text);
  switch (info.kind) {
    case Kind::nothing:
      text << "void";
      break;
    case Kind::boolean:
      text << (read<uint8_t>(value) != 0 ? "true" : "false");
      break;
    case Kind::character:
      text << int{read<char>(value)};
      break;
    case Kind::int32:
      text << read<int32_t>(value);
      break;
    case Kind::uint32:
      text << read<uint32_t>(value);
      break;
    case Kind::int64:
      text << read<int64_t>(value);
      break;
    case Kind::uint64:
      text << read<uint64_t>(value);
      break;
    case Kind::float32:
      fmt::format_to(out, "{}", read<float>(value));
      break;
    case Kind::float64:
      fmt::format_to(out, "{}", read<double>(value));
      break;
    case Kind::fraction:
      text << read<cudnnFraction_t>(value).numerator << '/'
           << read<cudnnFraction_t>(value).denominator;
      break;
    case Kind::address:
      return write_address(text, read<const void*>(value));
    case Kind::string:
      return write_string(text, read<const char*>(value), longest_string);
    case Kind::enumeration:
      return write_enumerator(text, info.names(), read<int>(value), dialect_);
    case Kind::descriptor:
      return write_descriptor(text, info, read<const void*>(value));
    case Kind::performance:
      return write_performance(text, info, value);
  }
}

void Arguments::write_array(Text& text, const ValueInfo& info, const void* first,
                            int64_t count) const {
  if (info.kind == Kind::character && count > 0) {
    return write_string(text, static_cast<const char*>(first), static_cast<size_t>(count));
  }
  const bool is_long = info.kind == Kind::descriptor || info.kind == Kind::performance;
  const auto shown = static_cast<size_t>(std::min(count, is_long ? most_structures : most_numbers));
  const size_t size = size_of(info.kind);
  if (count < 0 || size == 0 || !system::is_readable(first, shown * size)) {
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

void Arguments::write_string(Text& text, const char* string, size_t limit) const {
  constexpr size_t page = 4096;
  size_t length = 0;
  for (; length < std::min(limit, longest_string); ++length) {
    const bool starts_page = length == 0 || to_bits(string + length) % page == 0;
    if (starts_page && !system::is_readable(string + length, 1)) return write_address(text, string);
    if (string[length] == '\0') break;
  }
  if (!as_json_) text << '"';
  write_escaped(text, {string, length}, true);
  if (length == longest_string) text << "...";
  if (!as_json_) text << '"';
}

void Arguments::write_scale(Text& text, const void* scale) const {
  const auto is_tensor = [](const ParameterInfo& parameter) {
    return parameter.value.getter == fn::cudnnGetTensorNdDescriptor::info.id;
  };
  const auto tensor = std::ranges::find_if(signature_.parameters, is_tensor);
  const std::optional<cudnnDataType_t> type =
      tensor == signature_.parameters.end()
          ? std::nullopt
          : tensor_type(from_bits<const void*>(words_[tensor - signature_.parameters.begin()]));
  const Kind kind = type == CUDNN_DATA_DOUBLE ? Kind::float64 : Kind::float32;
  if (!type || !system::is_readable(scale, size_of(kind))) return write_address(text, scale);
  write_value(text, {kind}, scale);
}

void Arguments::write_performance(Text& text, const ValueInfo& info, const void* value) const {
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
      if (!system::is_readable(place, size)) return -1;
    }
    least = std::min(least, size == sizeof(int32_t) ? read<int32_t>(place) : read<int64_t>(place));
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
