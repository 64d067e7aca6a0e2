// What all copies of the shim in a process have in common. Copies may be of different releases, so
// this layout is fixed, and a change to it needs a new version number.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace cudnnshim {

struct Fault {
  // What happened, such as "a call of exit({0})". {0} is the number and {1} is the text.
  const char* kind = nullptr;
  const void* code = nullptr;  // Where.
  uint64_t number = 0;
  const char* text = nullptr;
};

struct TraceSink {
  void (*write)(const char* text, size_t size, uint64_t time);
  // When the process may end: takes the spare room off the file, and makes no more.
  void (*tidy)();
  // For a handler of SIGBUS: whether that came from the trace's own mapping, and is now repaired.
  bool (*repair)(const void* address);
};

struct SharedState {
  static constexpr int version = 4;

  struct Copy {
    // Returns only if this thread is not in a call through that copy, or the crash is to be fatal.
    void (*contain)(const Fault& fault);
    // On Linux: whether the signal was a crash in such a call. The handler then only returns.
    bool (*take_signal)(int signal, void* info, void* context);
    void (*run_for_host)(void (*code)(const void*), const void* data);
    void (*cut_off_backend)();
    const Copy* next;
  };

  enum Crash : int { none, being_announced, announced };

  std::atomic<const Copy*> copies{nullptr};
  // One copy's signal handlers serve all, or they would take turns in going in front.
  std::atomic<void (*)()> put_handlers_in_front{nullptr};
  // That copy's too, which alone knows the host's handlers. Whether one has repaired it.
  std::atomic<bool (*)(int signal, void* info, void* context)> offer_to_host{nullptr};
  std::atomic<const TraceSink*> trace{nullptr};
  std::atomic<int> crash{none};
  std::array<char, 8192> crash_message{};
};

// That of the first copy that was loaded.
SharedState& shared_state();
// Null until shared_state() has been called. It neither allocates nor throws.
SharedState* known_shared_state() noexcept;

// This copy's state, for another copy. Null for a version that it does not have.
void* offer_state(int version);

}  // namespace cudnnshim
