#include "shim/guard/status_use.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "loader/os/os.h"
#include "shim/guard/instruction.h"
#include "shim/guard/platform.h"

namespace cudnnshim::guard {
namespace {

#ifdef __x86_64__
constexpr bool can_read_code = true;
#else
constexpr bool can_read_code = false;
#endif

// The status, or a number that follows from it.
using Held = std::optional<int32_t>;

bool holds(int condition, int32_t left, int32_t right) {
  const auto [a, b] = std::pair<uint32_t, uint32_t>(left, right);
  const bool is_negative = static_cast<int32_t>(a - b) < 0;
  const std::array outcomes{false,       a < b, a == b,       a <= b,
                            is_negative, false, left < right, left <= right};
  return outcomes[condition / 2] != (condition % 2 != 0);
}

StatusUse either(StatusUse one, StatusUse other) {
  const auto may_be_unread = [](StatusUse use) {
    return use == StatusUse::discarded || use == StatusUse::unseen;
  };
  if (one == other) return one;
  return may_be_unread(one) && may_be_unread(other) ? StatusUse::unseen : StatusUse::kept;
}

// One way through the code after the call. Nothing is run: it only follows where the status is.
class Way {
 public:
  Way(const void* caller, int status)
      : caller_(caller), frame_(caller), at_(static_cast<const uint8_t*>(caller)) {
    registers_[rax] = status;
  }

  // NOLINTNEXTLINE(misc-no-recursion): `forks` ends it.
  StatusUse follow(int forks) {
    constexpr int most_steps = 64;
    for (int i = 0; i < most_steps; ++i) {
      const Instruction step = instruction_at(at_);
      at_ = step.next;
      if (step.kind == Instruction::unknown) break;
      if (records_failure(step)) return StatusUse::branched_on;
      if (step.kind == Instruction::jump_if && !compared_) {
        if (forks == 0) break;
        Way other = *this;
        other.at_ = step.target;
        return either(follow(forks - 1), other.follow(forks - 1));
      }
      if (step.kind == Instruction::call) {
        if (const std::optional<StatusUse> use = at_call(step)) return *use;
      } else if (step.kind != Instruction::ret) {
        carry_out(step);
      } else if (!leave_function()) {
        break;
      }
      if (!is_in_register() && !stored_ && !compared_ && !has_branched_) return when_gone();
    }
    return is_read_ || has_branched_ ? StatusUse::kept : StatusUse::unseen;
  }

 private:
  [[nodiscard]] StatusUse when_gone() const {
    return is_read_ ? StatusUse::kept : StatusUse::discarded;
  }

  // Nothing if the status outlasts the call.
  std::optional<StatusUse> at_call(const Instruction& step) {
    is_read_ |= read(step.from) || stored_;
    const bool is_same_call = step.next == caller_;  // It only tries again.
    if (has_branched_) return is_same_call ? StatusUse::kept : StatusUse::branched_on;
    for (const Register each : {rcx, rdx, r8, r9, rsi, rdi}) {
      const bool is_argument = !os::is_windows || (each != rsi && each != rdi);
      if (is_argument && registers_[each]) return StatusUse::handed_on;
    }
    write({Operand::in_register, rax}, {});
    compared_.reset();
    is_read_ |= is_in_register();
    return is_same_call ? std::optional(when_gone()) : std::nullopt;
  }

  [[nodiscard]] bool is_in_register() const {
    return std::ranges::count(registers_, Held()) != register_count;
  }

  [[nodiscard]] static bool is_local(const Operand& place) {
    return place.index == -1 && (place.base == rsp || (place.base == rbp && place.value < 0));
  }

  // As in `if (status) use_cudnn = false;`
  [[nodiscard]] bool records_failure(const Instruction& step) const {
    const bool writes = step.kind == Instruction::move || step.kind == Instruction::compute;
    return has_branched_ && writes && step.to.kind == Operand::in_memory && !is_local(step.to);
  }

  // False when the way cannot be followed any further.
  bool leave_function() {
    if (has_branched_ && number_in_rax_) write({Operand::in_register, rax}, number_in_rax_);
    const Held result = std::exchange(registers_, {})[rax];
    // A function that returns nothing may act on a failure by leaving early.
    is_read_ |= (has_branched_ && !has_own_result_) || (stored_ && !result);
    stored_.reset();
    compared_.reset();
    number_in_rax_.reset();
    has_branched_ = has_own_result_ = false;
    registers_[rax] = result;
    if (!result) return true;
    frame_ = caller_of(frame_);
    at_ = static_cast<const uint8_t*>(frame_);
    return at_ != nullptr;
  }

  Held read(const Operand& operand) {
    if (operand.kind == Operand::in_register) return registers_[operand.base];
    for (const int part : {operand.base, operand.index}) is_read_ |= part >= 0 && registers_[part];
    return operand == stored_at_ ? stored_ : Held();
  }

  void write(const Operand& operand, Held value) {
    if (operand.kind == Operand::in_register) {
      registers_[operand.base] = value;
      if (operand.base != rax) return;
      number_in_rax_.reset();
      has_own_result_ = value && (has_branched_ || compared_);
      return;
    }
    if (read(operand) || (value && (!stored_ || has_branched_))) {
      stored_at_ = operand;
      stored_ = value;
      is_read_ |= !is_local(operand);
    } else {
      is_read_ |= value.has_value();
    }
  }

  void carry_out(const Instruction& step) {
    const Held from = read(step.from);
    const Held to = read(step.to);
    const bool is_taken = compared_ && holds(step.condition, compared_->first, compared_->second);
    switch (step.kind) {
      case Instruction::move:
        if (step.to.kind == Operand::none) {
          is_read_ |= from.has_value();
        } else if (step.from.kind == Operand::number) {
          write(step.to, has_branched_ ? Held(step.from.value) : Held());
          if (step.to == Operand{Operand::in_register, rax}) number_in_rax_ = step.from.value;
        } else {
          write(step.to, from);
        }
        break;
      case Instruction::compare:
      case Instruction::test: {
        const bool is_known = step.kind == Instruction::test ? step.to == step.from
                                                             : step.from.kind == Operand::number;
        compared_.reset();
        if (to && is_known)
          compared_.emplace(*to, step.kind == Instruction::test ? 0 : step.from.value);
        is_read_ |= (to || from) && !compared_;
        break;
      }
      case Instruction::set_if:
        write(step.to, compared_ ? Held(is_taken ? 1 : 0) : Held());
        break;
      case Instruction::jump_if:
        has_branched_ = true;
        if (is_taken) at_ = step.target;
        break;
      case Instruction::jump:
        at_ = step.target;
        break;
      case Instruction::derive:
        is_read_ |= from.has_value();
        write(step.to, {});
        break;
      default:
        is_read_ |= from || to || (step.kind == Instruction::move_if && compared_);
        if (step.kind == Instruction::compute) compared_.reset();
        write(step.to, {});
    }
  }

  const void* caller_;
  const void* frame_;  // Where the function that is being read was last returned to.
  const uint8_t* at_;
  std::array<Held, register_count> registers_{};
  Operand stored_at_;
  Held stored_;
  Held number_in_rax_;  // A compiler may set the result of a failure before it tests for one.
  std::optional<std::pair<int32_t, int32_t>> compared_;
  bool is_read_ = false;
  bool has_branched_ = false;
  bool has_own_result_ = false;  // The function turns the failure into a result of its own.
};

}  // namespace

StatusUse use_of_status(const void* caller, int status) {
  constexpr int most_forks = 3;
  return can_read_code ? Way(caller, status).follow(most_forks) : StatusUse::unseen;
}

}  // namespace cudnnshim::guard
