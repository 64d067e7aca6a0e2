// CUDNNSHIM_TRACE_FILTER.
#pragma once

#include <string_view>

namespace cudnnshim::trace {

// `*` is any text and `?` any character. Letter case does not matter.
bool matches_glob(std::string_view glob, std::string_view name);

bool passes_filter(int function);

void warn_of_globs_without_match();

}  // namespace cudnnshim::trace
