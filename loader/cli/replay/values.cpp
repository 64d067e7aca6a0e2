#include "loader/cli/replay/values.h"

#include <algorithm>
#include <cstdlib>

#include "loader/os/text.h"

namespace cudnnshim::replay {
namespace {

// An address would pass for a number.
template <class Read>
auto number_in(const std::string& text, Read read) {
  char* end = nullptr;
  const auto number = read(text.c_str(), &end);
  if (text.empty() || *end != '\0' || text.starts_with("0x")) unreadable();
  return number;
}

std::string_view inside(std::string_view text, char first, char last) {
  const bool is_enclosed = text.size() >= 2 && text.front() == first && text.back() == last;
  return is_enclosed ? text.substr(1, text.size() - 2) : "";
}

}  // namespace

void unreadable() { throw NotReplayable("a convolution whose arguments are not in the trace"); }

int64_t integer_in(const std::string& text) {
  return number_in(text,
                   [](const char* start, char** end) { return std::strtoll(start, end, 10); });
}

double real_in(const std::string& text) {
  return number_in(text, [](const char* start, char** end) { return std::strtod(start, end); });
}

int enumerator_in(const std::string& text, EnumInfo names) {
  const std::optional<int> value = names.value(text);
  return value ? *value : static_cast<int>(integer_in(text));
}

std::vector<std::string> elements_in(std::string_view text) {
  return split_list(inside(text, '[', ']'), ',');
}

std::map<std::string, std::string> fields_in(std::string_view text) {
  std::map<std::string, std::string> fields;
  for (const std::string& field : split_list(inside(text, '{', '}'), ' ')) {
    const size_t sign = field.find('=');
    fields[field.substr(0, sign)] = field.substr(sign + 1);
  }
  return fields;
}

const std::string& value_of(const std::map<std::string, std::string>& fields,
                            std::string_view name) {
  const auto found = fields.find(std::string(name));
  if (found == fields.end()) unreadable();
  return found->second;
}

std::vector<char> bytes_of(const Attribute& attribute) {
  const ValueInfo element =
      element_info(enumerator_in<cudnnBackendAttributeType_t>(attribute.type));
  std::vector<char> bytes;
  const auto add = [&](auto value) {
    bytes.resize(bytes.size() + sizeof value);
    std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
  };
  for (const std::string& text : attribute.values) {
    switch (element.kind) {
      case Kind::boolean:
        add(text == "true");
        break;
      case Kind::int32:
        add(static_cast<int32_t>(integer_in(text)));
        break;
      case Kind::int64:
        add(integer_in(text));
        break;
      case Kind::float32:
        add(static_cast<float>(real_in(text)));
        break;
      case Kind::float64:
        add(real_in(text));
        break;
      case Kind::enumeration:
        add(enumerator_in(text, element.names()));
        break;
      default:
        throw NotReplayable("a graph with " + printable(attribute.name));
    }
  }
  return bytes;
}

std::string printable(std::string_view text) {
  constexpr size_t longest = 80;
  std::string shown(text.substr(0, longest));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

}  // namespace cudnnshim::replay
