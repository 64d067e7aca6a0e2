// The body of an export: a jump through its slot.
#pragma once

#include "shim/base/slot.h"

#if defined(__x86_64__) && defined(__GNUC__)
// Left to itself, the compiler would copy the arguments that are on the stack onto themselves.
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define CUDNNSHIM_EXPORT __attribute__((naked))
#define CUDNNSHIM_JUMP(slot, name, arguments) asm("jmp *" #slot "(%rip)")
#else
#define CUDNNSHIM_EXPORT
#define CUDNNSHIM_JUMP(slot, name, arguments) \
  return reinterpret_cast<decltype(name)*>(cudnnshim::slot.entry.load()) arguments
#endif
