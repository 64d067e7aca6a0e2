// The files that an install is to leave in a folder.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "loader/cli/install/editing.h"
#include "loader/cli/install/traces.h"
#include "loader/places/remembered.h"

namespace cudnnshim::cli {

struct WantedFile {
  enum class Kind { text, copy, link, edit, kept };

  os::Path file;
  Kind kind;
  std::string fingerprint{};  // Empty where it takes long, or the file has yet to be made.
  os::Path source{};  // Of a copy or a link. It is the file itself for one that has a second name.
  std::string text{};
  Edit edit{};
  int level = 0;  // Of a drop-in.
  bool is_edit = false;
  bool was_watched = false;
  bool is_new = true;  // Or else the target has it, or has what means the same.
};

// Of two wishes for one name, the first holds.
class WantedFiles {
 public:
  WantedFiles(const Traces& traces, bool is_watched) : traces_(traces), is_watched_(is_watched) {}

  void add_shim(const os::Path& file, int level);
  // Another name for the shim beside it, unless that is a link to it already.
  void add_alias(const os::Path& file, int level);
  // In a folder of the target's own a copy, however large: whatever is later copied onto a link
  // changes the file behind it.
  void add_library(const os::Path& file, const os::Path& source);
  void add_text(const os::Path& file, const std::string& text);
  // Has the file search the folder, and with a name also link that library of it.
  void add_edit(const os::Path& file, const os::Path& folder, const os::Path& name = {});

  // A file that an earlier install has put there, if it is still that. The shim becomes this
  // release's.
  void keep(const Trace& trace);
  [[nodiscard]] bool has(const os::Path& file) const;
  [[nodiscard]] bool has_any_in(const os::Path& folder) const;

  // It starts with what is noted there already.
  loader::Remembered& notes_in(const os::Path& folder);

  // The libraries come before the files that load them.
  std::vector<WantedFile> take();

 private:
  void add(WantedFile wanted);
  void add_own(const os::Path& file, const os::Path& source, int level = 0);

  const Traces& traces_;
  bool is_watched_;
  std::map<std::string, WantedFile> files_;
  std::map<os::Path, loader::Remembered> notes_;
  std::map<os::Path, std::string> fingerprints_;
};

// The claim that the file seems to meet, by its size.
std::optional<Placed> intact_claim(const Trace& trace);

}  // namespace cudnnshim::cli
