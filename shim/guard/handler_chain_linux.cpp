// A handler that the host installs over ours remembers ours, to call it or to put it back. It means
// by that whatever ours stood in front of at the time. So each of the host's handlers gets a
// function of ours to itself, a link.
#include "shim/guard/handler_chain_linux.h"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>
#include <utility>

#include "loader/os/memory.h"

namespace cudnnshim::guard {
namespace {

using Action = struct sigaction;
using SignalHandler = void (*)(int, siginfo_t*, void*);

struct Link {
  std::atomic<sighandler_t> handler;  // The host's. It never changes once it is set.
  std::atomic<int> flags;
  std::atomic<uint64_t> mask;
  std::atomic<size_t> older;  // The link that the handler was first installed over.
};

constexpr size_t most_links = 16;
constexpr size_t default_link = 0;

struct Chain {
  std::array<Link, most_links> links;
  std::atomic<size_t> last_in_front;
};

// All these signals come before the real-time ones.
std::array<Chain, SIGSEGV + 1> chains;
static_assert(std::max({SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP}) < SIGSEGV);
constinit std::atomic<SignalFilter> signal_filter{nullptr};

void on_signal(size_t link, int signal, siginfo_t* info, void* context);

template <size_t... link>
constexpr std::array<SignalHandler, most_links> handlers_for(std::index_sequence<link...> /*all*/) {
  return {[](int signal, siginfo_t* info, void* context) {
    on_signal(link, signal, info, context);
  }...};
}
constexpr auto link_handlers = handlers_for(std::make_index_sequence<most_links>());

// Both give most_links when there is none.
size_t link_that_is(const Action& action) {
  return std::ranges::find(link_handlers, action.sa_sigaction) - link_handlers.begin();
}

size_t link_to(const Action& host, Chain& chain) {
  if (host.sa_handler == SIG_DFL) return default_link;
  for (size_t index = default_link + 1; index < most_links; ++index) {
    Link& link = chain.links[index];
    sighandler_t known = nullptr;
    if (link.handler.compare_exchange_strong(known, host.sa_handler)) {
      link.older = std::min(chain.last_in_front.load(), index - 1);
    } else if (known != host.sa_handler) {
      continue;
    }
    uint64_t mask = 0;  // The kernel knows no more.
    std::memcpy(&mask, &host.sa_mask, sizeof mask);
    link.mask = mask;
    link.flags = host.sa_flags;
    return index;
  }
  return most_links;
}

// Gives what it has replaced.
Action install_link(int signal, size_t link) {
  const Link& host = chains[signal].links[link];
  const bool is_function = link != default_link && host.handler != SIG_IGN;
  Action ours{};
  ours.sa_sigaction = link_handlers[link];
  // Not blocked meanwhile, so that a fault while reading a damaged stack comes back to it.
  ours.sa_flags =
      SA_SIGINFO | SA_ONSTACK | SA_NODEFER | (is_function ? host.flags & SA_RESTART : SA_RESTART);
  Action replaced{};
  sigaction(signal, &ours, &replaced);
  return replaced;
}

// `info` is null when it is not known.
void die_of(int signal, siginfo_t* info) {
  std::signal(signal, SIG_DFL);
  // A fault happens again when the handler returns. A signal that was sent must be sent again.
  if (info != nullptr && info->si_code > 0) return;
  if (info == nullptr ||
      syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info) != 0) {
    raise(signal);
  }
}

// Does what the kernel would have done before it.
void call_host(size_t link, int signal, siginfo_t* info, void* context) {
  const Link& host = chains[signal].links[link];
  const int flags = host.flags;
  if (Action front{}; (flags & SA_RESETHAND) != 0 && sigaction(signal, nullptr, &front) == 0 &&
                      link_that_is(front) == link) {
    install_link(signal, default_link);
  }
  sigset_t blocked{};
  const uint64_t mask = host.mask;
  std::memcpy(&blocked, &mask, sizeof mask);
  if ((flags & SA_NODEFER) == 0) sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  // The kernel passes all three to either kind of handler.
  std::bit_cast<SignalHandler>(host.handler.load())(signal, info, context);
}

// A handler that has got ours from signal() calls it with only the number.
bool has_all_arguments(int signal, const siginfo_t* info, const void* context) {
  constexpr uintptr_t reach = 8 << 10;
  const uintptr_t gap = reinterpret_cast<uintptr_t>(info) - reinterpret_cast<uintptr_t>(context);
  return gap != 0 && gap + reach < 2 * reach && os::is_readable(info, sizeof *info) &&
         os::is_readable(context, offsetof(ucontext_t, uc_stack)) && info->si_signo == signal;
}

// While the filter runs, the marks of on_signal() have only the bit of the signal's link.
size_t link_of(void* context) {
  return std::countr_zero(std::bit_cast<uintptr_t>(static_cast<ucontext_t*>(context)->uc_link));
}

void on_signal(size_t link, int signal, siginfo_t* info, void* context) {
  const bool is_whole = has_all_arguments(signal, info, context);
  // The kernel clears uc_link for each signal and never reads it. It keeps a bit for each link that
  // this signal has been through, because a handler that installs itself again leads back to its
  // own.
  ucontext_t* unused = nullptr;
  ucontext_t*& marks = is_whole ? static_cast<ucontext_t*>(context)->uc_link : unused;
  const auto passed = std::bit_cast<uintptr_t>(marks);
  if (is_whole && passed == 0) {
    const int error = errno;
    marks = std::bit_cast<ucontext_t*>(uintptr_t{1} << link);
    const bool is_taken = signal_filter.load()(signal, info, context);
    marks = nullptr;
    errno = error;
    if (is_taken) return;
  }

  const Chain& chain = chains[signal];
  while (link != default_link && (passed >> link & 1) != 0) link = chain.links[link].older;
  const bool is_ignored = chain.links[link].handler == SIG_IGN;
  if (is_ignored && (!is_whole || info->si_code <= 0)) return;
  if (is_ignored || link == default_link) return die_of(signal, is_whole ? info : nullptr);
  marks = std::bit_cast<ucontext_t*>(passed | uintptr_t{1} << link);
  call_host(link, signal, info, context);
  marks = std::bit_cast<ucontext_t*>(passed);
}

}  // namespace

bool has_hosts_handler(int signal, void* context) {
  const size_t link = link_of(context);
  return link != default_link && chains[signal].links[link].handler != SIG_IGN;
}

void run_hosts_handler(int signal, siginfo_t* info, void* context) {
  const size_t link = link_of(context);
  // Python's faulthandler raises the signal again, unblocked. One that repairs may fault itself.
  if ((chains[signal].links[link].flags & SA_SIGINFO) == 0) {
    sigset_t only{};
    sigaddset(&only, signal);
    pthread_sigmask(SIG_BLOCK, &only, nullptr);
  }
  call_host(link, signal, info, context);
}

void stand_in_front(int signal, SignalFilter filter) {
  if (signal_filter == nullptr) signal_filter = filter;
  Chain& chain = chains[signal];
  Action front{};
  sigaction(signal, nullptr, &front);
  size_t link = link_that_is(front);
  if (link == most_links) {
    link = link_to(front, chain);
    if (link == most_links) return;
    // Another thread may have installed something meanwhile. It stays, until the next time.
    const Action replaced = install_link(signal, link);
    if (replaced.sa_handler != front.sa_handler) sigaction(signal, &replaced, nullptr);
  }
  if (chain.last_in_front != link) chain.last_in_front = link;
}

}  // namespace cudnnshim::guard
