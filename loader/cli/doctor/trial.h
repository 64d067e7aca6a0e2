// The doctor's child process, in which cuDNN may crash or hang without harm.
#pragma once

#include "loader/cli/target/loading.h"
#include "loader/find/installation.h"
#include "loader/os/command.h"

namespace cudnnshim::cli {

enum class Tried { no, loads, convolves };

// Has a child confirm() that cuDNN. `cublas` may be empty.
os::Finished try_in_child(const loader::Installation& cudnn, const os::Path& cublas, bool on_gpu,
                          std::chrono::seconds limit);

// Has a child load the client's cuDNN in its order. If it dies, gives the last thing that was
// asked for in vain.
std::optional<loader::Request> fatal_request_of(const Loading& today, std::chrono::seconds limit);

// confirm() prints this where not even the simplest kernel has an effect, and checks no result.
inline constexpr std::string_view computes_nothing = "this driver runs no kernels";

// Loads the files in turn. The last is NVIDIA's front of cuDNN 8, which then loads its parts.
void confirm_front(const std::vector<std::string>& files);

// Loads the level and every part of its backend, and with `on_gpu` checks a small convolution.
// Throws at the first thing that fails.
void confirm(int level, bool is_jit_edition, bool on_gpu);

}  // namespace cudnnshim::cli
