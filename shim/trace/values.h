// Spells a call's arguments and result, from the registry's tables.
#pragma once

#include "shim/level.h"
#include "shim/packed.h"
#include "shim/trace/text.h"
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
  bool write_inputs(Text& text) const { return write_named(text, false); }
  bool write_outputs(Text& text) const { return write_named(text, true); }
  // All of them, with no pointer followed.
  void write_unfollowed(Text& text) const;

  void write_argument(Text& text, size_t index) const;
  void write_value(Text& text, const ValueInfo& info, const void* value) const;

 private:
  bool write_named(Text& text, bool outputs) const;
  void write_array(Text& text, const ValueInfo& info, const void* first, int64_t count) const;
  void write_string(Text& text, const char* string, size_t limit) const;
  void write_scale(Text& text, const void* scale) const;
  void write_performance(Text& text, const ValueInfo& info, const void* value) const;
  [[nodiscard]] int64_t count_of(const ParameterInfo& array) const;
  [[nodiscard]] size_t size_of(Kind kind) const;

  const Signature& signature_;
  const Word* words_;
  bool as_json_;
  int dialect_;
};

void write_address(Text& text, const void* address);
// The number, when it has no name.
void write_enumerator(Text& text, EnumInfo names, int value, int dialect);

}  // namespace cudnnshim::trace
