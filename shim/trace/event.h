// One call, as a line of text or as a Chrome trace event.
#pragma once

#include "shim/trace/values.h"

namespace cudnnshim::trace {

uint64_t now();  // In nanoseconds.

// The trace's first lines: which backend was loaded, and why.
void write_heading(LineBuffer& text);

// Takes this thread's and process's ids anew, in a forked child.
void forget_ids();

class Event {
 public:
  // Reads the inputs. `is_nested` is for the backend call of an adapter.
  Event(const Signature& function, const Word* arguments, bool is_nested);

  void finish(Word result, uint64_t start, uint64_t duration);

  void add_nested(const Event& nested);

  // The call, and after it those that it made.
  [[nodiscard]] std::string_view text() const { return view(text_); }

 private:
  void write_result(const Word& result);

  const Signature& function_;
  bool is_json_;
  Arguments arguments_;
  LineBuffer text_;
  std::string nested_;
};

bool has_failed(const Signature& function, Word result);

}  // namespace cudnnshim::trace
