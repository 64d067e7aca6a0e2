// What the command needs: its arguments, its terminal, and starting programs.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::os {

// The tool's arguments in UTF-8, without its own name.
std::vector<std::string> own_arguments(int count, char** arguments);

// For this process and its children.
void set_variable(const char* name, const std::string& value);
void unset_variable(const char* name);

enum class Stream { output, errors };

// If it leads to a terminal, makes that ready for UTF-8 and colour, and gives its width, which is 0
// where it is not known.
std::optional<int> prepare_terminal(Stream stream = Stream::output);

// Whether someone can type an answer.
bool has_keyboard();

// The file names of the programs that started this one, the nearest first, as far as they are
// known.
std::vector<std::string> starting_programs();

// This machine as NVIDIA's manifests name it.
std::string platform_name();

// Its name and release, for a bug report.
std::string system_description();

// A program that comes with the system, such as curl, where that keeps it. Empty on Linux, where
// PATH tells.
Path systems_program(const std::string& name);

// In lower-case hexadecimal. Throws if it cannot be worked out.
std::string sha256_of(const Path& file);

struct Finished {
  bool timed_out = false;
  std::string ending;  // "exit code 3", "signal 11". Empty for success.
  std::string output;  // Of stdout and stderr.
};

// Runs a program with nothing to read, in that folder or in ours. Throws std::system_error if no
// process can be made.
Finished run_captured(const Path& program, const std::vector<std::string>& arguments,
                      std::chrono::seconds limit, const Path& folder = {});
// The same with no limit, and with its output going to our stderr, so that its progress is seen.
std::string run_in_view(const Path& program, const std::vector<std::string>& arguments);
// Runs the tool itself, as run_captured() does.
Finished run_self(const std::vector<std::string>& arguments, std::chrono::seconds limit);

// Runs the command that ends the tool's own arguments, in the tool's place, and gives its exit
// code. Throws std::system_error if it cannot be started.
int hand_over(std::vector<std::string> command);

// A name for the folder that can stand in the variables that steer the system's loader.
Path plainly_named(const Path& folder);

}  // namespace cudnnshim::os
