// Decides whether a signal is cuDNN's crash, and if so leaves the call.
#include <unistd.h>

#include <array>
#include <bit>
#include <utility>

#include "loader/os/memory.h"
#include "shim/base/settings.h"
#include "shim/guard/blame_linux.h"
#include "shim/guard/crash.h"
#include "shim/guard/handler_chain_linux.h"
#include "shim/guard/platform.h"
#include "shim/guard/repairs_linux.h"
#include "shim/guard/thunk_call.h"

namespace cudnnshim::guard {

struct Frame {
  const Call* call;
  const void* stack;
  std::jmp_buf start;
};

namespace {

#ifdef __x86_64__
auto& stack_pointer(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RSP]; }

// The unwinder cannot start from an address that has no code, so go back to the caller.
void undo_wild_call(ucontext_t& context) {
  program_counter(context) = *std::bit_cast<const greg_t*>(stack_pointer(context));
  stack_pointer(context) += sizeof(greg_t);
}

constexpr int return_address_size = 8;
constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
#else
auto& stack_pointer(ucontext_t& context) { return context.uc_mcontext.sp; }
void undo_wild_call(ucontext_t& context) {
  program_counter(context) = context.uc_mcontext.regs[30];
}
constexpr int return_address_size = 0;
// A compiler's trap is a breakpoint here.
constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
#endif

bool is_stack_overflow(const siginfo_t& info, ucontext_t& context) {
  // cuDNN has frames of 64 KiB.
  constexpr uintptr_t reach = 128 << 10;
  const auto address = reinterpret_cast<uintptr_t>(info.si_addr);
  const auto stack = static_cast<uintptr_t>(stack_pointer(context));
  return address - stack + reach < 2 * reach &&
         (address <= stack || !os::is_readable(std::bit_cast<const void*>(stack), 1));
}

bool is_repaired_by_host(int signal, siginfo_t& info, ucontext_t& context) {
  const bool is_of_memory = signal == SIGBUS || (signal == SIGSEGV && info.si_code != SI_KERNEL &&
                                                 !is_stack_overflow(info, context));
  const auto offer = known_shared_state()->offer_to_host.load();
  return is_of_memory && offer != nullptr && find_blame(1).party != Blame::host &&
         offer(signal, &info, &context);
}

Fault fault_of(int signal, const siginfo_t& info, ucontext_t& context) {
  const auto address = reinterpret_cast<uintptr_t>(info.si_addr);
  const auto* code = std::bit_cast<const void*>(program_counter(context));
  if (signal == SIGFPE) return {"a division by zero or other arithmetic fault (SIGFPE)", code};
  if (signal == SIGILL) return {"an illegal instruction (SIGILL)", code};
  if (signal == SIGTRAP) return {"an illegal instruction (SIGTRAP)", code};
  if (signal == SIGBUS) return {"a bus error (SIGBUS) on address {0:#x}", code, address};
  const bool is_stack = is_stack_overflow(info, context);
  return {
      is_stack ? "a stack overflow (SIGSEGV)" : "a segmentation fault (SIGSEGV) on address {0:#x}",
      code, address};
}

[[noreturn]] void jump_to_frame() { std::longjmp(cudnnshim_thread.frame->start, 1); }

// False if the process must end. The crash has then been reported.
bool may_leave(const Blame& blame, const Fault& fault) {
  if (blame.party == Blame::lost_call) {
    announce_fatal(fault, nullptr);
    return false;
  }
  if (blame.party == Blame::general_call) return note_fault(fault, *cudnnshim_thread.frame->call);
  return note_fault(
      fault, read_thunk_call(slot_of_thunk(blame.thunk_start), stack_of(blame.thunk)).call());
}

// By returning from the handler: only that restores the signal mask and the floating-point modes.
bool leave_by_context(const Fault& fault, int own_signals, ucontext_t& context) {
  const Blame blame = find_blame(own_signals);
  if (blame.party == Blame::host || !may_leave(blame, fault)) return false;
  if (blame.party == Blame::fast_call) {
    return_into_thunk(blame.thunk, context);
    return true;
  }
  constexpr uintptr_t below_its_function = 2048;
  const auto stack = reinterpret_cast<uintptr_t>(cudnnshim_thread.frame->stack);
  program_counter(context) = reinterpret_cast<intptr_t>(&jump_to_frame);
  stack_pointer(context) =
      static_cast<intptr_t>((stack - below_its_function) / 16 * 16 - return_address_size);
  return true;
}

bool is_fault_contained(int signal, siginfo_t& info, ucontext_t& context) {
  Fault fault = fault_of(signal, info, context);
  const auto as_it_was = std::pair(program_counter(context), stack_pointer(context));
  if (signal == SIGSEGV && info.si_addr == fault.code) {
    undo_wild_call(context);
    fault = {"a call of address {0:#x}", std::bit_cast<const void*>(program_counter(context)),
             fault.number};
  } else if (is_repaired_by_host(signal, info, context)) {
    return true;
  }
  if (leave_by_context(fault, 1, context)) return true;
  program_counter(context) = as_it_was.first;
  stack_pointer(context) = as_it_was.second;
  return false;
}

bool is_raised_contained(int signal, ucontext_t& context) {
  const Origin origin = origin_of_signal();
  if (signal == SIGABRT) {
    return origin.aborter != nullptr &&
           leave_by_context({"a call of abort", origin.aborter}, origin.signals, context);
  }
  // That handler has stepped aside, so the fault happens again, and comes straight here.
  return origin.is_raised_fault && find_blame(2).party != Blame::host;
}

bool may_be_in_call() {
  const ThreadState& thread = cudnnshim_thread;
  return thread.depth() != 0 && thread.fault.kind == nullptr && settings().guard != GuardMode::off;
}

bool is_taken_by_any_copy(int signal, siginfo_t* info, void* context) {
  const SharedState& state = *known_shared_state();
  const TraceSink* trace = state.trace;
  const bool is_bus_error = signal == SIGBUS && info->si_code > 0;
  if (is_bus_error && trace != nullptr && trace->repair(info->si_addr)) return true;
  for (const SharedState::Copy* copy = state.copies; copy != nullptr; copy = copy->next) {
    if (copy->take_signal(signal, info, context)) return true;
  }
  return false;
}

void put_own_handlers_in_front() {
  for (const int signal : crash_signals) stand_in_front(signal, &is_taken_by_any_copy);
}

}  // namespace

void install_handlers() {
  prepare_blame();
  auto& shared = known_shared_state()->put_handlers_in_front;
  if (void (*none)() = nullptr; shared == nullptr) {
    if (shared.compare_exchange_strong(none, &put_own_handlers_in_front)) {
      known_shared_state()->offer_to_host = &offer_to_host;
    }
  }
  shared.load()();
}

bool take_signal(int signal, void* info, void* context) {
  auto& cause = *static_cast<siginfo_t*>(info);
  auto& registers = *static_cast<ucontext_t*>(context);
  const bool is_fault = cause.si_code > 0;
  if (std::jmp_buf* walk = cudnnshim_thread.unwinding; walk != nullptr && is_fault) {
    std::longjmp(*walk, 1);
  }
  if (!may_be_in_call()) return false;
  if (is_fault) return is_fault_contained(signal, cause, registers);
  return cause.si_code == SI_TKILL && cause.si_pid == getpid() &&
         is_raised_contained(signal, registers);
}

void leave_call(const Fault& fault) {
  if (!may_be_in_call()) return;
  const Blame blame = find_blame(0);
  if (blame.party == Blame::host || !may_leave(blame, fault)) return;
  if (blame.party == Blame::fast_call) jump_into_thunk(blame.thunk);
  jump_to_frame();
}

Word call_watched(const Call& call, Word (*body)(const Call&)) {
  Frame frame;
  frame.call = &call;
  frame.stack = __builtin_frame_address(0);
  const Nested inside(&frame, cudnnshim_thread.depth() + 1);
  if (_setjmp(frame.start) != 0) return 0;
  return enter_call(call, body);
}

void recover_thread() {}

}  // namespace cudnnshim::guard
