#include "loader/cli/replay/trace.h"

#include <algorithm>

#include "loader/cli/replay/plans.h"
#include "loader/cli/replay/problem.h"
#include "loader/cli/replay/values.h"
#include "loader/cli/selftest/checks/cudnn.h"
#include "loader/cli/target/target.h"
#include "loader/formats/version.h"
#include "loader/os/text.h"
#include "registry/levels.h"

namespace cudnnshim::replay {
namespace {

constexpr size_t most_calls = 10'000;

// Those that write into the GPU's memory.
bool computes(const std::string& function) {
  static const auto all = [] {
    std::set<std::string> names;
    for (const Signature& each : all_signatures()) {
      const auto fills = [](const ParameterInfo& p) {
        return p.filling.by != Filling::By::nothing;
      };
      if (std::ranges::any_of(each.parameters, fills)) names.insert(each.name);
    }
    return names;
  }();
  return all.contains(function);
}

class TraceReader {
 public:
  void take(const TraceEvent& event) {
    Process& process = processes_[event.process];
    const std::string result = event.argument("result");
    if (event.is_heading) {
      const int level = leading_number(event.argument("level"));
      if (std::ranges::count(levels, level) != 0) process.level = level;
      process.release = Version::parse(event.argument("cudnn")).value_or(Version{}).text();
    } else if (event.name == runs_plan || pass_of(event.name) != nullptr) {
      try {
        // Programs try what may be refused, and go on.
        if (selftest::is_refusal(result) || result.starts_with("CUDNN_STATUS_BAD_PARAM"))
          throw NotReplayable("a call that already failed in the traced program");
        const Call call{process.level, process.release, event.name};
        const size_t place = event.name == runs_plan
                                 ? add_run(call, process.plans.at(event.argument("executionPlan")))
                                 : add_legacy(call, event);
        ++trace_.calls[place].count;
      } catch (const NotReplayable& reason) {
        ++trace_.not_replayed[reason.what()];
      }
    } else if (event.name.starts_with("cudnnBackend")) {
      if (result.empty() || result == "CUDNN_STATUS_SUCCESS") process.plans.take(event);
    } else if (computes(event.name)) {
      ++trace_.not_replayed[event.name];
    }
  }

  // Of the engines in a search, only the one that the program went on with stays.
  Trace finish() {
    for (const auto& search : searches_) {
      Choice& choice = trace_.calls[search->last].call.choice;
      choice.tried = search->counts.size();
      choice.avoided = search->notes_avoided;
      for (const std::string& note : search->notes_taken) choice.avoided.erase(note);
      for (const auto& [place, count] : search->counts) {
        if (place == search->last) continue;
        trace_.calls[place].count -= count;
        trace_.not_replayed["a trial in the program's search for the fastest engine"] += count;
      }
    }
    std::erase_if(trace_.calls, [](const Distinct& each) { return each.count == 0; });
    return std::move(trace_);
  }

 private:
  struct Process {
    int level = 8;  // If the trace does not say: it has both APIs, and runs on cuDNN 8 and 9.
    std::string release;
    Plans plans;
  };

  size_t add_legacy(Call call, const TraceEvent& event) {
    for (const auto& [name, value] : event.arguments) {
      if (name.ends_with("Desc") || name.starts_with("alpha") || name == "beta" || name == "algo")
        call.arguments[name] = value;
    }
    const size_t place = add(call);
    if (const std::string size = event.argument("workSpaceSizeInBytes"); !size.empty())
      trace_.calls[place].call.workspace = integer_in(size);
    return place;
  }

  size_t add_run(Call call, Plan& plan) {
    if (!plan.call) {
      call.graph = plan.graph;
      call.choice = plan.choice;
      plan.call = add(call);
    }
    GraphRuns& runs = *plan.runs;
    runs.last = *plan.call;
    if (++runs.counts[runs.last] == 1 && runs.counts.size() == 2) searches_.push_back(plan.runs);
    runs.notes_taken.insert(plan.notes.begin(), plan.notes.end());
    runs.notes_avoided.insert(plan.choice.avoided.begin(), plan.choice.avoided.end());
    return runs.last;
  }

  size_t add(const Call& call) {
    std::string key = nlohmann::json(call).dump();
    if (const auto known = places_.find(key); known != places_.end()) return known->second;
    if (trace_.calls.size() == most_calls) {
      throw cli::UsageError(
          "the trace has more than 10,000 distinct convolutions: trace only a few steps of the "
          "program");
    }
    trace_.calls.push_back({call, name_of(problem_of(call))});
    return places_[std::move(key)] = trace_.calls.size() - 1;
  }

  Trace trace_;
  std::map<uint64_t, Process> processes_;
  std::map<std::string, size_t> places_;
  std::vector<std::shared_ptr<GraphRuns>> searches_;
};

}  // namespace

Trace read_trace(const os::Path& file) {
  TraceReader reader;
  const uint64_t cut_events = read_events(file, [&](const TraceEvent& each) { reader.take(each); });
  Trace trace = reader.finish();
  trace.cut_events = cut_events;
  return trace;
}

}  // namespace cudnnshim::replay
