// The loader's way in for the shim: survey, and then load. It prints nothing itself.
#pragma once

#include "loader/load/backend.h"
#include "loader/survey/survey.h"

namespace cudnnshim::loader {

// The best that loads, for the life of the process. Null when none does.
const Backend* load_backend(Survey& survey, const Host& host, const Hooks& hooks = {});

}  // namespace cudnnshim::loader
