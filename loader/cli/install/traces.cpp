#include "loader/cli/install/traces.h"

#include "loader/cli/install/editing.h"
#include "loader/cli/install/files.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/cli/target/target.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

constexpr int most_entries = 500'000;

// conda's base environment holds its package cache and the other environments.
bool is_apart_from_conda_base(const os::Path& folder) {
  const os::Path name = folder.filename();
  return (name == "pkgs" || name == "envs") && is_there(folder.parent_path() / "conda-meta");
}

}  // namespace

Traces::Traces(os::Path canonical_folder, Search search) : folder(std::move(canonical_folder)) {
  const os::Path own = folder / record_name;
  record = add_claims(own);
  if (has_entry(own)) records.push_back(own);
  if (search != Search::record_only) walk(search == Search::within_limit && records.empty());
}

Trace Traces::of(const os::Path& file) const {
  const auto found = files.find(path_key(file));
  Trace trace = found != files.end() ? found->second : Trace{file, {}};
  if (const std::optional<Record> receipt = read_record(receipt_of(file))) {
    trace.claims.insert(trace.claims.end(), receipt->files.begin(), receipt->files.end());
  }
  return trace;
}

// Links to folders are not followed: install never writes through one.
void Traces::walk(bool has_limit) {
  namespace fs = std::filesystem;
  std::vector<os::Path> pending{folder};
  for (int count = 0; !pending.empty();) {
    std::error_code error;
    fs::directory_iterator entry(pending.back(), error);
    pending.pop_back();
    for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
      if (++count > most_entries && has_limit) {
        throw UsageError(to_text(folder) +
                         " has over 500,000 files: name one environment or application");
      }
      const os::Path& path = entry->path();
      std::error_code ignored;
      if (!entry->is_directory(ignored)) {
        notice(path);
      } else if (!entry->is_symlink(ignored) && !is_apart_from_conda_base(path)) {
        pending.push_back(path);
      }
    }
  }
}

void Traces::notice(const os::Path& entry) {
  const std::string name = to_text(entry.filename());
  const auto add_named = [&](size_t start, std::string_view ending) {
    const std::string rest = name.substr(start, name.size() - start - ending.size());
    const os::Path file = entry.parent_path() / to_path(rest);
    if (can_be_placed(file) || !of(file).claims.empty() || !private_folders_of(file).empty())
      add(file);
  };
  if (name.ends_with(unfinished_ending)) {
    rubbish.push_back(entry);
  } else if (name.ends_with(loader::set_aside_ending)) {
    add_named(0, loader::set_aside_ending);
  } else if (name.ends_with(receipt_ending)) {
    add_named(1, receipt_ending);
  } else if (name == record_name && entry.parent_path() != folder) {
    add_claims(entry);
    records.push_back(entry);
  } else if (is_start_up_file(entry)) {
    add(entry);
    add(entry.parent_path() / loader::front_name(start_up_level(entry))).has_start_up_file = true;
  }
}

Trace& Traces::add(const os::Path& file) {
  return files.try_emplace(path_key(file), Trace{file, {}}).first->second;
}

std::optional<Record> Traces::add_claims(const os::Path& record_file) {
  std::optional<Record> read = read_record(record_file);
  for (const Placed& placed : read.value_or(Record{}).files)
    add(placed.file).claims.push_back(placed);
  return read;
}

}  // namespace cudnnshim::cli
