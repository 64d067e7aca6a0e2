#include "loader/cli/replay/trace_file.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "loader/cli/target/target.h"
#include "loader/os/listing.h"
#include "loader/os/text.h"

namespace cudnnshim::replay {
namespace {

constexpr uint64_t largest_trace = 1 << 30;
// A file with no event of ours in that much is given up.
constexpr uint64_t longest_start = 16 << 20;
constexpr size_t longest_event = 4 << 20;
constexpr int deepest_event = 8;
constexpr const char* how_to_trace =
    "To record one, set CUDNNSHIM_TRACE_FILE=trace.json and run `cudnnshim run --trace=json -- "
    "COMMAND`";

// Cuts the outermost objects out of a text. They need not be on a line each: a tool may have
// laid the file out anew.
class ObjectFinder {
 public:
  // Says whether that has completed an object.
  bool add(char c) {
    // No event has an object at the start of a line, unless the one before it was cut.
    if (c == '{' && !is_in_string_ &&
        (depth_ == 0 || text_.ends_with("\n,") || text_.ends_with("\n["))) {
      give_up();
      text_.clear();
    } else if (depth_ == 0) {
      return false;
    }
    text_ += c;
    if (is_in_string_) {
      if (c == '\n') give_up();
      if (c == '"' && !is_escaped_) is_in_string_ = false;
      is_escaped_ = c == '\\' && !is_escaped_;
    } else if (c == '"') {
      is_in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (c == '}' || c == ']') {
      return --depth_ == 0;
    }
    if (text_.size() > longest_event || depth_ > deepest_event) give_up();
    return false;
  }

  void give_up() {
    if (depth_ != 0 && text_.starts_with(R"({"name":)")) ++cut;
    depth_ = 0;
    is_in_string_ = is_escaped_ = false;
  }

  [[nodiscard]] const std::string& object() const { return text_; }

  uint64_t cut = 0;

 private:
  std::string text_;
  int depth_ = 0;
  bool is_in_string_ = false, is_escaped_ = false;
};

// Takes an event's members as they are parsed, which is several times faster than by way of a tree.
class EventParser : public nlohmann::json::json_sax_t {
 public:
  bool key(std::string& name) override {
    (depth_ == 1 ? member_ : argument_) = name;
    return true;
  }
  // The shim's calls of the real cuDNN, and others' events, are given up early.
  bool string(std::string& text) override {
    if (depth_ == 2 && member_ == "args") event.arguments.emplace(argument_, text);
    if (depth_ == 1 && member_ == "name") event.name = text;
    if (depth_ != 1 || member_ != "cat") return true;
    event.is_heading = text == "cudnnshim";
    return is_ours = event.is_heading || text == "cudnn";
  }
  bool number_unsigned(uint64_t number) override {
    if (depth_ == 1 && member_ == "pid") event.process = number;
    return true;
  }
  bool start_object(size_t /*size*/) override { return ++depth_ != 0; }
  bool end_object() override { return depth_-- != 0; }
  bool start_array(size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*number*/) override { return true; }
  bool number_float(double /*number*/, const std::string& /*text*/) override { return true; }
  bool binary(binary_t& /*bytes*/) override { return true; }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  TraceEvent event;
  bool is_ours = false;

 private:
  int depth_ = 0;
  std::string member_, argument_;
};

std::string why_it_is_no_trace(std::string_view start, bool is_cut) {
  if (start.empty()) return std::string("is empty. ") + how_to_trace;
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))
    return std::string("is in UTF-16, as PowerShell saves output, but must be UTF-8. ") +
           how_to_trace;
  if (start.starts_with("\x1F\x8B") || start.starts_with("PK\3\4"))
    return "is compressed: unpack it";
  if (start.find("[cudnnshim] process ") != std::string_view::npos)
    return std::string("is a text trace, but replay needs JSON. ") + how_to_trace;
  if (is_cut) return "is truncated before the end of its first event";
  return std::string("is not a JSON trace of cudnnshim. ") + how_to_trace;
}

}  // namespace

std::string TraceEvent::argument(const std::string& key) const {
  const auto found = arguments.find(key);
  return found != arguments.end() ? found->second : "";
}

uint64_t read_events(const os::Path& file, const std::function<void(const TraceEvent&)>& take) {
  const auto refuse = [&](const std::string& why) {
    throw cli::UsageError(to_text(file) + ' ' + why);
  };
  if (!os::is_plain_file(file)) refuse("is not a file");
  if (file_size(file) > largest_trace)
    refuse("is larger than 1 GiB: trace only a few steps of the program");
  std::ifstream stream(os::openable(file), std::ios::binary);
  if (!stream) refuse("cannot be read");

  ObjectFinder finder;
  std::string start, piece(64 << 10, '\0');
  bool has_events = false;
  for (uint64_t position = 0; stream && (has_events || position < longest_start);
       position += piece.size()) {
    piece.resize(stream.read(piece.data(), std::ssize(piece)).gcount());
    if (position == 0) start = piece;
    for (const char c : piece) {
      if (!finder.add(c)) continue;
      EventParser parser;
      const bool is_whole = nlohmann::json::sax_parse(finder.object(), &parser);
      if (!parser.is_ours) continue;
      has_events |= is_whole;
      if (is_whole) {
        take(parser.event);
      } else {
        ++finder.cut;
      }
    }
  }
  if (stream.bad()) refuse("cannot be read");
  finder.give_up();
  if (!has_events) refuse(why_it_is_no_trace(start, finder.cut != 0));
  return finder.cut;
}

}  // namespace cudnnshim::replay
