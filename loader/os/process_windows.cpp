#include <windows.h>

#include <cstdio>
#include <cstdlib>

#include "loader/os/libraries.h"
#include "loader/os/process.h"

namespace cudnnshim::os {

int process_id() { return static_cast<int>(GetCurrentProcessId()); }

int thread_id() { return static_cast<int>(GetCurrentThreadId()); }

void in_forked_child(void (* /*function*/)()) {}

// Until DLLs are being detached, CUDA is whole.
bool is_exiting() {
  const Code ask = symbol(loaded("ntdll.dll"), "RtlDllShutdownInProgress");
  return ask != nullptr && reinterpret_cast<BOOLEAN (*)()>(ask)() != 0;
}

void watch_for_exit() {}

// A DLL's handlers run when it is detached.
void review_successful_exit(int (*review)()) {
  static int (*reviewer)() = nullptr;
  reviewer = review;
  std::atexit([] {
    const int instead = is_exiting() ? reviewer() : 0;
    if (instead == 0) return;
    std::fflush(nullptr);
    end_process(instead);
  });
}

void end_process(int code) {
  TerminateProcess(GetCurrentProcess(), code);
  std::_Exit(code);
}

}  // namespace cudnnshim::os
