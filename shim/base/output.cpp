#include "shim/base/output.h"

#include "loader/os/folders.h"
#include "loader/os/os.h"
#include "loader/os/process.h"
#include "loader/os/text.h"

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

Output::Output(std::string pattern, os::File::Writes writes)
    : pattern_(std::move(pattern)), writes_(writes) {
  std::error_code error;
  folder_ = std::filesystem::current_path(error);
  open();
}

bool Output::follow_fork() {
  if (process_ == os::process_id() || pattern_.find("%p") == std::string::npos) return false;
  open();
  return true;
}

void Output::open() {
  process_ = os::process_id();
  file_ = std::make_unique<os::File>();
  name_ = "stderr";
  if (pattern_.empty()) return;
  const std::string name = expand_file_pattern(pattern_, process_, launcher_rank());
  if (auto file = os::File::open(folder_ / with_home(to_path(name)), writes_)) {
    file_ = std::move(file);
    name_ = name;
  } else {
    problem_ = "cannot write to " + name + ", so using stderr: check its folder and permissions";
  }
}

}  // namespace cudnnshim
