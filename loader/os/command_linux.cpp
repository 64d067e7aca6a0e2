#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <thread>

#include "loader/os/command.h"
#include "loader/os/spawn_linux.h"

namespace cudnnshim::os {

std::vector<std::string> own_arguments(int count, char** arguments) {
  return {arguments + 1, arguments + count};
}

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

bool prepare_terminal() { return isatty(STDOUT_FILENO) != 0; }

Finished run_self(const std::vector<std::string>& arguments, std::chrono::seconds limit) {
  return run_captured("/proc/self/exe", arguments, limit);
}

Finished run_captured(const Path& program, const std::vector<std::string>& arguments,
                      std::chrono::seconds limit) {
  std::vector<std::string> command{program};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const std::vector<char*> words = c_strings(command);
  std::FILE* output = std::tmpfile();
  const pid_t child = output != nullptr ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(fileno(output), STDOUT_FILENO);
    dup2(fileno(output), STDERR_FILENO);
    execv(words[0], words.data());
    _exit(127);
  }

  Finished finished;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  int status = 0;
  // A child that is stuck in the driver cannot even be killed, so it is not waited for.
  while (!finished.timed_out && waitpid(child, &status, WNOHANG) == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    finished.timed_out = std::chrono::steady_clock::now() > deadline;
  }
  if (finished.timed_out) kill(child, SIGKILL);
  finished.ending = ending_of(status);

  std::array<char, 4096> text{};
  std::rewind(output);
  while (const size_t size = std::fread(text.data(), 1, text.size(), output)) {
    finished.output.append(text.data(), size);
  }
  std::fclose(output);
  return finished;
}

int hand_over(std::vector<std::string> command) {
  const std::vector<char*> words = c_strings(command);
  execvp(words[0], words.data());
  throw std::system_error(errno, std::generic_category());
}

// The link stays, for what the command leaves running.
Path plainly_named(const Path& folder) {
  if (folder.native().find_first_of(" :;$") == std::string::npos) return folder;
  std::string holder = "/tmp/cudnnshim-XXXXXX";
  if (mkdtemp(holder.data()) == nullptr) throw std::runtime_error("cannot write in /tmp");
  create_directory_symlink(folder, Path(holder) / "shim");
  return Path(holder) / "shim";
}

}  // namespace cudnnshim::os
