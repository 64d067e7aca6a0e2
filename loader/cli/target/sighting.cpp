#include "loader/cli/target/sighting.h"

#include <algorithm>

#include "loader/client/caller.h"
#include "loader/find/installation.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::cli {
namespace {

bool has_loaded(const os::WatchedProcess& process, const loader::CudaLibrary* library) {
  return std::ranges::any_of(process.loaded, [&](const os::Path& file) {
    return loader::cuda_library(to_text(file.filename())) == library;
  });
}

}  // namespace

bool is_ours(const os::Path& file) {
  const bool is_helper =
      file.parent_path().filename() == "cudnnshim" && is_there(file.parent_path() / "v9");
  return is_helper || file.stem() == "cudnnshim" ||
         (loader::is_nvidias(to_text(file.filename())) && loader::is_shim_file(file));
}

loader::Process process_seen(const os::WatchedProcess& watched) {
  auto seen = std::make_shared<loader::FilesByName>();
  for (const WatchedRequest& request : watched.requests) {
    if (!is_ours(request.asker)) (*seen)[request.name] = request.file;
  }
  // What was loaded answers to its name, by whatever way it came. The first is the one that does.
  for (auto file = watched.loaded.rbegin(); file != watched.loaded.rend(); ++file) {
    const auto library =
        os::format == os::Format::elf ? loader::LibraryFile::try_open(*file) : nullptr;
    const bool has_name = library && !(*library)->name.empty();
    (*seen)[os::name_key(has_name ? (*library)->name : to_text(file->filename()))] = *file;
  }
  return {.path = watched.path.value_or(loader::path_of_any_program()),
          .program = watched.program,
          .seen = seen};
}

bool add_request(const os::WatchedProcess& process, const WatchedRequest& request, Target& target) {
  // What cuDNN and the toolkit ask for follows from the client that has loaded them.
  if (loader::is_nvidias(to_text(request.asker.filename())) || is_ours(request.asker)) return false;
  // A start-up file of ours, or activate(), loads these by their paths.
  const os::Path asked = to_path(request.name);
  const auto has_original = [](os::Path file) {
    return has_entry(file += loader::set_aside_ending);
  };
  const bool is_given =
      loader::is_in_private_folder(asked) || (is_ours(asked) && !has_original(asked) &&
                                              !(is_there(asked) && has_original(canonical(asked))));
  if (asked.has_parent_path() && is_given) return false;
  const loader::CudaLibrary* companion = loader::cuda_library(request.name);
  // Programs try one CUDA's names after another's.
  if (companion != nullptr ? request.file.empty() && has_loaded(process, companion)
                           : !loader::LibraryName(asked).is_front()) {
    return false;
  }
  const os::Path& asker = loader::is_go_between(request.asker) ? process.program : request.asker;
  auto client = std::ranges::find_if(target.clients, [&](const Client& each) {
    return is_same(each.library.file, asker) || each.library.file == asker;
  });
  if (client == target.clients.end()) {
    client = target.clients.emplace(client);
    client->library.file = asker;
  }
  if (asker != request.asker) client->go_between = request.asker;
  const size_t known = client->opens.size();
  if (std::ranges::count(client->library.needed, request.name) == 0)
    client->add_opened(request.name);
  return client->opens.size() != known;
}

void add_clashes(const os::WatchedProcess& process, Target& target) {
  std::map<std::pair<int, std::string>, os::Path> first_of;
  for (const os::Path& file : process.loaded) {
    const loader::LibraryName name(loader::with_major(file));
    if (name.part().empty() || is_ours(file)) continue;
    const os::Path& first = first_of.try_emplace({name.major, name.part()}, file).first->second;
    const auto one = loader::release_at(first, name.major);
    const auto other = loader::release_at(file, name.major);
    if (!one || !other || one == other) continue;
    add_once(
        target.clashes,
        Clash{{{{canonical(first.parent_path()), *one}, {canonical(file.parent_path()), *other}}}});
  }
}

}  // namespace cudnnshim::cli
