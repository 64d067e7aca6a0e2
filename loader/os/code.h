// Apart from os.h, whose <filesystem> would double the time that each library's exports compile in.
#pragma once

namespace cudnnshim::os {

using Code = void (*)();

}  // namespace cudnnshim::os
