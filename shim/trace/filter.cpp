#include "shim/trace/filter.h"

#include <algorithm>

#include "shim/base/lazy.h"
#include "shim/base/log.h"
#include "symbols/info.h"

namespace cudnnshim::trace {

bool matches_glob(std::string_view glob, std::string_view name) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  // On a mismatch, only the last star needs to take one character more.
  size_t star = std::string_view::npos;
  size_t taken_to = 0;
  size_t g = 0;
  for (size_t n = 0; n < name.size();) {
    if (g < glob.size() && glob[g] == '*') {
      star = g++;
      taken_to = n;
    } else if (g < glob.size() && (glob[g] == '?' || lower(glob[g]) == lower(name[n]))) {
      ++g;
      ++n;
    } else if (star != std::string_view::npos) {
      g = star + 1;
      n = ++taken_to;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', g) == std::string_view::npos;
}

bool passes_filter(int function) {
  const std::vector<std::string>& globs = settings().trace_filter;
  if (globs.empty()) return true;
  static constinit Lazy<std::vector<bool>> passing;
  return passing.get([&] {
    auto all = std::make_unique<std::vector<bool>>();
    for (const Signature& each : all_signatures()) {
      all->push_back(std::ranges::any_of(
          globs, [&](const std::string& glob) { return matches_glob(glob, each.name); }));
    }
    return all;
  })[function];
}

void warn_of_globs_without_match() {
  for (const std::string& glob : settings().trace_filter) {
    const auto matches = [&](const Signature& function) {
      return matches_glob(glob, function.name);
    };
    if (std::ranges::none_of(all_signatures(), matches)) {
      log(LogLevel::warn, "CUDNNSHIM_TRACE_FILTER: no function matches " + glob +
                              ". A glob must match the whole name, as *Convolution* does");
    }
  }
}

}  // namespace cudnnshim::trace
