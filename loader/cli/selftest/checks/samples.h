// One case from each of three families, for the checks that change the circumstances.
#pragma once

#include "loader/cli/selftest/checks/suite.h"

namespace cudnnshim::selftest {

void compare_sample_convolution(Suite& suite);
void compare_sample_batch_norm(Suite& suite);
void compare_sample_rnn(Suite& suite);

// Inference with other parameters on each stream, from one handle, with no wait between.
void compare_batch_norms_on(Suite& suite, const std::array<cudaStream_t, 2>& streams);

}  // namespace cudnnshim::selftest
