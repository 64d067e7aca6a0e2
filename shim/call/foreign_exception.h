#pragma once

namespace cudnnshim {

// Call these inside a handler. The shim's C++ runtime is private.

// Whether the exception came from another runtime, that of cuDNN or the host.
bool is_foreign_exception() noexcept;

// Such an exception is counted by the host's runtime and then discounted by ours. Left like that,
// the host's std::uncaught_exceptions() would say for good that this thread is unwinding.
// Returns whether it was one.
bool settle_foreign_exception() noexcept;

}  // namespace cudnnshim
