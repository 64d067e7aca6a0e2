#include "shim/guard/handler_chain_linux.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace cudnnshim::guard {
namespace {

using Action = struct sigaction;

// Null until ours is installed. An action is never changed or freed: a handler may be reading it.
std::array<std::atomic<const Action*>, NSIG> behind;
const Action default_action{};

bool is_function(const Action& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void die_of(int signal, siginfo_t* info) {
  sigaction(signal, &default_action, nullptr);
  // A fault happens again when the handler returns. A signal that was sent must be sent again.
  if (info->si_code <= 0 &&
      syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info) != 0) {
    raise(signal);
  }
}

}  // namespace

void stand_in_front(int signal, SignalHandler handler) {
  const Action* known = behind[signal];
  Action current{};
  sigaction(signal, nullptr, &current);
  if (current.sa_sigaction == handler || (known != nullptr && is_function(current))) return;

  const Action* host = current.sa_handler == SIG_DFL ? &default_action : new Action(current);
  // Of racing threads, only the first may record what is behind ours.
  if (!behind[signal].compare_exchange_strong(known, host) && host != &default_action) delete host;
  Action ours{};
  ours.sa_sigaction = handler;
  // Not blocked meanwhile, so that a fault while reading a damaged stack comes back to it.
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER |
                  (is_function(current) ? current.sa_flags & SA_RESTART : SA_RESTART);
  sigaction(signal, &ours, nullptr);
}

void pass_on(int signal, siginfo_t* info, void* context) {
  const Action& host = *behind[signal];
  if (host.sa_handler == SIG_IGN && info->si_code <= 0) return;
  if (!is_function(host)) return die_of(signal, info);

  if ((host.sa_flags & SA_RESETHAND) != 0) behind[signal] = &default_action;
  sigset_t blocked = host.sa_mask;
  if ((host.sa_flags & SA_NODEFER) == 0) sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  if ((host.sa_flags & SA_SIGINFO) != 0) {
    host.sa_sigaction(signal, info, context);
  } else {
    host.sa_handler(signal);
  }
}

}  // namespace cudnnshim::guard
