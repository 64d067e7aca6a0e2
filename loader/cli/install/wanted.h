// The files that an install is to leave in a folder.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "loader/cli/install/traces.h"
#include "loader/places/remembered.h"

namespace cudnnshim::cli {

struct WantedFile {
  enum class Kind { text, copy, link, kept };

  os::Path file;
  Kind kind;
  std::string fingerprint;
  os::Path source{};  // Of a copy or a link.
  std::string text{};
  int level = 0;  // Of a drop-in.
};

// Of two wishes for one name, the first holds.
class WantedFiles {
 public:
  explicit WantedFiles(const Traces& traces) : traces_(traces) {}

  void add_shim(const os::Path& file, int level);
  // And has Python load it as it starts.
  void add_shim_to_python(const os::Path& packages, int level);
  // Another name for the shim beside it, unless that is a link to it already.
  void add_alias(const os::Path& file, int level);
  // For a library of NVIDIA's, which is too large to copy where it can be linked.
  void add_link(const os::Path& file, const os::Path& source);
  // A file that an earlier install has put there, as it is.
  void keep(const Trace& trace);

  // It starts with what is noted there already and is still of use.
  loader::Remembered& notes_in(const os::Path& folder);

  // The libraries come before the start-up files that load them.
  std::vector<WantedFile> take();

 private:
  void add(const WantedFile& wanted);
  void add_copy(const os::Path& file, const os::Path& source, int level = 0);
  void add_text(const os::Path& file, const std::string& text);
  const std::string& fingerprint_once(const os::Path& source);

  const Traces& traces_;
  std::map<std::string, WantedFile> files_;
  std::map<os::Path, loader::Remembered> notes_;
  std::map<os::Path, std::string> fingerprints_;
};

}  // namespace cudnnshim::cli
