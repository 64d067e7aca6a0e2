// For each line of a file, prints what resolve() says that a program will load, and then what it
// does load. A line has the search variable and the command of member.c, with tabs between them.
#include <fstream>
#include <iostream>

#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/resolve/resolve.h"

int main(int /*count*/, char** words) {
  using namespace cudnnshim;
  std::ifstream lines(words[1]);
  for (std::string line; std::getline(lines, line);) {
    const std::string variable = line.substr(0, line.find('\t'));
    const std::vector<std::string> command = split_list(line.substr(variable.size()), '\t');
    loader::Process process{os::search_path_from(variable, os::starting_folder()), command[0]};
    process.dll_folders = {command[1]};
    if (command[2] != "-") process.entries = {command[2]};
    for (const std::string& name : std::span(command).subspan(3)) {
      process.requests.push_back({{name}, command[command[2] != "-" ? 2 : 0]});
    }
    const loader::Disk disk;
    const loader::Resolution resolution = resolve(process, disk);
    const bool starts = std::ranges::all_of(resolution.lookups, &loader::Lookup::is_found);
    for (const loader::Module& each : resolution.modules) {
      if (starts) std::cout << to_text(each.file) << '\t';
    }
    os::set_variable(os::search_variable, variable);
    const os::Finished run =
        os::run_captured(command[0], {command.begin() + 1, command.end()}, std::chrono::minutes(1));
    std::cout << '\n'
              << (run.ending.empty() ? joined(split_list(run.output, '\n'), "\t") : "") << '\n';
  }
}
