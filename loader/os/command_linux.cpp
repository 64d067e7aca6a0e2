#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <thread>

#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/spawn_linux.h"
#include "loader/os/text.h"

namespace cudnnshim::os {
namespace {

// With nothing to read, and with `output` as its stdout and stderr.
pid_t start_child(const Path& program, const std::vector<std::string>& arguments, int output,
                  const Path& folder = {}, std::vector<std::string> variables = {}) {
  const auto name_of = [](std::string_view each) { return each.substr(0, each.find('=')); };
  for (char** each = environ; *each != nullptr; ++each) {
    if (std::ranges::count(variables, name_of(*each), name_of) == 0) variables.emplace_back(*each);
  }
  const std::vector<char*> settings = c_strings(variables);
  std::vector<std::string> command{program};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const std::vector<char*> words = c_strings(command);
  const pid_t child = output >= 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child != 0) return child;
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (folder.empty() || chdir(folder.c_str()) == 0)
    execvpe(words[0], words.data(), settings.data());
  _exit(127);
}

}  // namespace

std::vector<std::string> own_arguments(int count, char** arguments) {
  return {arguments + 1, arguments + count};
}

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

void unset_variable(const char* name) { unsetenv(name); }

std::optional<int> prepare_terminal(Stream stream) {
  winsize size{};
  if (ioctl(stream == Stream::output ? STDOUT_FILENO : STDERR_FILENO, TIOCGWINSZ, &size) != 0)
    return std::nullopt;
  return size.ws_col;
}

bool has_keyboard() { return isatty(STDIN_FILENO) != 0; }

// What comes between a shell and this program replaces itself with it.
std::vector<std::string> starting_programs() {
  std::string name;
  std::getline(std::ifstream("/proc/" + std::to_string(getppid()) + "/comm"), name);
  return {name};
}

// A Jetson has builds of its own.
std::string system_description() {
  constexpr std::string_view key = "PRETTY_NAME=";
  std::string text;
  for (const std::string& line : split_list(text_of("/etc/os-release"), '\n')) {
    if (line.starts_with(key)) text = std::string(unwrapped(line.substr(key.size()))) + ", ";
  }
  utsname kernel{};
  uname(&kernel);
  return text + "Linux " + kernel.release + ", glibc " + gnu_get_libc_version();
}

std::string platform_name() {
  utsname system{};
  uname(&system);
  if (std::string_view(system.machine) != "aarch64") return std::string("linux-") + system.machine;
  return access("/etc/nv_tegra_release", F_OK) == 0 ? "linux-aarch64" : "linux-sbsa";
}

Path systems_program(const std::string& /*name*/) { return {}; }

std::string sha256_of(const Path& file) {
  const Finished child = run_captured("sha256sum", {absolute(file)}, std::chrono::hours(1));
  if (!child.ending.empty()) throw std::runtime_error("sha256sum failed (" + child.ending + ')');
  // A line with an odd name starts with a backslash.
  return child.output.substr(child.output.starts_with('\\') ? 1 : 0, 64);
}

std::string run_in_view(const Path& program, const std::vector<std::string>& arguments) {
  int status = 0;
  waitpid(start_child(program, arguments, STDERR_FILENO), &status, 0);
  return ending_of(status);
}

Finished run_self(const std::vector<std::string>& arguments, std::chrono::seconds limit) {
  return run_captured("/proc/self/exe", arguments, limit);
}

Finished run_captured(const Path& program, const std::vector<std::string>& arguments,
                      std::chrono::seconds limit, const Path& folder) {
  return run_captured_with({}, program, arguments, limit, folder);
}

Finished run_captured_with(std::vector<std::string> variables, const Path& program,
                           const std::vector<std::string>& arguments, std::chrono::seconds limit,
                           const Path& folder) {
  std::FILE* output = std::tmpfile();
  const pid_t child = start_child(program, arguments, output != nullptr ? fileno(output) : -1,
                                  folder, std::move(variables));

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
