#include "shim/base/call_text.h"

#include "shim/base/default_floats.h"
#include "shim/base/level.h"

namespace cudnnshim {
namespace {

// Even to look at a signalling NaN raises a flag.
template <class Number>
[[gnu::noinline]] void write_floating(LineBuffer& text, const void* value) {
  const DefaultFloats floats;
  fmt::format_to(fmt::appender(text), "{}", value_at<Number>(value));
}

}  // namespace

void write_address(LineBuffer& text, const void* address) {
  if (address == nullptr) {
    text << "NULL";
    return;
  }
  constexpr size_t most = 16;
  append_with(text << "0x", most,
              [&](char* at) { return std::to_chars(at, at + most, to_bits(address), 16).ptr; });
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
      return write_floating<float>(text, value);
    case Kind::float64:
      return write_floating<double>(text, value);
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
