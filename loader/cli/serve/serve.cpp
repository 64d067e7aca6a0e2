// Answers one request for a library in a process of `cudnnshim run`. The auditor in loader/os/
// starts it, and says what the arguments and the answer are.
#include <algorithm>
#include <cstdio>
#include <span>

#include "loader/find/own.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/listing.h"
#include "loader/os/text.h"
#include "loader/places/companions.h"
#include "loader/survey/supplier.h"

namespace cudnnshim::cli {
namespace {

using Words = std::span<char*>;

// A venv's Python is a link, so only the name by which it was started tells its environment.
os::Path as_started(const os::Path& name, const os::Path& folder, const os::Path& program) {
  if (name.has_parent_path()) return (folder / name).lexically_normal();
  for (const os::Path& entry : split_paths(os::environment("PATH").value_or(""))) {
    if (is_same(folder / entry / name, program)) return (folder / entry / name).lexically_normal();
  }
  return program;
}

struct Answer {
  os::Path file;  // Empty leaves it to the system.
  int level = 0;
  os::Path meant{};  // The real front, where the shim's own search would not lead to it.
};

// glibc notes the name that was asked for only in a file that is not loaded yet, and ends a process
// that has linked a name which no loaded file has.
os::Path file_for_link(const loader::Supplier& process, int level) {
  for (os::Path file : {loader::drop_in(process.root, level),
                        loader::alias_of(process.root, level, loader::bare_cudnn_name)}) {
    const auto is_it = [&](const os::LoadedLibrary& each) { return is_same(each.file, file); };
    if (std::ranges::none_of(process.loaded, is_it)) return file;
  }
  return {};
}

// For a front's usual, hashed or bare name, or its path.
Answer answer_front(const loader::Supplier& process, loader::Lookup request) {
  const os::Path asked = to_path(request.name);
  const bool is_path = asked.has_parent_path();
  const bool is_bare = request.name == loader::bare_cudnn_name;
  // Programs try one place after another. A copy that `install` has put there has notes of its own.
  if (is_path ? !is_there(asked) || loader::is_shim_file(asked)
              : !is_bare && loader::is_shim_file(request.file) &&
                    !is_inside(request.file, process.root)) {
    return {};
  }
  const loader::WithoutShim files;
  os::Path real = is_path
                      ? from_start(asked)
                      : files.original_of(find_on(*request.path, request.name, files).value_or(""));
  const int reals_level = loader::level_of_front(to_path(files.facts_of(real).headers.name));
  const int level = is_bare                       ? process.level_of_bare_name(request)
                    : is_path && reals_level != 0 ? reals_level
                                                  : loader::level_of_front(asked);
  if (!process.levels.contains(level)) return {is_bare ? real : ""};
  if (!real.empty() && files.facts_of(real).defect == loader::Defect::none)
    request.defect = loader::Defect::none;
  const loader::Supply supply =
      process.supply_cudnn(request, level, reals_level == level ? real : "");
  if (supply.is_shim_too_old) {
    const loader::NewerFunction newer =
        loader::newer_function_for(request.asker, level, real, true);
    std::fprintf(stderr,
                 "[cudnnshim] warning: %s, so %s runs without cudnnshim. Upgrade cudnnshim.\n",
                 newer.text().c_str(), to_text(request.asker).c_str());
  }
  if (!supply.gives()) return {is_path ? "" : real};
  return {request.is_linked ? file_for_link(process, level) : loader::drop_in(process.root, level),
          level, reals_level == level && (is_path || is_bare) ? real : os::Path()};
}

os::LoadedLibrary described(const os::Path& file) {
  const std::string name = to_text(file.filename());
  const bool matters = loader::is_clients_companion(name) || loader::is_file_of_cudnn(file);
  const auto library = matters ? loader::LibraryFile::try_open(file) : nullptr;
  return {from_start(file), library ? (*library)->name : name, {}};
}

Answer answer(Words words) {
  enum : uint8_t { self, name, asker, program, started_in, first_folder };
  const Words rest = words.subspan(first_folder);
  const auto folders_end = std::ranges::find(rest, std::string_view());
  const auto loaded_end = std::find(folders_end + 1, rest.end(), std::string_view());
  const std::vector<std::string> command(loaded_end + 1, rest.end());
  const loader::Disk files;
  // The shim has chosen for itself, and its command must see the machine as it is.
  const os::Path asking = from_start(words[asker]);
  const loader::FileFacts& facts = files.facts_of(asking);
  if (facts.is_shim || asking.filename() == "cudnnshim") return {};

  loader::Supplier process{{loader::Policy::Purpose::run}, os::Path(words[self]).parent_path()};
  for (const char* file : Words(folders_end + 1, loaded_end))
    process.loaded.push_back(described(file));
  if (loader::is_python(words[program])) {
    process.python = loader::python_at(as_started(command.at(0), words[started_in], words[program]),
                                       loader::PythonOptions::in(std::span(command).subspan(1)));
  }
  add_folders_in_use(process.loaded, process.python);
  for (const std::string& level : split_list(os::environment("CUDNNSHIM_RUN").value_or(""), ',')) {
    process.levels.insert(leading_number(level));
  }
  process.policy.is_level_named = process.levels.size() == 1;
  const auto path =
      std::make_shared<os::Places>(os::search_path_through({rest.begin(), folders_end}));
  loader::Lookup request = to_path(words[name]).has_parent_path()
                               ? loader::Lookup{words[name]}
                               : look_up(words[name], *path, files);
  request.asker = asking;
  request.path = path;
  request.is_linked = std::ranges::count(facts.headers.needed, request.name) != 0;
  if (loader::LibraryName(to_path(request.name)).is_front()) return answer_front(process, request);
  return {process.supply_for(request).file};
}

}  // namespace
}  // namespace cudnnshim::cli

int main(int count, char** words) try {
  const std::span all(words, count);
  if (count < 8 || std::ranges::count(all.subspan(5), std::string_view()) < 2) {
    std::fputs("This program is for `cudnnshim run` to start.\n", stderr);
    return 2;
  }
  const auto [file, level, meant] = cudnnshim::cli::answer(all);
  // With ".", glibc does not know it by the path that the program may open again.
  const auto unlike = meant.empty() ? meant : meant.parent_path() / "." / meant.filename();
  std::printf("%s%c%d%c%s", file.c_str(), '\0', level, '\0', unlike.c_str());
  return 0;
} catch (const std::exception&) {
  return 1;  // With no answer, the system decides.
}
