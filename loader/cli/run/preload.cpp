#include <algorithm>

#include "loader/cli/run/in_front.h"
#include "loader/cli/target/own_files.h"
#include "loader/find/own.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/serve.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {
namespace {

// A variable's list has no way to hold its separators, so such a folder has a link in the store.
os::Path plain_root(const char* separators = " :;$") {
  constexpr size_t longest_for_auditor = 240;
  const std::string text = to_text(shim_root());
  if (text.find_first_of(separators) == std::string::npos && text.size() < longest_for_auditor)
    return shim_root();
  os::Path link =
      loader::store_folder() / ("link-" + std::to_string(std::hash<std::string>{}(text)));
  std::error_code error;
  if (link.is_absolute()) {
    create_directories(link.parent_path(), error);
    create_directory_symlink(shim_root(), link, error);
  }
  if (is_same(link, shim_root()) && to_text(link).find_first_of(separators) == std::string::npos)
    return link;
  throw std::runtime_error("the system's loader cannot be given " + text +
                           ": move it to a short path with none of `" + separators + '`');
}

os::Path plain_file(int level) {
  return plain_root() / shim_file(level).lexically_relative(shim_root());
}

// The level that libcudnn.so is to be, or 0 if that is a cuDNN before which the shim does not
// stand.
int level_of_bare_name(const Levels& levels, const std::vector<Target>& targets) {
  if (levels.numbers.empty()) return 0;
  if (levels.source == Levels::Source::named) return *levels.numbers.begin();
  for (const Client& client : targets.front().clients) {
    const bool opens_it = client.cudnn_name == loader::bare_cudnn_name;
    if (opens_it && levels.numbers.contains(client.level)) return client.level;
  }
  const loader::WithoutShim files;
  const auto real = find_on(loader::path_of_any_program(), loader::bare_cudnn_name, files);
  if (!real) return *levels.numbers.rbegin();
  const int level = loader::level_of_front(to_path(files.facts_of(*real).headers.name));
  return levels.source == Levels::Source::seen || levels.numbers.contains(level) ? level : 0;
}

}  // namespace

void serve_by_auditor(const std::set<int>& served) {
  std::vector<std::string> numbers;
  numbers.reserve(served.size());
  for (const int level : served) numbers.push_back(std::to_string(level));
  const bool is_nested =
      os::environment("LD_AUDIT").value_or("").find("/libserve.so") != std::string::npos;
  os::set_variable("CUDNNSHIM_RUN", joined(numbers, ","));
  if (is_nested) return;
  // Last, so that the watcher of `doctor --` sees the names that the program has asked for.
  put_last("LD_AUDIT", plain_root(":$") / "libserve.so");
  put_first("GLIBC_TUNABLES",
            CUDNNSHIM_TLS_TUNABLE + std::to_string(CUDNNSHIM_USUAL_TLS + CUDNNSHIM_SPARE_TLS));
}

void put_in_front_without_auditor(const Levels& levels, const std::vector<Target>& targets) {
  std::vector<const Client*> clients;
  std::set<int> linked_at_start;
  const int bare = level_of_bare_name(levels, targets);
  for (const Target& target : targets) {
    const auto file = loader::LibraryFile::try_open(target.path);
    for (const Client& client : target.clients) {
      if (!levels.numbers.contains(client.level)) continue;
      clients.push_back(&client);
      const bool is_out_of_reach =
          client.linking == Linking::bundled ||
          (client.linking == Linking::linked && (client.has_rpath || bare == 0));
      if (file && (*file)->is_program && is_out_of_reach) linked_at_start.insert(client.level);
    }
  }
  // Each folder has the name libcudnn.so too, so the one that it stands for comes first.
  if (bare != 0) {
    for (const int level : levels.numbers) {
      if (level != bare) put_first("LD_LIBRARY_PATH", plain_file(level).parent_path());
    }
    put_first("LD_LIBRARY_PATH", plain_file(bare).parent_path());
  }
  // A preload answers every library in the process, so it is only for a program whose own cuDNN
  // would. The oldest level ends up first: its clients may have no symbol versions.
  std::for_each(linked_at_start.rbegin(), linked_at_start.rend(),
                [](int level) { put_first("LD_PRELOAD", plain_file(level)); });

  std::set<std::string> names;
  for (const int level : levels.numbers) {
    if (levels.source != Levels::Source::guessed) names.insert(loader::front_name(level));
  }
  for (const Client* client : clients) {
    if (client->linking == Linking::bundled) names.insert(client->cudnn_name);
  }
  if (names.empty()) return;
  // AddressSanitizer ends a program in which it is not first. Ours replace nothing of its own.
  put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
  put_first("LD_PRELOAD", plain_root() / "libwatch.so");
  os::set_variable("CUDNNSHIM_RUN_LOADS", joined(std::vector(names.begin(), names.end()), ":"));
}

}  // namespace cudnnshim::cli
