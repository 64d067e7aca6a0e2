// The trace's own calls into the backend, and cuDNN's reason for a failure, which they must not
// take from the client.
#pragma once

#include <string>

#include "shim/base/packed.h"
#include "symbols/info.h"

namespace cudnnshim::trace {

// Whether a handle or a descriptor can be given to the backend, which may never have looked at it.
bool is_safe_to_ask_about(const void* object);

// False when the call fails, or the backend has crashed or lacks the function.
bool ask(int function, const Word* arguments);

template <class Function, class... Arguments>
bool ask(Arguments... arguments) {
  return ask(Function::info.id, Packed<typename Function::Type>::pack(arguments...).data());
}

// After a failed call: the reason, if cuDNN has given one. Reading it clears it, and a question
// that fails overwrites it, so it is kept for this thread until the client asks.
std::string take_reason();

// After the backend's cudnnGetLastErrorString: gives the kept reason, if that gave no later one.
void hand_over_reason(char* message, size_t max_size);

}  // namespace cudnnshim::trace
