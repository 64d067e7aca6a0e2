#include "loader/cli/flags/source_report.h"

#include "loader/cli/flags/flags.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

std::string obstacle_text(const Obstacle& obstacle) {
  switch (obstacle.kind) {
    case Obstacle::Kind::absent:
      return "it has no " + obstacle.name;
    case Obstacle::Kind::other_arguments:
      return "its " + obstacle.name + " takes other arguments";
    case Obstacle::Kind::refused:
      break;
  }
  return "the code rejects it with " + obstacle.name;
}

void add_obstacle_lines(std::vector<std::string>& lines, const std::string& heading,
                        const std::vector<Obstacle>& obstacles, bool is_verbose) {
  const size_t shown = is_verbose || obstacles.size() <= 4 ? obstacles.size() : 3;
  lines.push_back(heading);
  for (const Obstacle& each : std::span(obstacles).first(shown)) {
    lines.push_back("  " + obstacle_text(each) + " (" + to_text(each.file) + ':' +
                    std::to_string(each.line) + ')');
  }
  if (shown < obstacles.size()) {
    lines.push_back("  and " + std::to_string(obstacles.size() - shown) + " more: add --verbose");
  }
}

}  // namespace

std::string source_verdict(const SourceNeeds& source) {
  const std::string level = std::to_string(source.level);
  std::vector<std::string> older;
  for (const int each : source.fitting()) older.push_back(std::to_string(each));
  if (older.empty())
    return " is source code that no single cuDNN version can build. The closest is " + level + '.';
  older.pop_back();
  return " is source code for cuDNN " + level +
         (older.empty() ? "" : " (or " + joined(older, ", ") + ')') + '.';
}

std::vector<std::string> source_lines(const SourceNeeds& source, bool is_verbose) {
  const std::string level = std::to_string(source.level);
  std::vector<std::string> lines;
  for (const auto& [each, obstacles] : source.obstacles) {
    const bool is_of_interest = each == source.level || each == source.level + 1 || is_verbose;
    if (obstacles.empty() || !is_of_interest) continue;
    const std::string name = "cuDNN " + std::to_string(each);
    add_obstacle_lines(lines,
                       each == source.level
                           ? "With " + name + ", this code must be left out of the build:"
                           : name + " cannot build it:",
                       obstacles, is_verbose);
  }
  const std::string command = "cudnnshim flags --level " + level;
  lines.insert(
      lines.end(),
      {"To build it with cudnnshim as cuDNN " + level + ", pass this to CMake (from `" + command +
           " --cmake`):",
       "  " + pasteable(cmake_arguments(source.level)),
       "or pass this to the compiler, before the CUDA Toolkit's folders (from `" + command + "`):",
       "  " + pasteable(compiler_arguments(source.level))});
  return lines;
}

nlohmann::ordered_json source_json(const SourceNeeds& source) {
  auto obstacles = nlohmann::ordered_json::array();
  for (const auto& [level, of_level] : source.obstacles) {
    for (const Obstacle& each : of_level) {
      obstacles.push_back({{"level", level},
                           {"name", each.name},
                           {"reason", obstacle_text(each)},
                           {"file", to_text(each.file)},
                           {"line", each.line}});
    }
  }
  return {{"level", source.level},
          {"fits", source.fitting()},
          {"flags", compiler_arguments(source.level)},
          {"cmake", cmake_arguments(source.level)},
          {"obstacles", obstacles}};
}

}  // namespace cudnnshim::cli
