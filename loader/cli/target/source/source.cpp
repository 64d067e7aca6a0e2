#include "loader/cli/target/source/source.h"

#include <algorithm>

#include "loader/cli/target/source/condition.h"
#include "loader/cli/target/source/files.h"
#include "registry/levels.h"

namespace cudnnshim::cli {
namespace source {
namespace {

// Follows a file's #if branches, for all levels at once.
class Branches {
 public:
  [[nodiscard]] Levels active() const { return open_.back().active; }
  // Whether the cuDNN alone has led into the innermost one.
  [[nodiscard]] bool is_chosen_by_cudnn() const { return open_.back().is_decided; }

  void follow(const Step& step, const Macros& macros) {
    using enum Step::Kind;
    if (step.kind == branch) open_.push_back({.untaken = active()});
    if (open_.size() == 1) return;
    if (step.kind == end_of_branches) open_.pop_back();
    if (step.kind != branch && step.kind != next_branch) return;
    Open& open = open_.back();
    const std::optional<Levels> holds = levels_where(step.tokens, macros);
    open.active = open.untaken & holds.value_or(all_levels());
    open.untaken &= ~holds.value_or(0);
    open.is_decided &= holds.has_value();
  }

 private:
  struct Open {
    Levels untaken = 0, active = 0;
    bool is_decided = true;
  };
  std::vector<Open> open_{{.active = all_levels(), .is_decided = false}};
};

template <class Visit>
void for_each_step(const std::deque<File>& files, const Macros& macros, Visit visit) {
  for (const File& file : files) {
    Branches branches;
    for (const Step& step : file.steps) {
      branches.follow(step, macros);
      if (branches.active() != 0) visit(file, step, branches);
    }
  }
}

Macros macros_of(const std::deque<File>& files) {
  // A macro may be defined under a condition that has another, from a file that is read later.
  constexpr int rounds = 3;
  Macros macros;
  for (int round = 0; round < rounds; ++round) {
    Macros next;
    for_each_step(files, macros, [&](const File&, const Step& step, const Branches& branches) {
      if (step.kind == Step::Kind::macro)
        next.emplace(step.name.text, Macro{&step, branches.active()});
    });
    macros = std::move(next);
  }
  return macros;
}

class Judge {
 public:
  explicit Judge(const std::deque<File>& files) : macros_(macros_of(files)) {
    for (const int level : levels) needs.obstacles[level];
    for_each_step(files, macros_, [&](const File&, const Step& step, const Branches& branches) {
      if (step.kind == Step::Kind::definition) own_[step.name.text] |= branches.active();
    });
    for_each_step(
        files, macros_, [&](const File& file, const Step& step, const Branches& branches) {
          if (step.kind == Step::Kind::use) {
            judge_use(file, step, branches.active() & ~own_[step.name.text]);
          } else if (step.kind == Step::Kind::error && branches.is_chosen_by_cudnn()) {
            add(Obstacle::Kind::refused, file, step, branches.active());
          } else if (step.kind == Step::Kind::assertion) {
            const Levels holds = levels_where(step.tokens, macros_).value_or(all_levels());
            add(Obstacle::Kind::refused, file, step, branches.active() & ~holds);
          }
        });
  }

  SourceNeeds needs;
  bool uses_cudnn = false;

 private:
  void judge_use(const File& file, const Step& step, Levels active) {
    uses_cudnn |= active != 0;
    Levels declared = 0;
    Levels taking_so_many = 0;
    for (const PublicName& row : rows_of(step.name.text)) {
      declared |= row.levels;
      if (row.kind == PublicName::Kind::function && row.number == step.argument_count) {
        taking_so_many |= row.levels;
      }
    }
    add(Obstacle::Kind::absent, file, step, active & ~declared);
    // A count that no cuDNN takes is our mistake: a template's commas, or a macro for several.
    if (taking_so_many != 0) {
      add(Obstacle::Kind::other_arguments, file, step, active & declared & ~taking_so_many);
    }
  }

  void add(Obstacle::Kind kind, const File& file, const Step& step, Levels where) {
    // A refusal of every cuDNN is about something else.
    if (kind == Obstacle::Kind::refused && where == all_levels()) return;
    for (auto& [level, obstacles] : needs.obstacles) {
      if ((where >> level & 1U) == 0) continue;
      if (std::ranges::count(obstacles, step.name.text, &Obstacle::name) != 0) continue;
      obstacles.push_back({kind, std::string(step.name.text), file.path, step.name.line});
    }
  }

  Macros macros_;
  std::map<std::string_view, Levels> own_;
};

}  // namespace
}  // namespace source

std::vector<int> SourceNeeds::fitting() const {
  std::vector<int> found;
  for (const auto& [each, in_the_way] : obstacles) {
    if (in_the_way.empty()) found.push_back(each);
  }
  return found;
}

std::optional<SourceNeeds> read_source(const os::Path& folder) {
  const std::deque<source::File> files = source::files_in(folder);
  source::Judge judge(files);
  if (!judge.uses_cudnn) return std::nullopt;
  SourceNeeds& needs = judge.needs;
  needs.level = levels.front();
  for (const auto& [level, obstacles] : needs.obstacles) {
    if (obstacles.size() <= needs.obstacles.at(needs.level).size()) needs.level = level;
  }
  return std::move(needs);
}

}  // namespace cudnnshim::cli
