// A real cuDNN, whose parts are loaded as they are needed.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "loader/find/installation.h"
#include "loader/load/hooks.h"
#include "loader/places/companions.h"

namespace cudnnshim::loader {

// Calls go straight to the parts. NVIDIA's front is never loaded, because it aborts the process
// when a part is missing, and takes parts from any other installation that the search path offers.
// Any thread may use it, and none waits for another: racing threads load the same files.
class Backend {
 public:
  // One try at loading a library. It is kept for good, and so is its outcome.
  struct Opened {
    std::string name;  // A part, or the name that a companion was asked for by.
    std::string file;
    os::Module module;
    bool is_part = true;
    bool has_known_release = false;
    mutable std::atomic<bool> is_told{false};
    const Opened* next = nullptr;
  };

  // Loads the base, or throws BadFile.
  Backend(Installation installation, Companions companions, Hooks hooks);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend();

  // Loads the part that has it. Null when none does, or that part does not load.
  [[nodiscard]] os::Code find(const char* function) const;

  [[nodiscard]] const Opened& part(const std::string& name) const;
  [[nodiscard]] const Opened& companion(const std::string& name) const;
  // Makes a loaded file of this cuDNN go through the shim when it loads a library.
  void take_over_imports(const os::Module& module) const;

  // As the backend itself says it.
  [[nodiscard]] Version version() const { return installation_.version.value_or(Version{}); }
  [[nodiscard]] const Installation& installation() const { return installation_; }
  [[nodiscard]] const Companions& companions() const { return companions_; }
  [[nodiscard]] const Hooks& hooks() const { return hooks_; }

  // What inspecting and loading have found wrong with its parts.
  [[nodiscard]] std::vector<Problem> problems() const;
  // The loaded parts whose release could not be checked.
  [[nodiscard]] std::vector<std::string> unchecked_parts() const;

 private:
  [[nodiscard]] const Opened* tried(const std::string& name) const;
  const Opened& keep(std::unique_ptr<Opened> opened) const;
  void load_part(const os::Path& file, Opened& opened) const;
  [[nodiscard]] std::unique_ptr<os::OtherName> lend_bare_nvrtc(const Opened& part) const;
  [[nodiscard]] os::Code find_in(const std::string& part, const char* function) const;

  Installation installation_;
  Companions companions_;
  Hooks hooks_;
  mutable std::atomic<const Opened*> opened_{nullptr};
};

}  // namespace cudnnshim::loader
