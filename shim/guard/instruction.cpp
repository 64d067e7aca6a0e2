#include "shim/guard/instruction.h"

#include <algorithm>
#include <array>

#include "loader/os/memory.h"
#include "shim/base/call_text.h"

namespace cudnnshim::guard {
namespace {

class Decoder {
 public:
  explicit Decoder(const uint8_t* code) : at_(code) {}

  Instruction decode() {
    constexpr std::array<uint8_t, 6> prefixes{0x66, 0xF2, 0xF3, 0x2E, 0x64, 0x65};
    for (int i = 0; i < 3 && std::ranges::count(prefixes, *at_) != 0; ++i) {
      is_narrow_ |= *at_++ == 0x66;
    }
    if (*at_ >> 4 == 4) rex_ = *at_++;
    const int opcode = *at_++;
    Instruction found = opcode == 0x0F ? two_bytes(*at_++) : one_byte(opcode);
    found.next = at_;
    return found;
  }

 private:
  struct Pair {
    Operand place;  // A register, or memory.
    Operand plain;  // A register, or three more bits of the opcode.
  };

  template <class Number>
  int32_t take() {
    at_ += sizeof(Number);
    return static_cast<int32_t>(value_at<Number>(at_ - sizeof(Number)));
  }

  Operand number(bool is_byte) {
    const int32_t value = is_byte ? take<int8_t>() : is_narrow_ ? take<int16_t>() : take<int32_t>();
    return {Operand::number, -1, -1, value};
  }

  [[nodiscard]] int extended(int bits, int rex_bit) const {
    return (bits & 7) | ((rex_ & rex_bit) != 0 ? 8 : 0);
  }

  Pair operands() {
    const int form = *at_++;
    const int mode = form >> 6;
    Pair pair{{mode == 3 ? Operand::in_register : Operand::in_memory, extended(form, 1)},
              {Operand::in_register, extended(form >> 3, 4)}};
    if (mode == 3) return pair;
    Operand& place = pair.place;
    if ((form & 7) == rsp) {
      const int scaled = *at_++;
      place.base = extended(scaled, 1);
      if (extended(scaled >> 3, 2) != rsp) place.index = extended(scaled >> 3, 2);
    }
    if (mode == 0 && (place.base & 7) == rbp) place.base = -1;
    if (mode == 1) place.value = take<int8_t>();
    if (mode == 2 || place.base == -1) place.value = take<int32_t>();
    return pair;
  }

  Instruction between(Instruction::Kind kind, bool is_to_plain, int condition = 0) {
    const auto [place, plain] = operands();
    return {kind, is_to_plain ? plain : place, is_to_plain ? place : plain, condition};
  }

  Instruction jumping(Instruction::Kind kind, bool is_short, int condition = 0) {
    const int32_t distance = is_short ? take<int8_t>() : take<int32_t>();
    return {kind, {}, {}, condition, nullptr, at_ + distance};
  }

  // add, or, adc, sbb, and, sub, xor and cmp.
  Instruction arithmetic(int opcode) {
    const auto kind = opcode >> 3 == 7 ? Instruction::compare : Instruction::compute;
    if ((opcode & 4) != 0) return {kind, {Operand::in_register, rax}, number((opcode & 1) == 0)};
    const Instruction found = between(kind, (opcode & 2) != 0);
    const bool is_clearing = opcode >> 3 == 6 && found.to == found.from;
    return is_clearing ? Instruction{Instruction::move, found.to, {Operand::number}} : found;
  }

  // Those whose second register is a part of the opcode.
  Instruction grouped(int opcode) {
    const auto [place, plain] = operands();
    const int variant = plain.base & 7;
    if (opcode == 0xC6 || opcode == 0xC7) return {Instruction::move, place, number(opcode == 0xC6)};
    const bool is_jump_to_import = variant == 4 && place.base == -1 && place.index == -1;
    if (opcode == 0xFF && (variant == 2 || is_jump_to_import))
      return {Instruction::call, {}, place};
    if (opcode == 0xFF && variant == 6) return {Instruction::move, {}, place};
    if (opcode == 0xFF) return {variant < 2 ? Instruction::compute : Instruction::unknown, place};
    const bool is_comparison = opcode != 0xC1 && variant == 7;
    return {is_comparison ? Instruction::compare : Instruction::compute, place,
            number(opcode != 0x81)};
  }

  Instruction one_byte(int opcode) {
    const Operand in_opcode{Operand::in_register, extended(opcode, 1)};
    if (opcode < 0x40 && (opcode & 7) < 6) return arithmetic(opcode);
    if (opcode >> 3 == 0x50 >> 3) return {Instruction::move, {}, in_opcode};  // push
    if (opcode >> 3 == 0x58 >> 3) return {Instruction::move, in_opcode, {}};  // pop
    if (opcode >> 4 == 7) return jumping(Instruction::jump_if, true, opcode & 15);
    if (opcode >> 2 == 0x88 >> 2) return between(Instruction::move, (opcode & 2) != 0);
    if (opcode >> 3 == 0xB8 >> 3) {
      const Operand given = number(false);
      if ((rex_ & 8) != 0) take<int32_t>();
      return {Instruction::move, in_opcode, given};
    }
    switch (opcode) {
      case 0x63:
        return between(Instruction::move, true);
      case 0x68:  // push
      case 0x6A:
        return {Instruction::move, {}, number(opcode == 0x6A)};
      case 0x84:
      case 0x85:
        return between(Instruction::test, false);
      case 0x8D:
        return between(Instruction::derive, true);
      case 0x90:  // nop, cltq and leave
      case 0x98:
      case 0xC9:
        return {Instruction::move};
      case 0xC3:
        return {Instruction::ret};
      case 0xE8:
        return jumping(Instruction::call, false);
      case 0xE9:
      case 0xEB:
        return jumping(Instruction::jump, opcode == 0xEB);
      case 0x80:
      case 0x81:
      case 0x83:
      case 0xC1:
      case 0xC6:
      case 0xC7:
      case 0xFF:
        return grouped(opcode);
      default:
        return {};
    }
  }

  Instruction two_bytes(int opcode) {
    // endbr64, nop, and those that work on vector registers and memory alone.
    constexpr std::array<uint8_t, 17> harmless{0x1E, 0x1F, 0x10, 0x11, 0x14, 0x16, 0x28, 0x29, 0x57,
                                               0x58, 0x59, 0x5A, 0x6C, 0x6F, 0x7F, 0xD6, 0xEF};
    if (std::ranges::count(harmless, opcode) != 0) {
      operands();
      return {Instruction::move};
    }
    if (opcode >> 4 == 4) return between(Instruction::move_if, true, opcode & 15);
    if (opcode >> 4 == 8) return jumping(Instruction::jump_if, false, opcode & 15);
    if (opcode >> 4 == 9) return {Instruction::set_if, operands().place, {}, opcode & 15};
    if (opcode == 0xB6 || opcode == 0xB7) return between(Instruction::move, true);
    return opcode == 0xAF ? between(Instruction::compute, true) : Instruction{};
  }

  const uint8_t* at_;
  int rex_ = 0;
  bool is_narrow_ = false;
};

}  // namespace

Instruction instruction_at(const uint8_t* code) {
  constexpr size_t longest = 16;
  return os::is_readable(code, longest) ? Decoder(code).decode() : Instruction{};
}

}  // namespace cudnnshim::guard
