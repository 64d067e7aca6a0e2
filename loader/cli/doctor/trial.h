// The doctor's child process, in which cuDNN may crash or hang without harm.
#pragma once

namespace cudnnshim::cli {

// Loads the level and every part of its backend, and with `on_gpu` checks a small convolution.
// Throws at the first thing that fails.
void confirm(int level, bool is_jit_edition, bool on_gpu);

}  // namespace cudnnshim::cli
