// Text that Windows writes into a buffer.
#pragma once

#include <windows.h>

#include "loader/os/os.h"

namespace cudnnshim::os {

// The longest path, and the longest variable, that Windows has.
constexpr DWORD longest_text = 32768;

template <class Query>
Path queried(Query query) {
  std::wstring text(longest_text, L'\0');
  text.resize(query(text.data(), longest_text));
  return text;
}

}  // namespace cudnnshim::os
