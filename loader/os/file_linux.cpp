#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "loader/os/file.h"

namespace cudnnshim::os {
namespace {

// A closed pipe and a file size limit each send a signal that would kill the host.
class WithoutSignals {
 public:
  WithoutSignals() {
    sigset_t signals{};
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  WithoutSignals(const WithoutSignals&) = delete;
  WithoutSignals& operator=(const WithoutSignals&) = delete;
  ~WithoutSignals() {
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
    errno = error_;
  }

  static void discard(int signal) {
    sigset_t one{};
    sigemptyset(&one);
    sigaddset(&one, signal);
    const timespec no_wait{};
    sigtimedwait(&one, nullptr, &no_wait);
  }

 private:
  sigset_t before_{};
  int error_ = errno;
};

// Not flock, which a forked child would share with its parent.
void set_lock(intptr_t file, short type) {
  struct flock whole {};
  whole.l_type = type;
  while (fcntl(static_cast<int>(file), F_SETLKW, &whole) != 0 && errno == EINTR) {
  }
}

}  // namespace

std::optional<File> File::open(const Path& path) {
  // To hold a pipe open for reading too would hide that its reader has gone.
  std::error_code error;
  const int access = is_other(path, error) ? O_WRONLY : O_RDWR;
  const int file = ::open(path.c_str(), access | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  return file >= 0 ? std::optional(File(file)) : std::nullopt;
}

void File::close() const {
  if (handle_ != STDERR_FILENO) ::close(static_cast<int>(handle_));
}

bool File::is_terminal() const { return isatty(static_cast<int>(handle_)) != 0; }

bool File::append(std::string_view text) const {
  const WithoutSignals quiet;
  while (!text.empty()) {
    const ssize_t written = write(static_cast<int>(handle_), text.data(), text.size());
    if (written > 0) {
      text.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      if (errno == EPIPE || errno == EFBIG)
        WithoutSignals::discard(errno == EPIPE ? SIGPIPE : SIGXFSZ);
      return false;
    }
  }
  return true;
}

bool File::is_regular() const {
  struct stat status {};
  return handle_ != STDERR_FILENO && fstat(static_cast<int>(handle_), &status) == 0 &&
         S_ISREG(status.st_mode);
}

void File::lock() const { set_lock(handle_, F_WRLCK); }

void File::unlock() const { set_lock(handle_, F_UNLCK); }

bool File::remove_ending(std::string_view ending) const {
  const int file = static_cast<int>(handle_);
  std::array<char, 8> last{};
  const off_t start = lseek(file, 0, SEEK_END) - std::ssize(ending);
  return start >= 0 && pread(file, last.data(), last.size(), start) == std::ssize(ending) &&
         ending == std::string_view(last.data(), ending.size()) && ftruncate(file, start) == 0;
}

}  // namespace cudnnshim::os
