#include "loader/cli/doctor/examination.h"
#include "loader/cli/install/files.h"
#include "loader/cli/install/root.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using State = cause::EarlierRepair::State;

std::map<State, std::vector<os::Path>> states_in(const Traces& traces, const InstallPlan& plan,
                                                 bool fails) {
  std::map<State, std::vector<os::Path>> states;
  for (const auto& [key, trace] : traces.files) {
    // People may edit the notes, whose lines are judged where they are read.
    if (trace.file.filename() == loader::remembered_name) continue;
    if (!intact_claim(traces.of(trace.file)))
      states[fails ? State::undone : State::obsolete].push_back(trace.file);
    if (is_of_start_up(trace.file)) states[State::start_up].push_back(trace.file);
  }
  for (const WantedFile& each : plan.files) {
    if (each.is_new && intact_claim(traces.of(each.file)) && !fails)
      states[each.kind == WantedFile::Kind::copy && is_link(each.file) ? State::links
                                                                       : State::outdated]
          .push_back(each.file);
  }
  if (states.contains(State::start_up)) return {*states.find(State::start_up)};
  for (const os::Path& file : fails ? std::vector<os::Path>{} : plan.obsolete)
    add_once(states[State::obsolete], file);
  return states;
}

}  // namespace

std::vector<const ExaminedClient*> Diagnosis::curable() const {
  std::vector<const ExaminedClient*> all;
  for (const ExaminedClient& each : clients) {
    if (each.has_problem && !each.is_cuda_too_new && each.cudnn.kind != Supply::Kind::blocked)
      all.push_back(&each);
  }
  return all;
}

InstallPlan Diagnosis::repair(const Traces& traces) const {
  InstallPlanner planner(target, traces, false);
  for (const ExaminedClient& each : clients) {
    planner.see(each);
    const bool is_stuck = each.is_cuda_too_new || each.cudnn.kind == Supply::Kind::blocked ||
                          !each.route.obstacle.empty();
    if (each.has_problem && is_stuck) planner.keep_all();
    // A shim that it has must be told where the store is now.
    const bool only_notes = each.route.placements.empty() && !traces.files.empty();
    if (!is_stuck && (each.has_problem || only_notes)) planner.deliver(each, each.route);
  }
  for (const auto& [file, source] : replacements) planner.replace(file, source);
  return planner.take();
}

void check_repair(Examination& exam) {
  Diagnosis& found = exam.found;
  for (const ExaminedClient* client : found.curable()) {
    if (client->cudnn.package) add_once(found.packages, *client->cudnn.package);
    for (const Supply& each : client->others) {
      if (each.package) add_once(found.packages, *each.package);
    }
  }
  if (exam.root.empty()) return;
  const auto report = [&](const std::string& why) {
    exam.add({Severity::problem, cause::BadRecord{why}, {action::InstallShim{}}}, why);
  };
  try {
    const Traces traces(exam.root, Traces::Search::record_only);
    const bool is_broken = traces.record ? !traces.record->is_complete : !traces.records.empty();
    if (is_broken && is_whole_root(found.target)) {
      report(traces.record ? "`cudnnshim install` was interrupted"
                           : to_text(traces.folder / record_name) +
                                 " is damaged: `cudnnshim install` rebuilds it");
    }
    // A note that is not understood has a finding of its own, and nothing is changed until it is.
    const auto is_of_notes = [](const Finding& each) {
      return each.severity == Severity::problem &&
             std::holds_alternative<cause::DroppedChoice>(each.cause);
    };
    if (std::ranges::any_of(found.findings, is_of_notes)) return;
    const InstallPlan plan = found.repair(traces);
    found.has_repair = plan.changes_anything() || (is_broken && is_whole_root(found.target));
    for (auto& [state, files] :
         states_in(traces, plan, !found.curable().empty() || !found.replacements.empty())) {
      exam.add({Severity::note, cause::EarlierRepair{state, std::move(files)},
                state == State::undone ? Steps{} : Steps{action::Fix{}}},
               std::to_string(static_cast<int>(state)));
    }
  } catch (const std::runtime_error& error) {
    if (is_whole_root(found.target)) report(error.what());
  }
}

}  // namespace cudnnshim::cli
