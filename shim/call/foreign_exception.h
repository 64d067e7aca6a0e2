#pragma once

namespace cudnnshim {

// Call inside a handler. The shim's C++ runtime is private, so an exception that cuDNN throws is
// counted by the host's runtime and then discounted by ours. Left like that, the host's
// std::uncaught_exceptions() would say for good that this thread is unwinding.
// Returns whether the exception came from such another runtime.
bool settle_foreign_exception() noexcept;

}  // namespace cudnnshim
