// A real cuDNN, whose parts are loaded as they are needed.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "loader/dependencies.h"
#include "loader/report.h"

namespace cudnnshim::loader {

// Calls go straight to the parts. NVIDIA's front is never loaded, because it aborts the process
// when a part is missing, and takes parts from any other install that the search path offers.
// Any thread may use it, and none waits for another: racing threads load the same files.
class Backend {
 public:
  // One try at loading a library. It is kept for good, and so is its outcome.
  struct Attempt {
    std::string name;  // A part, or the name that a companion was asked for by.
    std::string file;
    os::Module module;
    bool is_part = true;
    bool has_known_release = false;
    mutable std::atomic<bool> is_reported{false};
    const Attempt* next = nullptr;
  };

  // Loads the base, or throws BadFile.
  Backend(Install install, Dependencies dependencies, Request request);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend();

  // Loads the part that has it. Null when none does, or that part does not load.
  [[nodiscard]] os::Code find(const char* function) const;

  [[nodiscard]] const Attempt& part(const std::string& name) const;
  [[nodiscard]] const Attempt& companion(const std::string& name) const;
  // Makes a loaded file of this cuDNN go through the shim when it loads a library.
  void take_over_imports(const os::Module& module) const;

  // As the backend itself says it.
  [[nodiscard]] Version version() const { return install_.version.value_or(Version{}); }
  [[nodiscard]] const Install& install() const { return install_; }
  [[nodiscard]] const Dependencies& dependencies() const { return dependencies_; }
  [[nodiscard]] const Request& request() const { return request_; }

  // What inspecting and loading have found wrong with its parts.
  [[nodiscard]] std::vector<Problem> problems() const;
  // The loaded parts whose release could not be checked.
  [[nodiscard]] std::vector<std::string> unchecked_parts() const;

 private:
  [[nodiscard]] const Attempt* tried(const std::string& name) const;
  const Attempt& keep(std::unique_ptr<Attempt> attempt) const;
  void load_part(const os::Path& file, Attempt& attempt) const;
  [[nodiscard]] os::Code find_in(const std::string& part, const char* function) const;

  Install install_;
  Dependencies dependencies_;
  Request request_;
  mutable std::atomic<const Attempt*> attempts_{nullptr};
};

}  // namespace cudnnshim::loader
