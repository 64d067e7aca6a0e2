#include "shim/trace/json_file.h"

#include <algorithm>

#include "shim/trace/window.h"

namespace cudnnshim::trace {
namespace {

constexpr std::string_view event_ending = "}\n";

// Small, because a signal handler may get here.
using FilePiece = std::array<char, 256>;

uint64_t start_of_last_line(const os::File::Use& file, uint64_t end) {
  FilePiece room{};
  while (end > 0) {
    const size_t size = std::min<uint64_t>(end, room.size());
    end -= size;
    const size_t newline = file.read_at(end, {room.data(), size}).rfind('\n');
    if (newline != std::string_view::npos) return end + newline + 1;
  }
  return 0;
}

// Whether a line is one of our events as far as it goes. No other text may be cut off a file.
bool starts_event(std::string_view line) {
  const auto take = [&](std::string_view word) {
    const std::string_view start = line.substr(0, word.size());
    if (!word.starts_with(start)) return false;
    line.remove_prefix(start.size());
    return true;
  };
  if (!(take(",") || take("[")) || !take(R"({"name":")")) return false;
  line.remove_prefix(std::min(line.find('"'), line.size()));
  return take(R"(","cat":")") && (take("cudnnshim") || take("cudnn") || take("backend")) &&
         take(R"(","pid":)");
}

struct Place {
  uint64_t offset;
  bool follows_event;
};

// Without the spare room of a window.
std::string_view without_blanks(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

// Over the closing bracket, or in place of an event that a kill has cut short.
Place place_of_next_event(const os::File::Use& file) {
  const uint64_t size = file.size();
  FilePiece room{};
  const auto bytes_before = [&](uint64_t offset, size_t count) {
    return offset >= count ? file.read_at(offset - count, {room.data(), count}) : "";
  };
  const std::string_view last = bytes_before(size, event_ending.size() + json_ending.size());
  // A kill may have let only one byte of a write through.
  const bool has_ending = last == "}\n]\n" || last == "}\n,\n" || last == "}\n \n";
  if (has_ending || Window::ends_json_file(file, size)) {
    return {size - json_ending.size(), true};
  }

  const uint64_t line = start_of_last_line(file, size);
  const bool follows_event = bytes_before(line, event_ending.size()) == event_ending;
  std::string_view rest = file.read_at(line, room);
  if (follows_event) rest = without_blanks(rest);
  if (!starts_event(rest) && !(follows_event && rest == "]")) return {size, false};
  file.cut_to(line);
  return {line, follows_event};
}

}  // namespace

bool add_to_json_file(const os::File::Use& file, std::string& events) {
  const Place place = place_of_next_event(file);
  if (!place.follows_event) events[0] = '[';
  events += json_ending;
  if (file.write_at(place.offset, events)) return true;
  // The bracket takes room that the file had, so it fits on a full disk too.
  const bool is_closed = place.follows_event && file.write_at(place.offset, json_ending);
  file.cut_to(place.offset + (is_closed ? json_ending.size() : 0));
  return false;
}

}  // namespace cudnnshim::trace
