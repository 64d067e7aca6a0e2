#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <csignal>
#include <utility>

#include "loader/os/file.h"

namespace cudnnshim::os {
namespace {

// A program gets the lowest free number. Far above that, ours is neither taken for a closed stdout
// nor reused between a check and a write.
int open_out_of_the_way(const Path& path, int flags) {
  const int low = ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0666);
  if (low < 0) return -1;
  int high = -1;
  for (const int floor : {900, 200, 3}) {
    if (high < 0) high = fcntl(low, F_DUPFD_CLOEXEC, floor);
  }
  close(low);
  return high;
}

// A closed pipe and a file size limit each send a signal that would kill the host.
void discard_signal_of(int error) {
  if (error != EPIPE && error != EFBIG) return;
  sigset_t one{};
  sigemptyset(&one);
  sigaddset(&one, error == EPIPE ? SIGPIPE : SIGXFSZ);
  const timespec no_wait{};
  sigtimedwait(&one, nullptr, &no_wait);
}

// `write_from` writes what follows the bytes that are done. Returns how many are done in the end.
template <class Write>
size_t write_whole(int file, size_t size, Write write_from) {
  size_t done = 0;
  while (done < size) {
    const ssize_t written = write_from(done);
    if (written > 0) {
      done += static_cast<size_t>(written);
    } else if (written < 0 && errno == EAGAIN) {
      pollfd room{file, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (written == 0 || errno != EINTR) {
      discard_signal_of(errno);
      break;
    }
  }
  return done;
}

// Not flock, which a forked child would share with its parent. Byte 0 is the file's lock, and the
// others are its marks. Returns the type that the system leaves in the request.
short lock_byte(intptr_t file, int command, short type, uint64_t offset) {
  struct flock byte {};
  byte.l_type = type;
  byte.l_start = static_cast<off_t>(offset);
  byte.l_len = 1;
  while (fcntl(static_cast<int>(file), command, &byte) != 0 && errno == EINTR) {
  }
  return byte.l_type;
}

// Over a network, the pages of one machine would overwrite what another has appended.
bool is_on_local_disk(int file) {
  constexpr uint32_t ext = 0xEF53, xfs = 0x58465342, btrfs = 0x9123683E, f2fs = 0xF2F52010,
                     tmpfs = 0x01021994, overlay = 0x794C7630;
  constexpr std::array local{ext, xfs, btrfs, f2fs, tmpfs, overlay};
  struct statfs system {};
  return fstatfs(file, &system) == 0 &&
         std::ranges::count(local, static_cast<uint32_t>(system.f_type)) != 0;
}

}  // namespace

Uninterrupted::Uninterrupted(bool may_wait) {
  sigset_t held{};
  sigfillset(&held);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) {
    sigdelset(&held, fault);
  }
  for (const int request : {SIGINT, SIGTERM, SIGTSTP}) {
    struct sigaction action {};
    if (may_wait && sigaction(request, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
      sigdelset(&held, request);
    }
  }
  sigset_t before{};
  pthread_sigmask(SIG_BLOCK, &held, &before);
  mask_before_ = std::bit_cast<decltype(mask_before_)>(before);
  own_work_.emplace();
}

Uninterrupted::~Uninterrupted() {
  own_work_.reset();
  const auto before = std::bit_cast<sigset_t>(mask_before_);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool Uninterrupted::has_faults_blocked() const {
  return (mask_before_[0] >> (SIGBUS - 1) & 1) != 0;
}

std::unique_ptr<File> File::open(const Path& absolute_file, Writes writes) {
  auto file = std::make_unique<File>();
  file->path_ = absolute_file;
  // To hold a pipe open for reading too would hide that its reader has gone.
  std::error_code error;
  file->flags_ = (is_other(absolute_file, error) ? O_WRONLY : O_RDWR) |
                 (writes == Writes::at_the_end ? O_APPEND : 0);
  const int handle = open_out_of_the_way(absolute_file, file->flags_ | O_CREAT);
  struct stat status {};
  if (fstat(handle, &status) != 0) return nullptr;
  file->handle_ = handle;
  file->identity_ = {status.st_dev, status.st_ino};
  file->is_regular_ = S_ISREG(status.st_mode);
  file->is_mappable_ = file->is_regular_ && is_on_local_disk(handle) &&
                       !file->is_behind(STDOUT_FILENO) && !file->is_behind(STDERR_FILENO);
  // A mapping keeps the inode's number from going to a new file when ours is closed and deleted.
  if (file->is_regular_) static_cast<void>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, handle, 0));
  return file;
}

bool File::is_behind(intptr_t handle) const {
  struct stat status {};
  return fstat(static_cast<int>(handle), &status) == 0 && status.st_dev == identity_[0] &&
         status.st_ino == identity_[1];
}

File::~File() {
  if (handle_ != standard_error && is_behind(handle_)) ::close(static_cast<int>(handle_));
}

File::Use::Use(const File& file) : handle_(file.handle_), is_regular_(file.is_regular_) {
  if (handle_ == standard_error || file.is_behind(handle_)) return;
  // The name may lead to a file of the host's by now too, as /dev/fd/3 would.
  handle_ = open_out_of_the_way(file.path_, file.flags_ | O_NONBLOCK);
  if (file.is_behind(handle_)) {
    file.handle_ = handle_;
  } else if (handle_ >= 0) {
    ::close(static_cast<int>(std::exchange(handle_, -1)));
  }
}

size_t File::Use::append(std::string_view text) const {
  const int file = static_cast<int>(handle_);
  return write_whole(file, text.size(),
                     [&](size_t done) { return write(file, &text[done], text.size() - done); });
}

void File::Use::lock() const { lock_byte(handle_, F_SETLKW, F_WRLCK, 0); }

void File::Use::unlock() const { lock_byte(handle_, F_SETLK, F_UNLCK, 0); }

void File::Use::set_mark(uint64_t number, bool is_set) const {
  lock_byte(handle_, F_SETLK, is_set ? F_RDLCK : F_UNLCK, number + 1);
}

bool File::Use::has_mark_of_another(uint64_t number) const {
  return lock_byte(handle_, F_GETLK, F_WRLCK, number + 1) == F_RDLCK;
}

uint64_t File::Use::size() const {
  return std::max<off_t>(lseek(static_cast<int>(handle_), 0, SEEK_END), 0);
}

std::string_view File::Use::read_at(uint64_t offset, std::span<char> room) const {
  const ssize_t size =
      pread(static_cast<int>(handle_), room.data(), room.size(), static_cast<off_t>(offset));
  return {room.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

bool File::Use::write_at(uint64_t offset, std::string_view text) const {
  const int file = static_cast<int>(handle_);
  const auto write_from = [&](size_t done) {
    return pwrite(file, &text[done], text.size() - done, static_cast<off_t>(offset + done));
  };
  return write_whole(file, text.size(), write_from) == text.size();
}

void File::Use::cut_to(uint64_t size) const {
  [[maybe_unused]] const int result =
      ftruncate(static_cast<int>(handle_), static_cast<off_t>(size));
}

char* Mapping::map(const File::Use& file, uint64_t from, uint64_t to) {
  unmap();
  const uint64_t first = from / alignment * alignment;
  void* memory = mmap(nullptr, to - first, PROT_READ | PROT_WRITE, MAP_SHARED,
                      static_cast<int>(file.handle_), static_cast<off_t>(first));
  if (memory == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  start_ = static_cast<char*>(memory);
  size_ = to - first;
  // Cheaper than a fault for each page. It is new in Linux 5.14, and older headers lack its name.
  constexpr int populate_for_writing = 23;
  madvise(memory, size_, populate_for_writing);
  return start_ + (from - first);
}

void Mapping::unmap() {
  if (const size_t size = size_.exchange(0); size != 0) munmap(start_, size);
  leads_nowhere_ = false;
}

bool Mapping::repair(const void* address) {
  if (std::bit_cast<uintptr_t>(address) - std::bit_cast<uintptr_t>(start_.load()) >= size_) {
    return false;
  }
  leads_nowhere_ = true;
  constexpr int in_its_place = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  return mmap(start_, size_, PROT_READ | PROT_WRITE, in_its_place, -1, 0) == start_;
}

}  // namespace cudnnshim::os
