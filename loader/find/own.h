// The real cuDNN that the system would give a client, had the shim never been put in front.
#pragma once

#include "loader/resolve/search_path.h"

namespace cudnnshim::loader {

// Its base, and the rule by which its front is found.
std::optional<os::Place> own_base(const os::Places& path, int level);

// The base behind a front that is loaded already.
std::optional<os::Path> base_behind(const os::Path& front, int major, const os::Places& path);

// The machine without the shim. Where that has replaced a front, it is that one's backup, or else
// the base beside it.
class WithoutShim : public Disk {
 public:
  [[nodiscard]] const FileFacts& facts_of(const os::Path& file) const override;
  [[nodiscard]] os::Path original_of(const os::Path& file) const;
};

}  // namespace cudnnshim::loader
