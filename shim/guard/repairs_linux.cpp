#include "shim/guard/repairs_linux.h"

#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include "loader/os/memory.h"
#include "shim/guard/blame_linux.h"
#include "shim/guard/handler_chain_linux.h"
#include "shim/guard/platform.h"

namespace cudnnshim::guard {
namespace {

enum class Access { none, read, write };

Access access_to(const void* address) {
  if (!os::is_readable(address, 1)) return Access::none;
  // The kernel adds 0 to the word, atomically, and wakes nobody.
  int unused = 0;
  const long result =
      syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0,
              reinterpret_cast<uintptr_t>(address) / 4 * 4, FUTEX_OP(FUTEX_OP_ADD, 0, 0, 1));
  return result < 0 && errno == EFAULT ? Access::read : Access::write;
}

// From now on the process can change its own memory, and nothing else.
bool confine_to_memory() {
  constexpr std::array allowed{SYS_mmap,    SYS_mprotect,   SYS_munmap,         SYS_mremap,
                               SYS_madvise, SYS_exit_group, SYS_rt_sigprocmask, SYS_pread64};
  static constinit std::array<sock_filter, allowed.size() + 3> steps{};
  steps.front() = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr));
  for (size_t i = 0; i < allowed.size(); ++i) {
    steps[i + 1] = BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint32_t>(allowed[i]),
                            static_cast<uint8_t>(allowed.size() - i), 0);
  }
  steps[allowed.size() + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
  steps.back() = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog program{steps.size(), steps.data()};
  return prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

// A handler may map memory on demand. But most faults where nothing is mapped are wild pointers,
// over which most handlers end the process. So it is tried in a child, where it can do no harm.
bool would_map(int signal, siginfo_t* info, void* context) {
  constexpr uintptr_t lowest_mapping = 64 << 10;
  constexpr int has_mapped = 113;
  if (reinterpret_cast<uintptr_t>(info->si_addr) < lowest_mapping) return false;
  // Not fork, which takes locks and signals the host when the child ends.
  const long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
  if (child == 0) {
    for (const int each : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP}) std::signal(each, SIG_DFL);
    if (confine_to_memory()) run_hosts_handler(signal, info, context);
    _exit(os::is_readable(info->si_addr, 1) ? has_mapped : 0);
  }
  int status = 0;
  for (int waited = 0;
       child > 0 && syscall(SYS_wait4, child, &status, __WCLONE | WNOHANG, 0) == 0;) {
    constexpr timespec millisecond{0, 1'000'000};
    syscall(SYS_nanosleep, &millisecond, nullptr);
    if (++waited == 2000) kill(static_cast<pid_t>(child), SIGKILL);
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == has_mapped;
}

// A crash reporter steps aside, and may raise the signal again, which is then taken back.
bool has_given_up(int signal, const struct sigaction& before) {
  sigset_t only{};
  sigaddset(&only, signal);
  constexpr timespec at_once{};
  const bool has_raised = syscall(SYS_rt_sigtimedwait, &only, nullptr, &at_once, 8) == signal;
  struct sigaction now {};
  sigaction(signal, nullptr, &now);
  return has_raised || now.sa_handler != before.sa_handler;
}

}  // namespace

bool offer_to_host(int signal, void* info, void* context) {
  // Another thread may be repairing it, or may have protected it again at once.
  constexpr int most_tries = 10;
  auto* cause = static_cast<siginfo_t*>(info);
  const void* address = cause->si_addr;
  if (!has_hosts_handler(signal, context)) return false;
  const bool is_unmapped =
      signal == SIGSEGV && cause->si_code == SEGV_MAPERR && !os::is_readable(address, 1);
  if (is_unmapped && !would_map(signal, cause, context)) return false;

  const Access access = access_to(address);
  const auto code = program_counter(*static_cast<ucontext_t*>(context));
  struct sigaction front {};
  sigaction(signal, nullptr, &front);
  run_hosts_handler(signal, cause, context);

  uint8_t& tries = cudnnshim_thread.unrepaired_faults;
  const Access now = access_to(address);
  if (now > access || now == Access::write ||
      code != program_counter(*static_cast<ucontext_t*>(context))) {
    tries = 0;
    return true;
  }
  if (!has_given_up(signal, front) && ++tries < most_tries) {
    sched_yield();
    return true;
  }
  install_handlers();
  return false;
}

}  // namespace cudnnshim::guard
