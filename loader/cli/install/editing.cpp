#include "loader/cli/install/editing.h"

#include "loader/cli/target/own_files.h"
#include "loader/cli/target/target.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

// glibc ignores an RPATH beside a RUNPATH.
std::string own_path_of(const loader::Headers& headers) {
  return headers.runpath.empty() ? headers.rpath : headers.runpath;
}

}  // namespace

Edit Edit::still_lacking_in(const os::Path& file) const {
  loader::LibraryFile library(file);
  const std::vector<std::string> own = split_list(own_path_of(*library.operator->()), ':');
  Edit rest = *this;
  std::erase_if(rest.folders, [&](auto& each) { return std::ranges::count(own, each) != 0; });
  std::erase_if(rest.libraries,
                [&](auto& each) { return std::ranges::count(library->needed, each) != 0; });
  return rest;
}

os::Path find_patchelf() {
  // pip puts its program three folders above site-packages.
  const os::Path packages = loader::package_folder_of(shim_root());
  for (const os::Path& file :
       {packages.empty() ? os::Path() : packages / "../../../bin/patchelf",
        program_on_path("patchelf").value_or(""), os::Path("/usr/bin/patchelf")}) {
    if (os::is_executable(file)) return file;
  }
  return {};
}

std::string obstacle_to_editing(const os::Path& file) {
  if (std::string why = os::why_not_the_users(file); !why.empty()) return why;
  try {
    return loader::LibraryFile(file)->has_payload()
               ? "it has data appended, which an edit would move"
               : "";
  } catch (const loader::BadFile& problem) {
    return problem.what();
  }
}

void apply(const Edit& edit, const os::Path& patchelf, const os::Path& copy) {
  const auto run = [&](std::vector<std::string> arguments) {
    arguments.push_back(to_text(copy));
    const os::Finished child = os::run_captured(patchelf, arguments, std::chrono::minutes(30));
    if (!child.ending.empty() || child.timed_out)
      throw std::runtime_error("patchelf failed (" + child.ending +
                               "): " + std::string(unwrapped(child.output)));
  };
  const loader::Headers before = *loader::LibraryFile(copy).operator->();
  // One change at a time: releases before 0.15 can spoil a file when they make two.
  for (const std::string& library : edit.libraries) run({"--add-needed", library});
  if (!edit.folders.empty()) {
    const std::string own = own_path_of(before);
    std::vector<std::string> arguments{"--set-rpath",
                                       own + (own.empty() ? "" : ":") + joined(edit.folders, ":")};
    // A RUNPATH would keep the file from the RPATH of whoever loads it.
    if (before.runpath.empty()) arguments.emplace_back("--force-rpath");
    run(arguments);
  }
  if (!edit.still_lacking_in(copy).is_empty())
    throw std::runtime_error("patchelf did not make the change");
}

std::vector<os::Path> private_folders_of(const os::Path& file) {
  std::vector<os::Path> folders;
  for (const os::Place& place : search_path_of(file, {}, loader::Disk())) {
    if (loader::is_in_private_folder(place.path / "any")) folders.push_back(place.path);
  }
  return folders;
}

}  // namespace cudnnshim::cli
