// There is one context, which every way of making one returns.
#pragma once

#include "tests/stand_ins/mock_gpu/driver.h"

namespace mock {

void* the_context();

FAKE_EXPORT Result cuDevicePrimaryCtxRetain(void** context);
FAKE_EXPORT Result cuCtxCreate(void** context);
FAKE_EXPORT Result cuCtxGetCurrent(void** context);
FAKE_EXPORT Result cuCtxGetId(void* context, uint64_t* id);

}  // namespace mock
