#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>

#include "loader/os/memory.h"

namespace cudnnshim::os {
namespace {

// The kernel reads the new mask before it rejects the invalid operation.
bool is_page_readable(uintptr_t address) {
  constexpr size_t mask_size = 8;
  syscall(SYS_rt_sigprocmask, ~0, address, nullptr, mask_size);
  return errno != EFAULT;
}

}  // namespace

bool is_readable(const void* address, size_t size) {
  constexpr uintptr_t page = 4096;
  const auto start = reinterpret_cast<uintptr_t>(address);
  const int error = errno;
  bool readable = start >= page && start + size >= start;
  for (uintptr_t at = start / page * page; readable && at < start + size; at += page) {
    readable = is_page_readable(at);
  }
  errno = error;
  return readable;
}

Stack own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* low = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(low), reinterpret_cast<uintptr_t>(low) + size};
}

Location locate(const void* code) {
  Location location;
  Dl_info library{};
  if (dladdr(code, &library) != 0) {
    std::string_view(library.dli_fname).copy(location.file.data(), location.file.size() - 1);
  }
  location.offset =
      reinterpret_cast<uintptr_t>(code) - reinterpret_cast<uintptr_t>(library.dli_fbase);
  return location;
}

}  // namespace cudnnshim::os
