#include "loader/cli/install/wanted.h"

#include <algorithm>

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/cli/target/own_files.h"
#include "loader/formats/library_file.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {

void WantedFiles::add(const WantedFile& wanted) {
  files_.try_emplace(path_key(wanted.file), wanted);
}

const std::string& WantedFiles::fingerprint_once(const os::Path& source) {
  const auto [known, is_new] = fingerprints_.try_emplace(source);
  if (is_new) known->second = fingerprint_of(source);
  return known->second;
}

void WantedFiles::add_text(const os::Path& file, const std::string& text) {
  add({file, WantedFile::Kind::text, fingerprint(text), {}, text});
}

void WantedFiles::add_copy(const os::Path& file, const os::Path& source, int level) {
  add({file, WantedFile::Kind::copy, fingerprint_once(source), source, {}, level});
}

// Windows lets few people make symbolic links, so there it is a second name of the file, or a copy.
void WantedFiles::add_link(const os::Path& file, const os::Path& source) {
  if (os::is_windows) return add({file, WantedFile::Kind::link, fingerprint_once(source), source});
  const os::Path real = canonical(source.parent_path()) / source.filename();
  const os::Path to =
      is_inside(real, traces_.folder) ? real.lexically_relative(file.parent_path()) : real;
  if (real != file) add({file, WantedFile::Kind::link, link_fingerprint(to), to});
}

void WantedFiles::add_shim(const os::Path& file, int level) {
  if (files_.contains(path_key(file))) return;
  const os::Path shim = shim_file(level);
  add_copy(file, shim, level);
  notes_in(file.parent_path());
  if (!os::is_windows) return;
  const os::Path zlib = file.parent_path() / zlib_name;
  const auto library = loader::LibraryFile::try_open(zlib);  // Not one that is 32-bit or broken.
  if (!library || !(*library)->exported("inflate") || is_ours(traces_.of(zlib))) {
    add_copy(zlib, shim.parent_path() / zlib_name);
  }
}

void WantedFiles::add_alias(const os::Path& file, int level) {
  std::error_code error;
  if (read_symlink(file, error) == loader::front_name(level)) return;
  add_copy(file, loader::alias_of(shim_root(), level, to_text(file.filename())));
}

void WantedFiles::add_shim_to_python(const os::Path& packages, int level) {
  add_shim(packages / loader::front_name(level), level);
  add_text(packages / start_up_name(level), start_up_line(level));
}

void WantedFiles::keep(const Trace& trace) {
  if (trace.file.filename() == loader::remembered_name) {
    notes_in(trace.file.parent_path());
    return;
  }
  if (trace.file.filename() == preloading_name || !is_there(trace.file)) return;
  for (const Placed& claim : traces_.of(trace.file).claims) {
    if (!has_fingerprint(trace.file, claim.fingerprint)) continue;
    return add({trace.file, WantedFile::Kind::kept, claim.fingerprint, {}, {}, claim.level});
  }
}

loader::Remembered& WantedFiles::notes_in(const os::Path& folder) {
  const auto [notes, is_new] = notes_.try_emplace(folder);
  if (is_new) {
    notes->second = loader::Remembered::in(folder);
    std::erase_if(notes->second.folders, [](const os::Path& each) { return !is_there(each); });
    std::erase_if(notes->second.preloads, [](const auto& each) { return !is_there(each.file); });
  }
  return notes->second;
}

std::vector<WantedFile> WantedFiles::take() {
  for (const auto& [folder, notes] : notes_) {
    const std::string text = notes.text(folder, traces_.folder);
    if (!text.empty()) add_text(folder / loader::remembered_name, text);
    if (!notes.preloads.empty()) add_text(folder / preloading_name, preloading_line());
  }
  std::vector<WantedFile> all;
  for (const bool starts_up : {false, true}) {
    for (const auto& [key, wanted] : files_) {
      if ((wanted.file.extension() == ".pth") == starts_up) all.push_back(wanted);
    }
  }
  return all;
}

}  // namespace cudnnshim::cli
