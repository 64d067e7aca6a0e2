// Answers one request for a library in a process of `cudnnshim run`. The auditor in loader/os/
// starts it, and says what the arguments and the answer are.
#include <algorithm>
#include <cstdio>
#include <span>

#include "loader/cli/serve/fronts.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/listing.h"
#include "loader/os/text.h"
#include "loader/places/companions.h"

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

loader::Python python_of(const os::Path& program, const os::Path& started,
                         std::span<const os::LoadedLibrary> loaded) {
  loader::Python python;
  if (const std::string name = to_text(program.filename()); name.starts_with("python")) {
    const os::Path prefix = program.parent_path().parent_path();
    const std::vector<os::Path> folders = numbered_folders(prefix / "lib", "python");
    const bool tells_version = name.find('.') != std::string::npos || folders.empty();
    std::string version = (tells_version ? name : to_text(folders[0].filename())).substr(6);
    if (version.ends_with('t')) version += " free-threading";
    python = loader::python_in(started.parent_path(), version, prefix);
  }
  add_folders_in_use(loaded, python);
  return python;
}

os::LoadedLibrary described(const os::Path& file) {
  const std::string name = to_text(file.filename());
  const bool matters = loader::is_clients_companion(name) || loader::is_file_of_cudnn(file);
  const auto library = matters ? loader::LibraryFile::try_open(file) : nullptr;
  return {from_start(file), library ? (*library)->name : name, {}};
}

FrontAnswer answer(Words words) {
  enum : uint8_t { self, name, asker, program, started_as, started_in, first_folder };
  const Words rest = words.subspan(first_folder);
  const auto divider = std::ranges::find(rest, std::string_view());
  loader::Supplier process{os::Path(words[self]).parent_path(), {}, {}, {}};
  for (const char* file : Words(divider + 1, rest.end())) process.loaded.push_back(described(file));
  process.python =
      python_of(words[program], as_started(words[started_as], words[started_in], words[program]),
                process.loaded);
  for (const std::string& level : split_list(os::environment("CUDNNSHIM_RUN").value_or(""), ',')) {
    process.levels.insert(leading_number(level));
  }

  loader::Request request{words[name], from_start(words[asker]),
                          os::search_path_through({rest.begin(), divider})};
  if (const auto library = loader::LibraryFile::try_open(request.asker)) {
    // The shim has chosen for itself, and its command must see the machine as it is.
    if (is_shim(*library) || request.asker.filename() == "cudnnshim") return {};
    request.is_linked = std::ranges::count((*library)->needed, request.name) != 0;
  }
  const std::string stem = loader::LibraryName(to_path(request.name)).stem;
  if (stem == "cudnn" || stem.starts_with("cudnn-")) return answer_front(process, request);
  return {process.answer(request).value_or("")};
}

}  // namespace
}  // namespace cudnnshim::cli

int main(int count, char** words) try {
  const std::span all(words, count);
  if (count < 7 || std::ranges::count(all.subspan(6), std::string_view()) == 0) {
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
