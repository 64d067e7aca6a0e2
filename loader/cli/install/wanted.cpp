#include "loader/cli/install/wanted.h"

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/cli/target/own_files.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {

using Kind = WantedFile::Kind;

std::optional<Placed> intact_claim(const Trace& trace) {
  for (const Placed& claim : trace.claims) {
    const bool is_intact = may_have_fingerprint(trace.file, claim.fingerprint) &&
                           (!claim.is_edit || !private_folders_of(trace.file).empty());
    if (is_intact) return claim;
  }
  return std::nullopt;
}

bool WantedFiles::has(const os::Path& file) const { return files_.contains(path_key(file)); }

bool WantedFiles::has_any_in(const os::Path& folder) const {
  const std::string start = path_key(folder / "");
  const auto first = files_.lower_bound(start);
  return first != files_.end() && first->first.starts_with(start);
}

void WantedFiles::add(WantedFile wanted) {
  if (has(wanted.file)) return;
  const std::optional<Placed> claim = intact_claim(traces_.of(wanted.file));
  wanted.was_watched = claim ? claim->was_watched : is_watched_;
  wanted.is_new = !claim || claim->fingerprint != wanted.fingerprint ||
                  (wanted.kind == Kind::copy && is_link(wanted.file));
  files_.emplace(path_key(wanted.file), std::move(wanted));
}

void WantedFiles::add_text(const os::Path& file, const std::string& text) {
  add({file, Kind::text, fingerprint(text), {}, text});
}

void WantedFiles::add_own(const os::Path& file, const os::Path& source, int level) {
  const auto [known, is_new] = fingerprints_.try_emplace(source);
  if (is_new) known->second = fingerprint_of(source);
  add({.file = file,
       .kind = Kind::copy,
       .fingerprint = known->second,
       .source = source,
       .level = level});
}

void WantedFiles::add_library(const os::Path& file, const os::Path& source) {
  os::Path real = in_real_folder(source);
  if (real == file) return;
  if (!os::has_symbolic_links || !loader::is_in_private_folder(file))
    return add({file, Kind::copy, {}, canonical(source)});
  // So that the target can be moved.
  if (is_inside(real, traces_.folder)) real = real.lexically_relative(file.parent_path());
  add({file, Kind::link, fingerprint_of_link(real), real});
}

void WantedFiles::add_shim(const os::Path& file, int level) {
  if (has(file)) return;
  const os::Path shim = shim_file(level);
  add_own(file, shim, level);
  notes_in(file.parent_path());
  if (!os::lacks_zlib) return;
  const os::Path zlib = file.parent_path() / zlib_name;
  const auto library = loader::LibraryFile::try_open(zlib);  // Not one that is 32-bit or broken.
  if (!library || !(*library)->exported("inflate") || is_ours(traces_.of(zlib))) {
    add_own(zlib, shim.parent_path() / zlib_name);
  }
}

void WantedFiles::add_alias(const os::Path& file, int level) {
  std::error_code error;
  if (read_symlink(file, error) == loader::front_name(level)) return;
  add_own(file, loader::alias_of(shim_root(), level, os::name_key(to_text(file.filename()))));
}

void WantedFiles::add_edit(const os::Path& file, const os::Path& folder, const os::Path& name) {
  WantedFile& wanted =
      files_.try_emplace(path_key(file), WantedFile{file, Kind::edit}).first->second;
  const std::string from_origin = "$ORIGIN/" + name_below(file.parent_path(), folder);
  add_once(wanted.edit.folders, from_origin);
  if (!name.empty()) add_once(wanted.edit.libraries, from_origin + '/' + to_text(name));
  wanted.edit = wanted.edit.still_lacking_in(file);
  const std::optional<Placed> claim = intact_claim(traces_.of(file));
  wanted.is_edit = true;
  wanted.was_watched = claim ? claim->was_watched : is_watched_;
  wanted.is_new = !wanted.edit.is_empty();
  wanted.kind = wanted.is_new ? Kind::edit : Kind::kept;
  wanted.fingerprint = claim && !wanted.is_new ? claim->fingerprint : "";
}

void WantedFiles::keep(const Trace& trace) {
  const os::Path& file = trace.file;
  const std::optional<Placed> claim = intact_claim(traces_.of(file));
  if (!claim || !is_there(file)) return;
  if (claim->level != 0) return add_shim(file, claim->level);
  // Earlier releases put links into the target's own folders.
  if (is_link(file) && !loader::is_in_private_folder(file))
    return add({file, Kind::copy, {}, canonical(file)});
  add({.file = file,
       .kind = Kind::kept,
       .fingerprint = claim->fingerprint,
       .is_edit = claim->is_edit});
}

loader::Remembered& WantedFiles::notes_in(const os::Path& folder) {
  const auto [notes, is_new] = notes_.try_emplace(folder);
  if (is_new) {
    notes->second = loader::Remembered::in(folder);
    // Writing the file again would lose that line.
    if (!notes->second.unread.empty()) throw std::runtime_error(notes->second.unread[0]);
  }
  return notes->second;
}

std::vector<WantedFile> WantedFiles::take() {
  for (const auto& [folder, notes] : notes_) {
    const std::string text = notes.text(folder, traces_.folder);
    if (text.empty()) continue;
    const os::Path file = folder / loader::remembered_name;
    add_text(file, text);
    files_.at(path_key(file)).is_new =
        text != loader::Remembered::in(folder).text(folder, traces_.folder);
  }
  std::vector<WantedFile> all;
  for (const bool loads_others : {false, true}) {
    for (const auto& [key, wanted] : files_) {
      if ((wanted.is_edit || wanted.file.extension() == ".pth") == loads_others)
        all.push_back(wanted);
    }
  }
  return all;
}

}  // namespace cudnnshim::cli
