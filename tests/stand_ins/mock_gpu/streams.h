// Streams, events and graphs. All work is done, or left undone, at once.
#pragma once

#include "tests/stand_ins/mock_gpu/driver.h"

namespace mock {

struct Stream;

// "s0" for the default stream, and then in the order of their making.
std::string name_of(const Stream* stream);

// An event's time is the number of launches before it.
void count_launch();

}  // namespace mock
