#include "loader/resolve/files.h"

#include "loader/formats/shim_mark.h"

namespace cudnnshim::loader {

const FileFacts& Disk::facts_of(const os::Path& file) const {
  if (const auto known = facts_.find(file.native()); known != facts_.end()) return known->second;
  const os::Entry entry = os::entry_at(file);
  if (entry.kind == os::Entry::Kind::none) return absent_;
  FileFacts& facts = facts_[file.native()];
  try {
    if (entry.kind == os::Entry::Kind::folder || entry.kind == os::Entry::Kind::other)
      throw BadFile("it is not a file", Defect::no_library);
    LibraryFile library(file);
    facts = {Defect::none,  {}, *library.operator->(), library->versions(), is_shim(library),
             entry.identity};
  } catch (const BadFile& problem) {
    facts = {problem.defect, problem.what()};
  }
  return facts;
}

bool Disk::is_folder(const os::Path& path) const {
  const auto [known, is_new] = folders_.try_emplace(path.native());
  if (is_new) known->second = os::entry_at(path).kind == os::Entry::Kind::folder;
  return known->second;
}

os::Path Disk::real(const os::Path& path) const {
  std::error_code error;
  os::Path found = canonical(path, error);
  return error ? path : found;
}

std::vector<os::Path> Disk::cached(const std::string& name) const {
  if (!cache_) cache_.emplace();
  return cache_->files_named(name);
}

std::string Disk::token(std::string_view name) const { return os::value_of_token(name); }

}  // namespace cudnnshim::loader
