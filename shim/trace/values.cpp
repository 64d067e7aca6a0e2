#include "shim/trace/values.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "registry/api.h"
#include "shim/trace/descriptors.h"
#include "shim/trace/questions.h"
#include "shim/trace/this_thread.h"

// A descriptor is written as the outputs of its getters. Among those, only a dropout descriptor
// is one again, and that holds none.
// NOLINTBEGIN(misc-no-recursion)
namespace cudnnshim::trace {
namespace {

// Up to here, numbers are easier to read as they are than as runs.
constexpr int64_t most_plain_numbers = 16;
constexpr size_t longest_string = 400;

constexpr size_t longest_int = 11;

[[gnu::always_inline]] inline char* write_int(char* at, int32_t number) {
  if (number < 0 || number > 999) return std::to_chars(at, at + longest_int, number).ptr;
  if (number > 99) *at++ = static_cast<char>('0' + number / 100);
  if (number > 9) *at++ = static_cast<char>('0' + number / 10 % 10);
  *at++ = static_cast<char>('0' + number % 10);
  return at;
}

size_t aligned(size_t offset, size_t size) { return (offset + size - 1) / size * size; }

// Both are the bits of a number.
uint32_t half_to_float(uint32_t half) {
  const uint32_t sign = (half & 0x8000) << 16;
  const uint32_t magnitude = half & 0x7FFF;
  if (magnitude == 0) return sign;
  if (magnitude >= 0x7C00) return sign | 0x7F800000 | magnitude << 13;
  const int subnormal_shift = std::max(std::countl_zero(magnitude) - 21, 0);
  return sign | ((magnitude << (13 + subnormal_shift)) + ((112 - subnormal_shift) << 23));
}

struct Datum {
  Kind kind;
  size_t size;
  Word (*widen)(Word bits) = [](Word bits) { return bits; };
};

Datum datum_of(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FLOAT:
      return {Kind::float32, 4};
    case CUDNN_DATA_DOUBLE:
      return {Kind::float64, 8};
    case CUDNN_DATA_HALF:
      return {Kind::float32, 2, [](Word bits) -> Word { return half_to_float(bits); }};
    case CUDNN_DATA_BFLOAT16:
      return {Kind::float32, 2, [](Word bits) { return bits << 16; }};
    case CUDNN_DATA_INT8:
      return {Kind::int32, 1, [](Word bits) { return to_bits<int>(from_bits<int8_t>(bits)); }};
    case CUDNN_DATA_UINT8:
      return {Kind::uint32, 1};
    case CUDNN_DATA_INT32:
      return {Kind::int32, 4};
    default:
      return {Kind::nothing, 0};
  }
}

}  // namespace

// A template, because this loop is the largest part of a line's cost.
template <bool as_json, bool outputs>
bool Arguments::write_named(LineBuffer& text) const {
  bool has_written = false;
  const Word* word = words_;
  for (const ParameterInfo& parameter : signature_.parameters) {
    const Word* argument = word++;
    if (parameter.is_output != outputs) continue;
    const bool is_first = !std::exchange(has_written, true);
    // Most arguments are plain values, and most of those ints. Each takes the shortest way.
    const bool is_plain =
        parameter.passing == Passing::value && parameter.value.kind != Kind::descriptor;
    const bool is_int = is_plain && parameter.value.kind == Kind::int32;
    append_with(text, parameter.name.size() + 5 + longest_int, [&](char* at) {
      if (!is_first) at = copy_piece(at, as_json ? "," : ", ");
      if (as_json) *at++ = '"';
      at = copy_piece(copy_piece(at, parameter.name), as_json ? "\":\"" : "=");
      return is_int ? write_int(at, from_bits<int32_t>(*argument)) : at;
    });
    if (!is_plain) {
      write_argument(text, argument - words_);
    } else if (!is_int) {
      write_plain(text, parameter.value, argument, dialect_);
    }
    if (as_json) text << '"';
  }
  return has_written;
}

bool Arguments::write_inputs(LineBuffer& text) const {
  return as_json_ ? write_named<true, false>(text) : write_named<false, false>(text);
}

bool Arguments::write_outputs(LineBuffer& text) const {
  return as_json_ ? write_named<true, true>(text) : write_named<false, true>(text);
}

void Arguments::write_argument(LineBuffer& text, size_t index) const {
  const ParameterInfo& parameter = signature_.parameters[index];
  const auto* pointer = from_bits<const void*>(words_[index]);
  switch (parameter.passing) {
    case Passing::value:
      return write_value(text, parameter.value, &words_[index]);
    case Passing::pointer:
      return can_read(pointer, size_of(parameter.value))
                 ? write_value(text, parameter.value, pointer)
                 : write_address(text, pointer);
    case Passing::array:
    case Passing::held:
      return write_array(text, parameter.value, pointer, count_of(parameter));
    case Passing::elements:
      return write_array(text, element_info(from_bits<int>(words_[parameter.typed_by])), pointer,
                         count_of(parameter));
    case Passing::scale:
    case Passing::datum:
      return write_number_of_data(text, parameter, pointer);
  }
}

void Arguments::write_value(LineBuffer& text, const ValueInfo& info, const void* value) const {
  switch (info.kind) {
    case Kind::string:
      return write_string(text, value_at<const char*>(value), longest_string);
    case Kind::descriptor:
      return write_descriptor(
          text, info, value_at<const void*>(value),
          from_bits<const void*>(first_of(Kind::handle).value_or(to_bits(handle_))));
    case Kind::structure:
      return write_structure(text, info, value);
    case Kind::performance:
      return write_performance(text, info, value);
    default:
      return write_plain(text, info, value, dialect_);
  }
}

std::optional<Word> Arguments::first_of(Kind kind) const {
  for (size_t i = 0; i < signature_.parameters.size(); ++i) {
    const ParameterInfo& parameter = signature_.parameters[i];
    if (parameter.value.kind == kind && parameter.passing == Passing::value) return words_[i];
  }
  return std::nullopt;
}

void Arguments::write_array(LineBuffer& text, const ValueInfo& info, const void* first,
                            int64_t count) const {
  if (info.kind == Kind::character && count > 0) {
    return write_string(text, static_cast<const char*>(first), static_cast<size_t>(count));
  }
  auto shown = static_cast<size_t>(std::min(count, most_elements));
  const size_t size = size_of(info);
  if (count < 0 || size == 0 || !can_read(first, shown * size)) return write_address(text, first);

  const bool has_runs = info.kind == Kind::descriptor || count > most_plain_numbers;
  const auto* elements = static_cast<const char*>(first);
  text << '[';
  for (size_t i = 0; i < shown;) {
    if (i != 0) text << ',';
    const size_t start = text.size();
    write_value(text, info, elements + i * size);
    const size_t end = text.size();
    // Descriptors that are not the same may well hold the same.
    const auto is_alike = [&](const char* next) {
      if (std::memcmp(next - size, next, size) == 0) return true;
      if (info.kind != Kind::descriptor) return false;
      write_value(text, info, next);
      const bool reads_alike = view(text).substr(end) == view(text).substr(start, end - start);
      text.resize(end);
      return reads_alike;
    };
    size_t run = 1;
    while (has_runs && i + run < shown && is_alike(elements + (i + run) * size)) ++run;
    if (run > 1) text << '*' << run;
    // After a wild descriptor, the count is probably wrong.
    const bool is_wild = info.kind == Kind::descriptor &&
                         !is_safe_to_ask_about(value_at<const void*>(elements + i * size));
    i += run;
    if (is_wild) shown = i;
  }
  if (static_cast<size_t>(count) > shown) text << ",... " << count << " in all";
  text << ']';
}

void Arguments::write_string(LineBuffer& text, const char* string, size_t limit) const {
  constexpr size_t page = 4096;
  size_t length = 0;
  for (; length < std::min(limit, longest_string); ++length) {
    const bool starts_page = length == 0 || to_bits(string + length) % page == 0;
    if (starts_page && !can_read(string + length, 1)) return write_address(text, string);
    if (string[length] == '\0') break;
  }
  if (!as_json_) text << '"';
  write_escaped(text, {string, length}, true);
  if (length == longest_string) text << "...";
  if (!as_json_) text << '"';
}

void Arguments::write_number_of_data(LineBuffer& text, const ParameterInfo& parameter,
                                     const void* number) const {
  const ValueInfo& source = signature_.parameters[parameter.typed_by].value;
  std::optional<cudnnDataType_t> type =
      source.kind == Kind::descriptor
          ? data_type_of(source, from_bits<const void*>(words_[parameter.typed_by]))
          : static_cast<cudnnDataType_t>(number_in(parameter.typed_by));
  if (!type) return write_address(text, number);
  if (parameter.passing == Passing::scale && type != CUDNN_DATA_DOUBLE) type = CUDNN_DATA_FLOAT;
  const Datum datum = datum_of(*type);
  if (datum.size == 0 || !can_read(number, datum.size)) return write_address(text, number);
  Word bits = 0;
  std::memcpy(&bits, number, datum.size);
  bits = datum.widen(bits);
  write_plain(text, {datum.kind}, &bits, dialect_);
}

void Arguments::write_structure(LineBuffer& text, const ValueInfo& info, const void* value) const {
  size_t offset = 0;
  for (const ParameterInfo& field : fields_of(info)) {
    offset = aligned(offset, size_of(field.value));
    text << (offset == 0 ? '{' : ' ') << field.name << '=';
    write_plain(text, field.value, static_cast<const char*>(value) + offset, dialect_);
    offset += size_of(field.value);
  }
  text << '}';
}

void Arguments::write_performance(LineBuffer& text, const ValueInfo& info,
                                  const void* value) const {
  // Every level's starts as the newest does.
  cudnnConvolutionFwdAlgoPerf_t result{};
  std::memcpy(&result, value, size_of(info));
  text << '{';
  write_enumerator(text, info.names(), result.algo, dialect_);
  text << ' ';
  write_enumerator(text, enum_info(result.status), result.status, dialect_);
  write_plain(text << ' ', {Kind::float32}, &result.time, dialect_);
  text << " ms " << result.memory << " bytes";
  if (dialect_ >= 7)
    write_enumerator(text << ' ', enum_info(result.mathType), result.mathType, dialect_);
  text << '}';
}

// These three are negative when it cannot be told.
int64_t Arguments::count_of(const ParameterInfo& array) const {
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const Count& count : array.counts) {
    if (count.argument >= 0) least = std::min(least, measure(count));
  }
  return least;
}

int64_t Arguments::measure(const Count& count) const {
  const ParameterInfo& source = signature_.parameters[count.argument];
  const auto* pointer = from_bits<const int*>(words_[count.argument]);
  if (count.measure == Count::Measure::value) {
    return std::max<int64_t>(number_in(count.argument), -1) - count.number;
  }
  if (count.measure == Count::Measure::dimension) {
    return dimension_of(source.value, pointer, count.number);
  }
  const int64_t terms = count_of(source);
  if (terms < 0 || terms > most_elements || !can_read(pointer, terms * sizeof(int))) return -1;
  int64_t sum = 0;
  for (int64_t i = 0; i < terms; ++i) sum += value_at<int>(pointer + i);
  return sum;
}

int64_t Arguments::number_in(size_t index) const {
  const ParameterInfo& parameter = signature_.parameters[index];
  const size_t size = size_of(parameter.value);
  const void* place = &words_[index];
  if (parameter.passing == Passing::pointer) {
    place = from_bits<const void*>(words_[index]);
    if (!can_read(place, size)) return -1;
  }
  return size == sizeof(int32_t) ? value_at<int32_t>(place) : value_at<int64_t>(place);
}

size_t Arguments::size_of(const ValueInfo& info) const {
  switch (info.kind) {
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
    case Kind::structure: {
      size_t size = 0;
      for (const ParameterInfo& field : fields_of(info)) {
        size = aligned(size, size_of(field.value)) + size_of(field.value);
      }
      return size;
    }
    case Kind::performance:
      return dialect_ <= 5 ? offsetof(cudnnConvolutionFwdAlgoPerf_t, determinism)
                           : sizeof(cudnnConvolutionFwdAlgoPerf_t);
    default:
      return 8;
  }
}

}  // namespace cudnnshim::trace
// NOLINTEND(misc-no-recursion)
