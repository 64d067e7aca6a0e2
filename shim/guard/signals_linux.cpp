// Decides whether a signal is cuDNN's crash, and if so leaves the call.
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include "loader/os/libraries.h"
#include "shim/guard/crash.h"
#include "shim/guard/handler_chain_linux.h"
#include "shim/guard/platform.h"
#include "shim/guard/thunk_frame_linux.h"
#include "shim/guard/walk_linux.h"

namespace cudnnshim::guard {
namespace {

constinit std::atomic<os::Code> libc_abort{nullptr};

#ifdef __x86_64__
auto& program_counter(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }
auto& stack_pointer(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RSP]; }

// The unwinder cannot start from an address that has no code, so go back to the caller.
void undo_wild_call(ucontext_t& context) {
  program_counter(context) = *std::bit_cast<const greg_t*>(stack_pointer(context));
  stack_pointer(context) += sizeof(greg_t);
}

// The processor sets its resume flag for a fault, and not for a signal that was sent.
bool shows_fault(const ucontext_t& context) {
  return (context.uc_mcontext.gregs[REG_EFL] & 0x10000) != 0;
}
constexpr int return_address_size = 8;
constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
#else
auto& program_counter(ucontext_t& context) { return context.uc_mcontext.pc; }
auto& stack_pointer(ucontext_t& context) { return context.uc_mcontext.sp; }
void undo_wild_call(ucontext_t& context) {
  program_counter(context) = context.uc_mcontext.regs[30];
}
bool shows_fault(const ucontext_t& /*context*/) { return false; }
constexpr int return_address_size = 0;
// A compiler's trap is a breakpoint here.
constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
#endif

Fault fault_of(int signal, const siginfo_t& info, ucontext_t& context) {
  const auto address = reinterpret_cast<uintptr_t>(info.si_addr);
  const auto* code = std::bit_cast<const void*>(program_counter(context));
  if (signal == SIGFPE) return {"a division by zero or other arithmetic fault (SIGFPE)", code};
  if (signal == SIGILL) return {"an illegal instruction (SIGILL)", code};
  if (signal == SIGTRAP) return {"an illegal instruction (SIGTRAP)", code};
  if (signal == SIGBUS) return {"a bus error (SIGBUS) on address {0:#x}", code, address};
  // cuDNN has frames of 64 KiB.
  constexpr uintptr_t reach = 128 << 10;
  const bool is_stack =
      address - static_cast<uintptr_t>(stack_pointer(context)) + reach < 2 * reach;
  return {
      is_stack ? "a stack overflow (SIGSEGV)" : "a segmentation fault (SIGSEGV) on address {0:#x}",
      code, address};
}

bool is_in_cudnn(const void* code) {
  Dl_info library{};
  return dladdr(code, &library) != 0 && std::strstr(library.dli_fname, "/libcudnn") != nullptr;
}

// Why this process has sent this thread a signal.
struct Origin {
  const void* aborter = nullptr;  // Who called abort, if anyone.
  // A host's handler in front of ours, such as Python's faulthandler, raises a fault again.
  bool is_raised_fault = false;
};

Origin origin_of_signal() {
  Origin origin;
  int signals = 0;
  int frames = 0;
  bool is_past_abort = false;
  uintptr_t last_stack = 0;
  walk_stack([&](_Unwind_Context* frame) {
    int is_interrupted = 0;
    const auto* code = std::bit_cast<const void*>(_Unwind_GetIPInfo(frame, &is_interrupted));
    if (is_past_abort) {
      const bool is_cudnns = is_in_cudnn(code);
      if (origin.aborter == nullptr || is_cudnns) origin.aborter = code;
      if (is_cudnns) return false;
    } else if (is_interrupted != 0 && ++signals == 2) {
      // The frame before is the kernel's, whose stack starts with the context.
      origin.is_raised_fault = shows_fault(*std::bit_cast<const ucontext_t*>(last_stack));
    }
    is_past_abort |=
        _Unwind_GetRegionStart(frame) == reinterpret_cast<uintptr_t>(libc_abort.load());
    last_stack = _Unwind_GetCFA(frame);
    return ++frames < 40;
  });
  return origin;
}

[[noreturn]] void jump_to_frame() { std::longjmp(cudnnshim_thread.innermost()->start, 1); }

// By returning from the handler: only that restores the signal mask and the floating-point modes.
bool leave_call(const Fault& fault, ucontext_t& context) {
  ThreadState& thread = cudnnshim_thread;
  if (!note_fault(fault)) return false;
  if (const Frame* frame = thread.innermost()) {
    constexpr uintptr_t below_its_function = 2048;
    program_counter(context) = reinterpret_cast<intptr_t>(&jump_to_frame);
    stack_pointer(context) = static_cast<intptr_t>(
        (reinterpret_cast<uintptr_t>(frame->stack) - below_its_function) / 16 * 16 -
        return_address_size);
    return true;
  }
  if (return_into_fast_thunk(context)) return true;
  announce_uncontained(std::exchange(thread.fault, {}));
  return false;
}

bool is_contained(int signal, const siginfo_t& info, ucontext_t& context) {
  if (info.si_code > 0) {
    Fault fault = fault_of(signal, info, context);
    const mcontext_t as_it_was = context.uc_mcontext;
    if (signal == SIGSEGV && info.si_addr == fault.code) {
      undo_wild_call(context);
      fault = {"a call of address {0:#x}", std::bit_cast<const void*>(program_counter(context)),
               fault.number};
    }
    if (leave_call(fault, context)) return true;
    context.uc_mcontext = as_it_was;
    return false;
  }
  if (info.si_code != SI_TKILL || info.si_pid != getpid()) return false;
  const Origin origin = origin_of_signal();
  if (signal == SIGABRT) {
    return origin.aborter != nullptr && leave_call({"a call of abort", origin.aborter}, context);
  }
  // That handler has stepped aside, so the fault happens again, and comes straight here.
  return origin.is_raised_fault;
}

void on_signal(int signal, siginfo_t* info, void* context) {
  const ThreadState& thread = cudnnshim_thread;
  if (thread.unwinding != nullptr && info->si_code > 0) std::longjmp(*thread.unwinding, 1);
  const int error = errno;
  const bool may_be_ours = thread.is_in_call() && thread.fault.kind == nullptr;
  if (!may_be_ours || !is_contained(signal, *info, *static_cast<ucontext_t*>(context))) {
    // The process may be about to die, and the last calls are what its user will want to see.
    if (const TraceSink* trace = known_shared_state()->trace) trace->flush(false);
    errno = error;
    return pass_on(signal, info, context);
  }
  errno = error;
}

}  // namespace

void install_handlers() {
  // Not &abort, which may be a stub in the program or a sanitizer's wrapper.
  if (libc_abort == nullptr) libc_abort = os::symbol(os::loaded("libc.so.6"), "abort");
  for (const int signal : crash_signals) stand_in_front(signal, &on_signal);
}

Word call_watched(const Call& call, Word (*body)(const Call&)) { return body(call); }

void recover_thread() {}

}  // namespace cudnnshim::guard
