// The doctor's child process, in which cuDNN may crash or hang without harm.
#pragma once

#include "loader/find/installation.h"
#include "loader/os/command.h"

namespace cudnnshim::cli {

enum class Tried { no, loads, convolves };

// Has a child confirm() that cuDNN. `cublas` may be empty.
os::Finished try_in_child(const loader::Installation& cudnn, const os::Path& cublas, bool on_gpu,
                          std::chrono::seconds limit);

// Loads the level and every part of its backend, and with `on_gpu` checks a small convolution.
// Throws at the first thing that fails.
void confirm(int level, bool is_jit_edition, bool on_gpu);

}  // namespace cudnnshim::cli
