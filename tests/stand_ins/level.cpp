// What each library's generated exports add to the core, for tests that link the core alone.
#include "shim/call/route.h"

namespace cudnnshim {

Version level_release() { return {9, 0, 0}; }

Route level_route(int /*function*/, int /*backend*/) { return Route::forward(); }

}  // namespace cudnnshim
