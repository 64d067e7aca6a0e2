#include <windows.h>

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

}  // namespace cudnnshim::os
