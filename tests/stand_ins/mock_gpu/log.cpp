#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "tests/stand_ins/mock_gpu/driver.h"

namespace mock {
namespace {

int log_file() {
  static const char* const path = std::getenv("MOCK_GPU_LOG");
  static const int file =
      path != nullptr ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644) : -1;
  return file;
}

}  // namespace

bool is_logging() { return log_file() >= 0; }

// In one write, so that threads, other processes and the client's own lines can share the file.
void write_line(const std::string& line) {
  const std::string whole = line + '\n';
  if (write(log_file(), whole.data(), whole.size()) < 0) std::abort();
}

}  // namespace mock
