// Spells a call's arguments and result, from the registry's tables.
#pragma once

#include "shim/base/call_text.h"
#include "shim/base/level.h"
#include "shim/base/packed.h"
#include "symbols/info.h"

namespace cudnnshim::trace {

class Arguments {
 public:
  // `dialect` is the cuDNN major whose names and layouts the values have.
  Arguments(const Signature& signature, const Word* words, bool as_json = false,
            int dialect = level())
      : signature_(signature), words_(words), as_json_(as_json), dialect_(dialect) {}

  // `a=1, b=2`, or `"a":"1","b":"2"`. Each returns whether it wrote anything. Inputs are read
  // before the call, and outputs only after one that has succeeded.
  bool write_inputs(LineBuffer& text) const { return write_named(text, false); }
  bool write_outputs(LineBuffer& text) const { return write_named(text, true); }

  void write_argument(LineBuffer& text, size_t index) const;
  void write_value(LineBuffer& text, const ValueInfo& info, const void* value) const;

 private:
  bool write_named(LineBuffer& text, bool outputs) const;
  void write_array(LineBuffer& text, const ValueInfo& info, const void* first, int64_t count) const;
  void write_string(LineBuffer& text, const char* string, size_t limit) const;
  void write_scale(LineBuffer& text, const void* scale) const;
  void write_performance(LineBuffer& text, const ValueInfo& info, const void* value) const;
  [[nodiscard]] int64_t count_of(const ParameterInfo& array) const;
  [[nodiscard]] size_t size_of(Kind kind) const;

  const Signature& signature_;
  const Word* words_;
  bool as_json_;
  int dialect_;
};

}  // namespace cudnnshim::trace
