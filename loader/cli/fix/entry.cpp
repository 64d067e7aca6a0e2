#include "loader/cli/fix/entry.h"

#include <algorithm>
#include <iostream>
#include <map>

#include "loader/cli/fix/archives.h"
#include "loader/cli/install/files.h"
#include "loader/cli/target/installers.h"
#include "loader/os/folders.h"
#include "loader/os/held_files.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

constexpr std::string_view archives_record_start = "nvidia_archive-";

bool is_plain_folder(const os::Path& path) {
  std::error_code error;
  return is_directory(symlink_status(path, error));
}

// All but the folders. Links are not followed.
std::vector<os::Path> files_below(const os::Path& folder) {
  std::vector<os::Path> files;
  for (const auto& each : std::filesystem::recursive_directory_iterator(folder)) {
    if (!is_plain_folder(each)) files.push_back(each);
  }
  std::ranges::sort(files);
  return files;
}

std::string size_text(const os::Path& file) {
  return is_plain_file(file) ? std::to_string(file_size(file)) : "link";
}

// Each line has a name, a hash and a size, and the last two may be empty.
std::map<std::string, std::string> listed_sizes(const os::Path& record) {
  std::map<std::string, std::string> sizes;
  for (const std::string& line : split_list(text_of(record), '\n'))
    sizes[path_key(to_path(line.substr(0, line.find(','))))] = line.substr(line.rfind(',') + 1);
  return sizes;
}

// Earlier releases left an archive's record folder empty, and made it after all the files.
bool is_of_unlisted_archive(const os::Path& file, const os::Path& record_folder) {
  const std::string name = to_text(file.filename());
  std::error_code error;
  return (is_licence(name) || is_shared_library(name)) &&
         last_write_time(file, error) <= last_write_time(record_folder);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a wheel's folders.
void merge_into(const os::Path& from, const os::Path& to) {
  if (is_plain_folder(from) && is_plain_folder(to)) {
    // The record first, so that a kill leaves no file of ours that is not listed.
    std::vector<os::Path> entries = entries_of(from);
    std::partition(entries.begin(), entries.end(),
                   [](auto& each) { return each.extension() == ".dist-info"; });
    for (const os::Path& each : entries) merge_into(each, to / each.filename());
    return;
  }
  if (has_entry(to)) {
    const os::Path kept = free_name(to, changed_ending);
    os::rename_patiently(to, kept);
    std::cerr << "kept the changed " << to_text(to) << " as " << to_text(kept.filename()) << '\n';
  }
  os::rename_patiently(from, to);
}

}  // namespace

StoreEntry::StoreEntry(os::Path folder) : folder_(std::move(folder)) {
  if (!is_plain_folder(folder_) || !Package::of_entry(to_text(folder_.filename()))) return;
  std::map<std::string, std::string> sizes{{".lock", "0"}};  // uv leaves that one.
  for (const os::Path& each : entries_of(folder_, "nvidia_")) {
    if (each.extension() != ".dist-info") continue;
    record_folder_ = each;
    sizes.merge(listed_sizes(each / "RECORD"));
  }
  if (record_folder_.empty()) return;
  const bool is_unlisted = to_text(record_folder_.filename()).starts_with(archives_record_start) &&
                           !has_entry(record_folder_ / "RECORD");
  for (const os::Path& file : files_below(folder_)) {
    const auto listed = sizes.find(path_key(file.lexically_relative(folder_)));
    const bool is_own = listed == sizes.end()
                            ? is_unlisted && is_of_unlisted_archive(file, record_folder_)
                            : listed->second.empty() || listed->second == size_text(file);
    (is_own ? own_ : foreign_).push_back(file);
  }
  const auto is_library = [](const os::Path& file) {
    return is_shared_library(to_text(file.filename()));
  };
  for (const auto& [name, size] : sizes) libraries_lacking_ += is_library(to_path(name)) ? 1 : 0;
  libraries_lacking_ -= std::ranges::count_if(own_, is_library);
}

void StoreEntry::record(const os::Path& folder, const std::string& version) {
  const os::Path file =
      folder / (std::string(archives_record_start) + version + ".dist-info/RECORD");
  std::string lines = name_below(folder, file) + ",,\n";
  for (const os::Path& each : files_below(folder)) {
    lines += name_below(folder, each) + ",," + size_text(each) + '\n';
  }
  create_directory(file.parent_path());
  if (!write_file(file, lines)) throw std::runtime_error("cannot write " + to_text(file));
}

std::string StoreEntry::version() const {
  const std::string name = to_text(record_folder_.stem());
  return name.substr(name.rfind('-') + 1);
}

uintmax_t size_below(const os::Path& folder) {
  uintmax_t size = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator each(folder, error), end; each != end;
       each.increment(error)) {
    // A download may be under way.
    const uintmax_t one = is_plain_file(*each) ? each->file_size(error) : 0;
    if (!error) size += one;
  }
  return size;
}

std::vector<os::Path> StoreEntry::take_out(const os::Path& rubbish) const {
  if (own_.empty()) return foreign_;
  if (foreign_.empty()) {
    os::rename_patiently(folder_, rubbish);
    return {};
  }
  std::error_code not_empty;
  // In their order the record comes last, so that a kill leaves the rest listed.
  for (const os::Path& file : own_) {
    remove(file);
    for (os::Path above = file.parent_path(); remove(above, not_empty);)
      above = above.parent_path();
  }
  remove(record_folder_, not_empty);
  return foreign_;
}

void StoreEntry::replace_with(const os::Path& fetched, const os::Path& rubbish) const {
  std::ignore = take_out(rubbish);
  merge_into(fetched, folder_);
}

}  // namespace cudnnshim::cli
