// The guard and the status translation for a call that is not traced, in assembly. A thunk keeps
// the arguments, which a message may have to show, and calls cudnnshim_fast_failed unless cuDNN or
// the adapter succeeds. Only x86-64 has these thunks.
#pragma once

#include "shim/guard/thunk_call.h"

#ifdef __x86_64__

#ifdef _WIN32
#include "shim/guard/fast_thunk_windows.h"
#else
#include "shim/guard/fast_thunk_linux.h"
#endif

// The first three numbers count the arguments by where Linux passes them. The last has a bit for
// the place of each floating one.
#define CUDNNSHIM_FAST_THUNK(name, integers, floats, stacked, places)              \
  static_assert((integers) + (floats) + (stacked) <= guard::most_thunk_arguments); \
  CUDNNSHIM_THUNK_LINKAGE void cudnnshim_fast_##name();                            \
  asm("cudnnshim_fast_thunk " #name ", " #integers ", " #floats ", " #stacked ", " #places);
#define CUDNNSHIM_FAST_ENTRY(name) &cudnnshim_fast_##name

#else

#define CUDNNSHIM_FAST_THUNK(name, ...)
#define CUDNNSHIM_FAST_ENTRY(name) nullptr

#endif
