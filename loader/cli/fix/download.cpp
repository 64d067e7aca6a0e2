#include "loader/cli/fix/download.h"

#include <algorithm>
#include <map>

#include "loader/cli/fix/archives.h"
#include "loader/cli/fix/entry.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/held_files.h"
#include "loader/os/scoped_variables.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

namespace fs = std::filesystem;

// pip and uv unpack in the temporary folder, which is often too small for these.
std::map<std::string, std::string> installers_variables(const os::Path& scratch) {
  // Python reads the first three in turn, and uv on Windows only the last two of them.
  return {{"TMPDIR", to_text(scratch)},
          {"TEMP", to_text(scratch)},
          {"TMP", to_text(scratch)},
          {"PIP_REQUIRE_VIRTUALENV", "0"},
          {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
          {"PIP_ROOT_USER_ACTION", "ignore"},
          {"PYTHON_MANAGER_AUTOMATIC_INSTALL", "false"},
          {"PIP_PREFIX", ""},
          {"PIP_ROOT", ""},
          {"PIP_CONSTRAINT", ""}};
}

bool has_its_library(const Package& package, const os::Path& entry) {
  const os::Path folder = entry / package.folder();
  if (package.library != nullptr)
    return loader::LibraryFile::try_open(folder / package.library->name_in(package.cuda_major)) !=
           nullptr;
  return std::ranges::any_of(levels, [&](int major) {
    return loader::LibraryFile::try_open(folder / loader::front_name(major)) != nullptr;
  });
}

std::string failure_of(const WheelInstaller& installer, const std::string& spec,
                       const std::string& ending) {
  return (installer.is_uv ? "uv" : "pip") + (ending.empty()
                                                 ? " got a " + spec + " without the library"
                                                 : " could not get " + spec + " (" + ending + ')');
}

// How it ended, as in os::Finished.
std::string run_installer(const WheelInstaller& installer, const std::string& spec,
                          const os::Path& into) {
  const os::ScopedVariables variables(installers_variables(into.parent_path()));
  std::vector<std::string> arguments = installer.arguments_for(into);
  arguments.push_back(spec);
  try {
    return os::run_in_view(installer.program, arguments);
  } catch (const std::system_error& failure) {
    return failure.what();
  }
}

// What is held can neither be judged nor moved.
void wait_for_files_in(const os::Path& folder) {
  std::error_code error;
  for (const fs::directory_entry& each : fs::recursive_directory_iterator(folder, error)) {
    if (os::stays_in_use(each)) {
      throw fs::filesystem_error("in use", each,
                                 std::make_error_code(std::errc::device_or_resource_busy));
    }
  }
}

// Returns whether it is in `into` now.
bool fetch_wheel(const Package& package, const Target& target, const os::Path& into,
                 std::vector<std::string>& failures) {
  std::error_code ignored;
  for (const WheelInstaller& installer : wheel_installers(target)) {
    const std::string ending = run_installer(installer, package.spec(), into);
    if (ending.empty()) wait_for_files_in(into);
    if (ending.empty() && has_its_library(package, into)) return true;
    failures.push_back(failure_of(installer, package.spec(), ending));
    remove_all(into, ignored);
  }
  return false;
}

}  // namespace

void download(const Package& package, const Target& target, const os::Path& into) {
  const os::Path scratch = into.parent_path();
  wait_for_files_in(into);
  if (StoreEntry(into).is_whole() && has_its_library(package, into)) return;
  remove_all(into);
  std::vector<std::string> failures;
  try {
    if (has_archive(scratch) || !fetch_wheel(package, target, into, failures))
      fetch_archive(package, scratch, into);
    wait_for_files_in(into);
    if (!has_its_library(package, into))
      throw std::runtime_error("the archive does not have the library");
  } catch (const fs::filesystem_error&) {
    throw;
  } catch (const std::runtime_error& failure) {
    failures.emplace_back(failure.what());
    const std::string text = "cannot fetch " + package.title() +
                             ", so your program was not changed: " + joined(failures, "; ");
    // Where nothing could even be asked, asking for another release is of no use.
    const auto* refusal = dynamic_cast<const NotOffered*>(&failure);
    if (refusal != nullptr && (refusal->has_answered || failures.size() > 1))
      throw NotOffered(text);
    throw std::runtime_error(text);
  }
}

os::Path download_patchelf(const Target& target, const os::Path& into) {
  for (const WheelInstaller& installer : wheel_installers(target)) {
    if (run_installer(installer, "patchelf", into).empty() && is_there(into / "bin/patchelf"))
      return into / "bin/patchelf";
  }
  throw NotOffered("cannot fetch patchelf");
}

}  // namespace cudnnshim::cli
