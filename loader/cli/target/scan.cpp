#include "loader/cli/target/scan.h"

#include <algorithm>
#include <array>

#include "loader/cli/install/files.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/listing.h"
#include "loader/os/text.h"
#include "loader/os/watch.h"

namespace cudnnshim::cli {
namespace {

// So that a home folder or a drive, named by mistake, is refused and not read for minutes.
constexpr int most_files = 500'000;
// A file with cuDNN inside is at least this large.
constexpr uint64_t static_size = 100 << 20;

bool may_be_binary(const os::Path& folder, const std::string& name) {
  // Our own command has all of cuDNN's names.
  if (name == "cudnnshim" || name == "cudnnshim.exe") return false;
  for (const std::string_view ending :
       {loader::set_aside_ending, unfinished_ending, changed_ending}) {
    if (name.ends_with(ending)) return false;
  }
  if (os::has_binary_name(name)) return true;
  // A Python has many files, and asking for the mode of each takes too long.
  constexpr std::array sources{".py",  ".pyi", ".pyc", ".h",   ".hpp",
                               ".cuh", ".inc", ".txt", ".json"};
  const bool is_source =
      std::ranges::any_of(sources, [&](const char* ending) { return name.ends_with(ending); });
  return !is_source && os::is_executable(folder / to_path(name));
}

bool links_stem(const Client& client, const std::string& name) {
  const auto stem = [](const std::string& each) { return loader::LibraryName(to_path(each)).stem; };
  return std::ranges::count(client.library.needed, stem(name), stem) != 0;
}

}  // namespace

bool is_environment(const os::Path& folder) {
  return is_there(folder / "pyvenv.cfg") || is_there(folder / "conda-meta") ||
         (is_there(folder / "python.exe") && is_there(folder / "Lib" / "site-packages"));
}

void Scanner::add_frameworks(const os::Path& packages) {
  for (loader::Framework& framework : loader::frameworks_in(packages)) {
    if (std::ranges::count(target_.frameworks, framework.name, &loader::Framework::name) == 0) {
      target_.frameworks.push_back(std::move(framework));
    }
  }
  if (target_.kind != Target::Kind::python) return;
  for (loader::Framework& framework : loader::cpu_builds_in(packages)) {
    if (std::ranges::count(target_.cpu_builds, framework.name, &loader::Framework::name) == 0)
      target_.cpu_builds.push_back(std::move(framework));
  }
}

void Scanner::add_folder(const os::Path& folder) { walk(folder, Folder::any, 0); }

void Scanner::add_packages(const os::Path& folder) {
  walk(folder, Folder::packages, 0);
  for (const os::Path& entry : entries_of(folder)) {
    if (is_there(entry / "__init__.py")) packages_.insert(to_text(entry.filename()));
  }
}

void Scanner::add_project(const os::Path& folder) {
  try {
    count_ = 0;
    walk(folder, Folder::project, 0);
  } catch (const UsageError&) {
    target_.unread.push_back({folder, "it has over 500,000 files"});
  }
}

bool Scanner::is_left_out(const os::Path& folder, Folder kind, int depth) const {
  const std::string name = to_text(folder.filename());
  const bool is_the_shims = name == "cudnnshim" && folder.parent_path().filename() == "lib";
  if (is_the_shims || name == "__pycache__" || name.ends_with(loader::private_folder_name))
    return true;
  if (kind == Folder::project) {
    return name == ".git" ||
           (depth == 0 && name == "build" && is_there(folder / "../pyproject.toml")) ||
           is_environment(folder);
  }
  if (depth != 0) return false;
  // conda's base environment holds its package cache and the other environments.
  return kind == Folder::packages ? packages_.contains(name.substr(0, name.find('.')))
                                  : name == "pkgs" || name == "envs";
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the folders are.
void Scanner::walk(const os::Path& folder, Folder kind, int depth) {
  if (!walked_.insert(folder).second) return;
  std::error_code error;
  std::vector<os::FolderEntry> entries = os::list_folder(folder, error);
  if (error) target_.unread.push_back({folder, error.message()});
  std::ranges::sort(entries, {}, &os::FolderEntry::name);
  for (const auto& [name, is_folder, is_link] : entries) {
    if (++count_ > most_files) {
      throw UsageError(to_text(target_.path) +
                       " has over 500,000 files: name one environment or application");
    }
    if (is_folder) {
      // Links lead out of the target, often into a package cache. But Python imports through them.
      const os::Path below = folder / to_path(name);
      const bool is_package = kind == Folder::packages && depth == 0 && reading_ != Reading::quick;
      if ((!is_link || is_package) && !is_left_out(below, kind, depth))
        walk(below, kind, depth + 1);
    } else if (may_be_binary(folder, name)) {
      add_file(folder / to_path(name));
    }
  }
}

Client Scanner::needs_of(const os::Path& file, loader::LibraryFile& library) const {
  const bool is_large = library.contents().size() >= static_size;
  const loader::Framework* framework = target_.framework_of(file);
  if (framework == nullptr) {
    const bool reads_strings =
        target_.kind == Target::Kind::command
            ? !os::watch_sees_requests
            : reading_ != Reading::quick || target_.kind != Target::Kind::python;
    return read_needs(file, library, reads_strings || is_large);
  }
  // Its strings also name what it can do without, so the table says what it opens.
  const bool is_main = is_same(file, framework->main_library);
  Client client = read_needs(file, library, is_main && framework->shows_names);
  if (client.level == 0 && is_large && framework->main_library.empty()) {
    if (read_needs(file, library, true).linking == Linking::statically) {
      client.linking = Linking::statically;
    }
  }
  return client;
}

void Scanner::add_file(const os::Path& file) {
  const std::string name = to_text(file.filename());
  if (loader::level_of_front(file.filename()) != 0) return target_.fronts.push_back(file);
  try {
    loader::LibraryFile library(file);
    const Binary binary{file, library->is_program};
    target_.binaries.emplace(loader::name_key(name), binary);
    for (const std::string& needed : library->needed) {
      target_.linkers.emplace(loader::name_key(needed), binary);
    }
    Client client = needs_of(file, library);
    const loader::Framework* framework = target_.framework_of(file);
    const bool is_main = framework != nullptr && is_same(file, framework->main_library);
    if (client.linking != Linking::none || is_main) {
      target_.clients.push_back(std::move(client));
    } else if (framework == nullptr && client.links_toolkit()) {
      without_cudnn_.push_back(std::move(client));
    }
  } catch (const loader::BadFile& problem) {
    const bool may_be_client = os::has_binary_name(name) && !loader::is_nvidias(name);
    if (may_be_client && (problem.defect == loader::Defect::unreadable ||
                          problem.defect == loader::Defect::damaged)) {
      target_.unread.push_back({file, problem.what()});
    }
  }
}

void Scanner::add_what_it_opens(loader::Framework& framework) {
  std::vector<Client>& clients = target_.clients;
  const bool links_cudnn = std::ranges::any_of(clients, [&](const Client& client) {
    return client.level != 0 && framework.owns(client.library.file) &&
           !framework.is_optional(client.library.file);
  });
  auto main = std::ranges::find_if(clients, [&](const Client& client) {
    return is_same(client.library.file, framework.main_library);
  });
  if (main == clients.end()) {
    if (framework.opens.empty() || target_.kind == Target::Kind::command) return;
    main = clients.emplace(main);
    main->library.file = framework.main_library;
  }
  for (const loader::Names& names : framework.opens) {
    const bool is_cudnn = loader::cuda_library(names[0]) == nullptr;
    if (is_cudnn ? !links_cudnn : !links_stem(*main, names[0])) main->add_opened(names[0]);
  }
  if (main->linking == Linking::by_name && main->level == 0) {
    main->level = leading_number(framework.cudnn);
    main->cudnn_name = loader::front_name(main->level);
  }
  if (main->linking == Linking::none && main->opens.empty()) clients.erase(main);
}

// A library that no program links may be one of several builds, or count on another package.
void Scanner::add_those_without_cudnn() {
  const auto is_for_other_cuda = [&](const Client& each) {
    return each.cuda_major() != without_cudnn_[0].cuda_major();
  };
  const bool are_all_meant =
      target_.kind == Target::Kind::command ||
      (target_.clients.empty() && std::ranges::none_of(without_cudnn_, is_for_other_cuda));
  const auto is_program = [](auto& entry) { return entry.second.is_program; };
  for (Client& client : without_cudnn_) {
    const std::string name = loader::name_key(to_text(client.library.file.filename()));
    const auto [first_own, own_end] = target_.binaries.equal_range(name);
    const auto [first_linker, linkers_end] = target_.linkers.equal_range(name);
    const bool is_of_program = std::any_of(first_own, own_end, is_program) ||
                               std::any_of(first_linker, linkers_end, is_program);
    if (are_all_meant || (is_of_program && target_.kind != Target::Kind::python))
      target_.clients.push_back(client);
  }
}

void Scanner::finish() {
  for (loader::Framework& framework : target_.frameworks) {
    add_what_it_opens(framework);
    for (const Client& client : target_.clients) {
      if (!framework.owns(client.library.file) || framework.is_optional(client.library.file))
        continue;
      for (const auto& [text, major] :
           {std::pair(&framework.cudnn, client.level), {&framework.cuda, client.cuda_major()}}) {
        if (text->empty() && major != 0) *text = std::to_string(major);
      }
    }
  }
  add_those_without_cudnn();
  std::erase_if(target_.frameworks,
                [](auto& framework) { return framework.cuda.empty() && framework.cudnn.empty(); });
  std::erase_if(target_.cpu_builds, [&](const loader::Framework& each) {
    return std::ranges::count(target_.frameworks, each.name, &loader::Framework::name) != 0;
  });
}

}  // namespace cudnnshim::cli
