#include "shim/output.h"

#include "loader/os.h"
#include "loader/text.h"

namespace cudnnshim {
namespace {

std::string launcher_rank() {
  // torchrun first, because it often runs inside one of the others.
  for (const char* variable : {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const auto rank = os::environment(variable)) return std::string(unwrapped(*rank));
  }
  return "0";
}

}  // namespace

std::string expand_file_pattern(std::string_view pattern, int process, std::string_view rank) {
  std::string name;
  while (!pattern.empty()) {
    if (pattern.starts_with("%p") || pattern.starts_with("%r")) {
      name += pattern[1] == 'p' ? std::to_string(process) : std::string(rank);
      pattern.remove_prefix(2);
    } else {
      name += pattern.front();
      pattern.remove_prefix(1);
    }
  }
  return name;
}

Output::Output(const std::string& pattern) {
  if (pattern.empty()) return;
  const std::string name = expand_file_pattern(pattern, os::process_id(), launcher_rank());
  if (std::FILE* file = os::open_for_append(to_path(name))) {
    file_ = file;
  } else {
    problem_ = "cannot write to " + name + ", so using stderr: check its folder and permissions";
  }
}

void Output::write(std::string_view lines) const {
  std::fwrite(lines.data(), 1, lines.size(), file_);
  std::fflush(file_);
}

}  // namespace cudnnshim
