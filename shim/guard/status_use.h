// What the caller will do with a failing status. Its calls alone cannot tell: one program that
// gives up on cuDNN and one that never looks may make the very same ones. So its code is read.
#pragma once

namespace cudnnshim::guard {

enum class StatusUse {
  discarded,    // It is overwritten unread, here or where the functions around it return it to.
  branched_on,  // The code takes a way for the failure, and calls or notes something there.
  handed_on,    // It becomes an argument, as of a function that checks or prints.
  kept,         // It is read, to no end that can be seen.
  unseen,       // The code cannot be followed, as into an interpreter or on aarch64.
};

// `caller` is the return address of a call that this thread is still in.
StatusUse use_of_status(const void* caller, int status);

}  // namespace cudnnshim::guard
