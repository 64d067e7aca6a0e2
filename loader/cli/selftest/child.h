// The child processes in which cuDNN may crash or hang without harm.
#pragma once

#include "loader/os/command.h"

namespace cudnnshim::selftest {

class Cudnn;

// A GPU that cuDNN has no machine code for compiles its kernels first.
inline constexpr std::chrono::seconds child_limit(300);

// In the parent, before the first.
void prepare_children();
// For a child that has not done all of its work.
std::string why_it_stopped(const os::Finished& child);

// In the child: tells of cuDNN and the GPU, and makes the handle or tells why it cannot.
bool start(Cudnn& cudnn);

}  // namespace cudnnshim::selftest
