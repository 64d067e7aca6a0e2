#include "shim/base/call_text.h"

#include <charconv>

#include "shim/base/level.h"

namespace cudnnshim {

void write_address(LineBuffer& text, const void* address) {
  std::array<char, 16> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), to_bits(address), 16).ptr;
  if (address == nullptr) {
    text << "NULL";
  } else {
    text << "0x" << std::string_view(digits.data(), end);
  }
}

void write_enumerator(LineBuffer& text, EnumInfo names, int value, int dialect) {
  const char* name = names.name(value, dialect);
  if (name != nullptr) {
    text << name;
  } else {
    text << value;
  }
}

void write_plain(LineBuffer& text, const ValueInfo& info, const void* value, int dialect) {
  const auto out = fmt::appender(text);
  switch (info.kind) {
    case Kind::nothing:
      text << "void";
      break;
    case Kind::boolean:
      text << (value_at<uint8_t>(value) != 0 ? "true" : "false");
      break;
    case Kind::character:
      text << int{value_at<char>(value)};
      break;
    case Kind::int32:
      text << value_at<int32_t>(value);
      break;
    case Kind::uint32:
      text << value_at<uint32_t>(value);
      break;
    case Kind::int64:
      text << value_at<int64_t>(value);
      break;
    case Kind::uint64:
      text << value_at<uint64_t>(value);
      break;
    case Kind::float32:
      fmt::format_to(out, "{}", value_at<float>(value));
      break;
    case Kind::float64:
      fmt::format_to(out, "{}", value_at<double>(value));
      break;
    case Kind::fraction:
      text << value_at<cudnnFraction_t>(value).numerator << '/'
           << value_at<cudnnFraction_t>(value).denominator;
      break;
    case Kind::enumeration:
      return write_enumerator(text, info.names(), value_at<int>(value), dialect);
    default:
      return write_address(text, value_at<const void*>(value));
  }
}

void write_call(LineBuffer& text, const Call& call) {
  const Signature& function = call.slot.signature();
  text << function.name << '(';
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    const ParameterInfo& parameter = function.parameters[i];
    text << (i == 0 ? "" : ", ") << parameter.name << '=';
    write_plain(text,
                parameter.passing == Passing::value ? parameter.value : ValueInfo{Kind::address},
                &call.arguments[i], level());
  }
  text << ')';
}

}  // namespace cudnnshim
