#include "shim/trace/event.h"

#include "shim/base/settings.h"
#include "shim/session/session.h"
#include "shim/trace/this_thread.h"

namespace cudnnshim::trace {
namespace {

void start_event(LineBuffer& text, std::string_view name, std::string_view category) {
  const Thread& thread = this_thread();
  text << R"(,{"name":")" << name << R"(","cat":")" << category << R"(","pid":)" << thread.process
       << ",\"tid\":" << thread.id << ",\"args\":{";
}

}  // namespace

void write_heading(LineBuffer& text) {
  const char* time = settings().sync ? "GPU time where they say so, else host time" : "host time";
  if (settings().trace == TraceFormat::json) {
    start_event(text, "backend", "cudnnshim");
    write_escaped(text << R"("choice":")", backend_account(), true);
    text << R"(","level":")" << level();
    if (backend() != nullptr) text << R"(","cudnn":")" << backend()->version().text();
    text << R"(","durations":")" << time;
    write_microseconds(text << R"("},"ph":"i","s":"p","ts":)", now());
    text << "}\n";
    return;
  }
  text << "[cudnnshim] process " << this_thread().process << ": ";
  if (settings().trace != TraceFormat::errors) text << "durations are " << time << "; ";
  write_escaped(text, backend_account(), false);
  text << '\n';
}

Event::Event(const Signature& function, const Word* arguments, bool is_nested)
    : function_(function),
      is_json_(settings().trace == TraceFormat::json),
      is_nested_(is_nested),
      arguments_(function, arguments, is_json_, is_nested ? backend_major() : level()) {}

void Event::read_inputs() {
  if (is_json_) {
    start_event(text_, function_.name, is_nested_ ? "backend" : "cudnn");
    if (arguments_.write_inputs(text_)) text_ << ',';
  } else {
    text_ << "[cudnnshim] " << this_thread().id << ' ';
    if (is_nested_) text_ << "  ";
    arguments_.write_inputs(text_ << function_.name << '(');
    text_ << ')';
  }
  has_inputs_ = true;
}

bool Event::finish(const Timed& timed) {
  if (!has_inputs_) return false;
  write_result(timed.result);
  if (is_json_) {
    if (timed.is_gpu_time) text_ << R"(,"duration":"GPU time")";
    write_microseconds(text_ << R"(},"ph":"X","ts":)", timed.start);
    write_microseconds(text_ << ",\"dur\":", timed.end - timed.start);
    text_ << "}\n";
  } else {
    write_microseconds(text_ << " (", timed.end - timed.start);
    text_ << " us";
    if (timed.is_gpu_time) text_ << " GPU time";
    text_ << ")\n";
  }
  if (!nested_.empty()) text_ << nested_;
  return true;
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
