// Spells a call's arguments and result, from the registry's tables.
#pragma once

#include <optional>

#include "shim/base/call_text.h"
#include "shim/base/level.h"
#include "shim/base/packed.h"
#include "symbols/info.h"

namespace cudnnshim::trace {

// Of one array. It is as many steps as an RNN's data can have.
inline constexpr int64_t most_elements = 1 << 16;

class Arguments {
 public:
  // `dialect` is the cuDNN major whose names and layouts the values have. `handle` is for reading
  // descriptors, if the function has none of its own.
  Arguments(const Signature& signature, const Word* words, bool as_json = false,
            int dialect = level(), const void* handle = nullptr)
      : signature_(signature),
        words_(words),
        as_json_(as_json),
        dialect_(dialect),
        handle_(handle) {}

  // `a=1, b=2`, or `"a":"1","b":"2"`. Each returns whether it wrote anything. Outputs are read only
  // after a call that has succeeded.
  bool write_inputs(LineBuffer& text) const;
  bool write_outputs(LineBuffer& text) const;

  void write_argument(LineBuffer& text, size_t index) const;
  void write_value(LineBuffer& text, const ValueInfo& info, const void* value) const;

  // The first argument of a kind that is passed by value.
  [[nodiscard]] std::optional<Word> first_of(Kind kind) const;

 private:
  template <bool as_json, bool outputs>
  bool write_named(LineBuffer& text) const;
  void write_array(LineBuffer& text, const ValueInfo& info, const void* first, int64_t count) const;
  void write_string(LineBuffer& text, const char* string, size_t limit) const;
  void write_number_of_data(LineBuffer& text, const ParameterInfo& parameter,
                            const void* number) const;
  void write_structure(LineBuffer& text, const ValueInfo& info, const void* value) const;
  void write_performance(LineBuffer& text, const ValueInfo& info, const void* value) const;
  [[nodiscard]] int64_t count_of(const ParameterInfo& array) const;
  [[nodiscard]] int64_t measure(const Count& count) const;
  [[nodiscard]] int64_t number_in(size_t index) const;
  [[nodiscard]] size_t size_of(const ValueInfo& info) const;

  const Signature& signature_;
  const Word* words_;
  bool as_json_;
  int dialect_;
  const void* handle_;
};

}  // namespace cudnnshim::trace
