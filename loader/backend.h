// A real cuDNN, loaded for good.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "loader/search.h"

namespace cudnnshim::loader {

// Calls go straight to the parts. NVIDIA's front is never loaded, because it aborts the process
// when a part is missing, and takes parts from any other install that the search path offers.
class Backend {
 public:
  // The best install that loads.
  static std::optional<Backend> load(const Request& request, Report& report);

  [[nodiscard]] os::Code find(const char* function) const;

  [[nodiscard]] const Install& install() const { return install_; }
  // In the encoding of the backend's major.
  [[nodiscard]] size_t version() const { return version_; }
  // The install that lost to this one because this one was loaded already. Mostly empty.
  [[nodiscard]] const os::Path& displaced() const { return displaced_; }
  [[nodiscard]] const std::vector<Problem>& failed_parts() const { return failed_parts_; }

 private:
  explicit Backend(Install install);

  void adopt_loaded_install();
  void load_other_parts();
  // Null when it failed, with the reason in failed_parts_.
  const os::Module* load_part(const os::Path& file);

  Install install_;
  os::Path displaced_;
  size_t version_ = 0;
  std::map<os::Path, os::Module> parts_;
  std::vector<Problem> failed_parts_;
};

}  // namespace cudnnshim::loader
