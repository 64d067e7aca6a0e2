#include "loader/cli/target/project.h"

#include <algorithm>
#include <map>

#include "loader/cli/target/environment.h"
#include "loader/cli/target/scan.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using Tool = Manager::Tool;

Tool tool_in(const os::Path& folder) {
  return is_there(folder / "uv.lock")       ? Tool::uv
         : is_there(folder / "pixi.lock")   ? Tool::pixi
         : is_there(folder / "poetry.lock") ? Tool::poetry
                                            : Tool::none;
}

// Its name has a hash, and its place depends on Poetry's settings.
os::Path ask_poetry(const os::Path& folder) {
  const auto poetry = program_on_path("poetry");
  if (!poetry) return {};
  const os::Finished answer = os::run_captured(
      *poetry, {"-C", to_text(folder), "env", "info", "--path"}, std::chrono::minutes(1));
  const std::vector<std::string> lines = split_list(answer.output, '\n');
  return answer.ending.empty() && !lines.empty() ? to_path(lines.back()) : os::Path();
}

// Poetry is slow to start, and both the target and its manager depend on the answer.
os::Path poetrys_environment(const os::Path& folder) {
  static std::map<os::Path, os::Path> answers;
  const auto [answer, is_new] = answers.try_emplace(folder);
  if (is_new) answer->second = ask_poetry(folder);
  return answer->second;
}

// Up to the first that is a project's. Anyone could have put an environment into one like /tmp.
std::vector<os::Path> folders_from_here() {
  std::vector<os::Path> folders;
  for (os::Path each = os::starting_folder();
       each.has_relative_path() && !is_open_to_strangers(each); each = each.parent_path()) {
    folders.push_back(each);
    if (tool_in(each) != Tool::none) break;
  }
  return folders;
}

}  // namespace

std::vector<os::Path> environments_of(const os::Path& folder, Reading reading) {
  std::vector<os::Path> found = environments_in(folder);
  const auto put_first = [&](const os::Path& prefix) {
    if (!prefix.empty() && !os::python_minor_in(prefix).empty())
      found.insert(found.begin(), prefix);
  };
  const Tool tool = tool_in(folder);
  const auto uvs = os::environment("UV_PROJECT_ENVIRONMENT");
  if (tool == Tool::uv && uvs) put_first(folder / to_path(*uvs));
  if (tool == Tool::poetry && reading == Reading::asking && !is_there(folder / ".venv"))
    put_first(poetrys_environment(folder));
  const os::Path pixis = folder / ".pixi" / "envs";
  for (const os::Path& each : environments_in(pixis)) {
    each.filename() == "default" ? put_first(each) : found.push_back(each);
  }
  return found;
}

std::optional<os::Path> usual_environment(Reading reading) {
  std::optional<os::Path> active = active_environment();
  // Many shells activate conda's base by themselves.
  const bool is_base =
      active && is_there(*active / "conda-meta") && os::environment("CONDA_DEFAULT_ENV") == "base";
  if (active && !is_base) return active;
  for (const os::Path& folder : folders_from_here()) {
    for (const os::Path& each : environments_of(folder, reading)) {
      const bool is_usual = each.filename() == ".venv" ||
                            (each.filename() == "venv" && folder == os::starting_folder());
      if (is_usual || tool_in(folder) != Tool::none) return each;
    }
  }
  return active;
}

Manager manager_of(const os::Path& prefix, const os::Path& named, Reading reading) {
  const std::vector<os::Path> here = folders_from_here();
  for (const os::Path& folder :
       {prefix.parent_path(), prefix.parent_path().parent_path().parent_path(), named,
        here.empty() ? os::Path() : here.back()}) {
    const Tool tool = folder.empty() ? Tool::none : tool_in(folder);
    if (tool == Tool::none) continue;
    // Another beside it is not the one that the tool would change.
    const std::vector<os::Path> all = environments_of(folder, reading);
    const bool is_first = !all.empty() && is_same(all[0], prefix);
    if (is_first && (prefix.parent_path() != folder || prefix.filename() == ".venv"))
      return {tool, folder};
  }
  return is_there(prefix / "conda-meta") ? Manager{Tool::conda, prefix} : Manager{};
}

}  // namespace cudnnshim::cli
