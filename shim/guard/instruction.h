// The common x86-64 instructions, as far as they can carry a status from place to place.
#pragma once

#include <cstdint>

namespace cudnnshim::guard {

enum Register : int { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, register_count = 16 };

struct Operand {
  enum Kind { none, in_register, in_memory, number };

  Kind kind = none;
  int base = -1;  // The register itself, or those that make up the address.
  int index = -1;
  int32_t value = 0;  // The number, or the address's offset.

  friend bool operator==(const Operand&, const Operand&) = default;
};

struct Instruction {
  enum Kind {
    unknown,
    move,
    compute,  // Reads both operands, and writes the first and the flags.
    derive,   // Writes the first from the registers in the second's address.
    compare,
    test,
    set_if,
    move_if,
    jump_if,
    jump,
    call,
    ret,
  };

  Kind kind = unknown;
  Operand to{};
  Operand from{};
  int condition = 0;
  const uint8_t* next = nullptr;
  const uint8_t* target = nullptr;
};

// Its kind is `unknown` too when the code cannot be read.
Instruction instruction_at(const uint8_t* code);

}  // namespace cudnnshim::guard
