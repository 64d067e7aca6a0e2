// Where files can be put so that a client gets them, however it is started.
#pragma once

#include "loader/cli/target/today.h"

namespace cudnnshim::cli {

// The one folder, canonical, in and below which `install` changes a target. Empty if it has none.
os::Path install_root(const Target& target);

// Whether the target has all the clients of its root, so that what none of them needs can go.
bool is_whole_root(const Target& target);

class Reach {
 public:
  struct Spot {
    os::Path folder;           // Empty where the client looks in none below the root.
    bool is_shadowed = false;  // The system finds another file first.
  };

  Reach(const Target& target, const os::Path& root, const ClientNeeds& needs, const Today& today);

  // On the client's search path. Its folder may have yet to be made.
  [[nodiscard]] Spot spot_for(const std::string& name) const;

  [[nodiscard]] bool takes_shim() const;
  [[nodiscard]] bool takes(const std::string& library) const;

  int level;
  os::Path packages;   // From where its Python can load libraries first, if a Python starts it.
  os::Path own_front;  // Its cuDNN's, if that lies below the root.
  // The other names under which it asks for cuDNN: those of its parts, and the bare one.
  std::vector<std::string> parts;
  bool asks_bare = false;
  bool asks_by_name = true;  // Or else for one file, which nothing but a new file can stand for.

 private:
  const os::Path& root_;
  const Today& today_;
};

// Whether a folder is there, below the root and not through a link that leads out of it.
bool is_within(const os::Path& folder, const os::Path& root);

}  // namespace cudnnshim::cli
