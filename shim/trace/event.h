// One call, as a line of text or as a Chrome trace event.
#pragma once

#include "shim/trace/timing.h"
#include "shim/trace/values.h"

namespace cudnnshim::trace {

// The trace's first line: which time it shows, which backend was loaded, and why.
void write_heading(LineBuffer& text);

class Event {
 public:
  // `is_nested` is for the backend call of an adapter.
  Event(const Signature& function, const Word* arguments, bool is_nested);

  // Before the call, which may change them.
  void read_inputs();
  // False when there is nothing to write, because the inputs could not be read.
  bool finish(const Timed& timed);

  void add_nested(const Event& nested);

  // The call, and after it those that it made.
  [[nodiscard]] std::string_view text() const { return view(text_); }

 private:
  void write_result(const Word& result);

  const Signature& function_;
  bool is_json_;
  bool is_nested_;
  bool has_inputs_ = false;
  Arguments arguments_;
  LineBuffer text_;
  std::string nested_;
};

}  // namespace cudnnshim::trace
