#include "shim/trace/event.h"

#include <chrono>

#include "loader/os/process.h"
#include "shim/base/settings.h"
#include "shim/guard/thread_state.h"
#include "shim/session/session.h"

namespace cudnnshim::trace {
namespace {

// Asking the system each time would cost more than the rest of a line.
struct Ids {
  int process = 0;
  int thread = 0;
};
constinit CUDNNSHIM_THREAD_LOCAL Ids known_ids;

Ids ids() {
  if (known_ids.process == 0) known_ids = {os::process_id(), os::thread_id()};
  return known_ids;
}

void start_event(LineBuffer& text, std::string_view name, std::string_view category) {
  text << R"(,{"name":")" << name << R"(","cat":")" << category << R"(","pid":)" << ids().process
       << ",\"tid\":" << ids().thread << ",\"args\":{";
}

}  // namespace

uint64_t now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<uint64_t>(std::chrono::nanoseconds(time).count());
}

void write_heading(LineBuffer& text) {
  if (settings().trace == TraceFormat::json) {
    start_event(text, "backend", "cudnnshim");
    write_escaped(text << R"("choice":")", backend_account(), true);
    write_microseconds(text << R"("},"ph":"i","s":"p","ts":)", now());
    text << "}\n";
  } else {
    write_escaped(text << "[cudnnshim] process " << ids().process << ": ", backend_account(),
                  false);
    text << '\n';
  }
}

void forget_ids() { known_ids = {}; }

bool has_failed(const Signature& function, Word result) {
  return function.result.kind == Kind::enumeration && result != 0;
}

Event::Event(const Signature& function, const Word* arguments, bool is_nested)
    : function_(function),
      is_json_(settings().trace == TraceFormat::json),
      arguments_(function, arguments, is_json_, is_nested ? backend_major() : level()) {
  if (is_json_) {
    start_event(text_, function.name, is_nested ? "backend" : "cudnn");
    if (arguments_.write_inputs(text_)) text_ << ',';
  } else {
    text_ << "[cudnnshim] " << ids().thread << (is_nested ? "   " : " ") << function.name << '(';
    arguments_.write_inputs(text_);
    text_ << ')';
  }
}

void Event::finish(Word result, uint64_t start, uint64_t duration) {
  write_result(result);
  if (is_json_) {
    write_microseconds(text_ << R"(},"ph":"X","ts":)", start);
    write_microseconds(text_ << ",\"dur\":", duration);
    text_ << "}\n";
  } else {
    write_microseconds(text_ << " (", duration);
    text_ << " us)\n";
  }
  text_ << nested_;
}

void Event::add_nested(const Event& nested) { nested_ += nested.text(); }

void Event::write_result(const Word& result) {
  arguments_.write_value(text_ << (is_json_ ? R"("result":")" : " -> "), function_.result, &result);
  if (is_json_) text_ << '"';
  if (has_failed(function_, result)) return;
  const size_t size = text_.size();
  if (!arguments_.write_outputs(text_ << (is_json_ ? "," : ", "))) text_.resize(size);
}

}  // namespace cudnnshim::trace
