#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>

#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/scoped_variables.h"
#include "loader/os/scratch.h"
#include "loader/os/spawn_linux.h"
#include "loader/os/text.h"
#include "loader/os/watch.h"

namespace cudnnshim::os {
namespace {

std::vector<WatchedProcess> processes_in(std::string_view records) {
  std::vector<WatchedProcess> processes;
  std::map<std::string_view, size_t> numbers;
  while (true) {
    std::array<std::string_view, 4> texts;
    for (std::string_view& text : texts) {
      const size_t end = records.find('\0');
      if (end == std::string_view::npos) return processes;
      text = records.substr(0, end);
      records.remove_prefix(end + 1);
    }
    const auto& [kind, id, first, second] = texts;
    const auto [number, is_new] = numbers.try_emplace(id, processes.size());
    WatchedProcess& process = is_new ? processes.emplace_back() : processes[number->second];
    const Path file = Path(second) / first;
    if (kind == "program") process.program = file;
    if (kind == "loads") process.loaded.push_back(file);
    if (kind == "asks") process.requests.push_back({std::string(first), second, {}});
    if (kind == "links") process.links.push_back({std::string(first), second, {}});
    if (kind == "finds" && !process.requests.empty()) process.requests.back().file = file;
    if (kind == "path") process.path = search_path_from(std::string(first), second);
  }
}

// Ctrl+C ends the command, and the report follows. A child does not inherit a handler.
int run_to_its_end(std::vector<std::string>& command, bool spares_output) {
  const auto previous = std::signal(SIGINT, [](int /*number*/) {});
  if (previous == SIG_IGN) std::signal(SIGINT, SIG_IGN);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (spares_output) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const std::vector<char*> words = c_strings(command);
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (error == 0) waitpid(child, &status, 0);
  std::signal(SIGINT, previous);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return status;
}

struct Auditing {
  explicit Auditing(const Path& helpers) {
    Path auditor = helpers / "libaudit.so";
    if (!is_there(auditor)) throw std::runtime_error(auditor.native() + " is missing");
    if (auditor.native().find_first_of(":$") != std::string::npos) {
      create_symlink(auditor, scratch.path() / auditor.filename());
      auditor = scratch.path() / auditor.filename();
    }
    close(mkstemp(records.data()));
    const std::string others = environment("LD_AUDIT").value_or("");
    auditors = auditor.native() + (others.empty() ? "" : ':' + others);
  }

  // The command may hide or change the folder that TMPDIR names.
  ScratchFolder scratch{"/tmp"};
  std::string records = scratch.path() / "XXXXXX";
  std::string auditors;
};

}  // namespace

Watched watch(std::vector<std::string> command, const Path& helpers, bool spares_output) {
  const Auditing auditing(helpers);
  const ScopedVariables variables(
      {{"CUDNNSHIM_WATCHED", auditing.records}, {"LD_AUDIT", auditing.auditors}});
  const int status = run_to_its_end(command, spares_output);
  return {{false, ending_of(status), {}}, processes_in(text_of(auditing.records))};
}

Watched watch_captured(const Path& program, const std::vector<std::string>& arguments,
                       const Path& helpers, std::chrono::seconds limit) {
  const Auditing auditing(helpers);
  const Finished finished =
      run_captured_with({"CUDNNSHIM_WATCHED=" + auditing.records, "LD_AUDIT=" + auditing.auditors},
                        program, arguments, limit);
  return {finished, processes_in(text_of(auditing.records))};
}

}  // namespace cudnnshim::os
