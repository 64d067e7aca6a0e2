// host LIBRARY SCENE [WORD [LIBRARY]]: a program with callbacks, signal handlers and threads of its
// own around its calls of stand_ins/faulty.cpp. It prints NAME=RESULT.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <initializer_list>

#include "system.h"

#ifndef _WIN32
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace {

constexpr int page_size = 4096;

void* cudnn = nullptr;
// Another level if one is given, or else the same.
void* other = nullptr;
const char* word = "";

bool is(const char* text) { return strcmp(word, text) == 0; }
void show(const char* name, int value) { printf("%s=%d\n", name, value); }

template <class... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(find_symbol(library, name))(arguments...);
}

int set_tensor(const char* way, void* library = cudnn) {
  return call(library, "cudnnSetTensor4dDescriptor", way, 0, 0, 1, 1, 1, 1);
}

// A page that faults on purpose, as a virtual machine's safepoint does.
char* page = nullptr;
volatile int repairs = 0;

#ifdef _WIN32
void set_readable(bool is_readable) {
  DWORD before = 0;
  VirtualProtect(page, page_size, is_readable ? PAGE_READONLY : PAGE_NOACCESS, &before);
}

// As Julia does. It comes after every handler on the stack.
void repair_faults() {
  page = static_cast<char*>(VirtualAlloc(nullptr, page_size, MEM_COMMIT, PAGE_NOACCESS));
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* fault) -> LONG {
    if (fault->ExceptionRecord->ExceptionInformation[1] != ULONG_PTR(page)) ExitProcess(42);
    repairs = repairs + 1;
    set_readable(true);
    return EXCEPTION_CONTINUE_EXECUTION;
  });
}
#else
void set_readable(bool is_readable) {
  mprotect(page, page_size, is_readable ? PROT_READ : PROT_NONE);
}

struct sigaction handle_faults(void (*handler)(int, siginfo_t*, void*), int flags = 0) {
  struct sigaction action {};
  struct sigaction before {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | flags;
  sigaction(SIGSEGV, &action, &before);
  return before;
}

void repair(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info != nullptr && info->si_addr != page) _exit(42);
  repairs = repairs + 1;
  set_readable(true);
}

void repair_faults() {
  page =
      static_cast<char*>(mmap(nullptr, page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  handle_faults(&repair);
}
#endif

void touch_page() {
  set_readable(false);
  static_cast<void>(*static_cast<volatile char*>(page));
}

void segfault() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference)
}

std::jmp_buf outside;

void hosts_code() {
  if (is("repair")) touch_page();
  if (is("segfault")) segfault();
  if (is("abort")) abort();
  if (is("throw")) throw 5;
  if (is("jump")) std::longjmp(outside, 1);
  if (is("crash_inside")) show("inner", set_tensor("segfault"));
}

// The first call of a function takes another way through the shim than the later ones.
void run_hosts_code_inside(const char* way) {
  for (const char* name : {"first", "second"}) {
    try {
      show(name, setjmp(outside) == 0 ? set_tensor(way) : -1);
    } catch (int thrown) {
      show(name, -thrown);
    }
    touch_page();
  }
  show("repairs", repairs);
  show("unwinding", std::uncaught_exceptions());
  show("healthy", set_tensor(""));
  show("crash", set_tensor("segfault"));
}

void in_callback() {
  int own_data = 0;
  call(other, "cudnnSetCallback", ~0U, &own_data, &hosts_code);
  unsigned mask = 0;
  void* data = nullptr;
  void (*function)() = nullptr;
  call(other, "cudnnGetCallback", &mask, &data, &function);
  show("reads_back", data == &own_data && function == &hosts_code);
  run_hosts_code_inside("callback");
}

// cuDNN reads the way from the page, which is empty, so the call succeeds.
void own_memory() {
  for (const char* name : {"first", "second"}) {
    set_readable(false);
    show(name, set_tensor(page));
  }
  show("repairs", repairs);
  show("crash", set_tensor("segfault"));
}

#ifdef _WIN32
extern "C" EXCEPTION_DISPOSITION repair_on_stack(EXCEPTION_RECORD* /*record*/, void* /*frame*/,
                                                 CONTEXT* /*context*/, void* /*dispatcher*/) {
  repairs = repairs + 1;
  set_readable(true);
  return ExceptionContinueExecution;
}

// What __try and __except make.
extern "C" void call_with_handler(void (*body)());
asm(R"(
  .text
  .seh_proc call_with_handler
call_with_handler:
  sub $40, %rsp
  .seh_stackalloc 40
  .seh_endprologue
  call *%rcx
  nop
  add $40, %rsp
  ret
  .seh_handler repair_on_stack, @except
  .seh_endproc
)");

void own_memory_with(const char* handler) {
  if (strcmp(handler, "filter") == 0) return own_memory();
  SetUnhandledExceptionFilter(nullptr);
  call_with_handler(&own_memory);
}
#else
void own_memory_with(const char* handler) {
  if (strcmp(handler, "plain") == 0) signal(SIGSEGV, [](int) { repair(0, nullptr, nullptr); });
  if (strcmp(handler, "idle") == 0) signal(SIGSEGV, [](int) {});
  if (strcmp(handler, "reporter") == 0) {
    signal(SIGSEGV, [](int number) { signal(number, SIG_DFL), raise(number); });
  }
  own_memory();
}

// The handler maps the page when it is first touched, and ends the process over any other.
void unmapped_memory() {
  set_tensor("");
  munmap(page, page_size);
  handle_faults([](int, siginfo_t* info, void*) {
    if (info->si_addr != page) {
      show("reported", 1);
      _exit(42);
    }
    repairs = repairs + 1;
    page = static_cast<char*>(
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
  });
  for (int i = 0; i < 1000; ++i) set_tensor("");
  show("first", set_tensor(page));
  show("repairs", repairs);
  show("crash", set_tensor(reinterpret_cast<const char*>(0x123400000)));
}

void in_handler() {
  struct sigaction action {};
  action.sa_handler = [](int) { hosts_code(); };
  action.sa_flags = SA_NODEFER;
  sigaction(SIGUSR1, &action, nullptr);
  run_hosts_code_inside("signal");
}

struct sigaction displaced;
volatile int passed_on = 0;

void deaf(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) { _exit(43); }

void chaining(int signal, siginfo_t* info, void* context) {
  passed_on = passed_on + 1;
  displaced.sa_sigaction(signal, info, context);
}

// As one that has got the handler before it from signal().
void chaining_by_number(int signal, siginfo_t* /*info*/, void* /*context*/) {
  passed_on = passed_on + 1;
  displaced.sa_sigaction(signal, reinterpret_cast<siginfo_t*>(8), reinterpret_cast<void*>(24));
}

void thousand_calls() {
  for (int i = 0; i < 999; ++i) set_tensor("", other);
}

void later_handler() {
  if (is("by_number")) signal(SIGSEGV, [](int) { set_readable(true); });
  set_tensor("");
  set_tensor("", other);
  if (is("deaf")) handle_faults(&deaf);
  if (is("removed")) signal(SIGSEGV, SIG_DFL);
  if (is("chaining")) displaced = handle_faults(&chaining);
  if (is("by_number")) displaced = handle_faults(&chaining_by_number);
  if (is("once")) handle_faults(&repair, SA_RESETHAND);
  // More often than the shim has handlers.
  for (int i = 0; i < 20 && (is("insistent") || is("scoped")); ++i) {
    displaced = handle_faults(is("scoped") ? &deaf : &chaining);
    thousand_calls();
    set_tensor("", other);
    if (is("scoped")) sigaction(SIGSEGV, &displaced, nullptr);
  }
  thousand_calls();
  show("crash", set_tensor("segfault", other));
  touch_page();
  show("passed_on", passed_on);
  touch_page();
}

// Another library goes on being called, with no handler of the host's in between.
void two_levels_for_long() {
  for (int i = 0; i < 20'000; ++i) set_tensor("", cudnn), set_tensor("", other);
  later_handler();
}

void pending_cancel() {
  pthread_t thread{};
  const auto work = [](void*) -> void* {
    pthread_cancel(pthread_self());
    const int status = set_tensor(word);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    show("status", status);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
    pthread_testcancel();
    return nullptr;
  };
  pthread_create(&thread, nullptr, work, nullptr);
  void* result = nullptr;
  pthread_join(thread, &result);
  show("cancelled", result != nullptr);
}

void small_signal_stack() {
  constexpr size_t fence = 64 << 10;
  constexpr size_t size = 8 << 10;
  char* memory =
      static_cast<char*>(mmap(nullptr, fence + size, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0));
  mprotect(memory + fence, size, PROT_READ | PROT_WRITE);
  const stack_t stack{memory + fence, 0, size};
  sigaltstack(&stack, nullptr);
  set_tensor("");
  show("status", set_tensor(word));
}

// For real cuDNN. An old level keeps something beside each of these descriptors.
void* use_descriptors(void* rounds) {
  for (size_t i = 0; i < reinterpret_cast<size_t>(rounds); ++i) {
    void* descriptor = nullptr;
    if (call(cudnn, "cudnnCreateConvolutionDescriptor", &descriptor) != 0) _exit(1);
    // The child's are kept, so that their addresses differ.
    if (reinterpret_cast<size_t>(rounds) > 200) {
      call(cudnn, "cudnnDestroyConvolutionDescriptor", descriptor);
    }
  }
  return nullptr;
}

void busy_forks() {
  use_descriptors(reinterpret_cast<void*>(201));
  pthread_t thread{};
  for (int i = 0; i < 2; ++i) {
    pthread_create(&thread, nullptr, &use_descriptors, reinterpret_cast<void*>(1'000'000'000));
  }
  int status = 0;
  for (int i = 0; i < 60 && status == 0; ++i) {
    if (fork() == 0) {
      alarm(20);
      use_descriptors(reinterpret_cast<void*>(200));
      _exit(0);
    }
    wait(&status);
  }
  show("children", status);
  _exit(0);
}
#endif

}  // namespace

int main(int count, char** arguments) {
  setvbuf(stdout, nullptr, _IONBF, 0);
  repair_faults();
  cudnn = open_library(arguments[1]);
  other = count > 4 ? open_library(arguments[4]) : cudnn;
  if (count > 3) word = arguments[3];
  const auto play = [&](const char* name, void (*scene)()) {
    if (strcmp(arguments[2], name) == 0) scene();
  };
  play("callback", &in_callback);
  play("own_memory", [] { own_memory_with(word); });
#ifndef _WIN32
  play("unmapped_memory", &unmapped_memory);
  play("handler", &in_handler);
  play("later_handler", &later_handler);
  play("two_levels", &two_levels_for_long);
  play("pending_cancel", &pending_cancel);
  play("small_signal_stack", &small_signal_stack);
  play("busy_forks", &busy_forks);
#endif
}
