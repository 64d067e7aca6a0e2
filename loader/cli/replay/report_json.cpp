#include "loader/cli/selftest/report_json.h"

#include "loader/cli/replay/report.h"

namespace cudnnshim::replay {
namespace {

using selftest::Json;

Json or_null(const std::optional<double>& number) { return number ? Json(*number) : Json(); }
Json text_or_null(const std::string& text) { return !text.empty() ? Json(text) : Json(); }

Json json_of(const Outcome& outcome) {
  constexpr std::array keys{"not_computed", "right", "wrong", "failed"};
  return {{"result", keys[static_cast<size_t>(outcome.verdict)]},
          {"microseconds", or_null(outcome.microseconds)},
          {"error", or_null(outcome.error)},
          {"limit", or_null(outcome.limit)},
          {"choice", text_or_null(outcome.choice)},
          {"reason", text_or_null(outcome.reason)},
          {"trace", text_or_null(outcome.trace)}};
}

}  // namespace

std::string as_json(const Report& report) {
  Json json = json_heading(report.result(), report.gpu);
  for (const char* list : {"cudnn", "calls", "not_replayed"}) json[list] = Json::array();
  for (const Release& release : report.releases) {
    const selftest::RealCudnn cudnn = release.cudnn.value_or(selftest::RealCudnn{});
    json["cudnn"].push_back({{"named", text_or_null(release.typed)},
                             {"version", text_or_null(cudnn.version)},
                             {"cuda", cudnn.cuda_major},
                             {"path", text_or_null(cudnn.path)},
                             {"problem", text_or_null(release.problem)},
                             {"known_faults", release.faults},
                             {"total_microseconds", or_null(report.total(release))}});
  }
  for (size_t i = 0; i < report.trace.calls.size(); ++i) {
    const Distinct& each = report.trace.calls[i];
    Json outcomes = Json::array();
    for (const Release& release : report.releases) outcomes.push_back(json_of(release.outcomes[i]));
    json["calls"].push_back({{"name", each.name},
                             {"function", each.call.function},
                             {"level", each.call.level},
                             {"count", each.count},
                             {"on", outcomes}});
  }
  for (const auto& [what, count] : report.trace.not_replayed)
    json["not_replayed"].push_back({{"what", what}, {"count", count}});
  json["cut_events"] = report.trace.cut_events;
  json["best"] = report.best() != nullptr ? Json(report.best() - report.releases.data()) : Json();
  json["command"] = text_or_null(report.command());
  return selftest::printed(json);
}

}  // namespace cudnnshim::replay
