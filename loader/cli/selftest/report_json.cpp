#include "loader/cli/selftest/report_json.h"

#include "loader/os/command.h"
#include "loader/os/text.h"

namespace cudnnshim::selftest {
namespace {

const char* key_of(Result result) {
  return result == Result::passed ? "passed" : result == Result::failed ? "failed" : "not_computed";
}

Json json_of(const std::vector<Remark>& remarks) {
  Json list = Json::array();
  for (const Remark& remark : remarks)
    list.push_back({{"case", remark.case_name}, {"reason", remark.reason}});
  return list;
}

Json json_of(const Row& row) {
  Json worst;
  if (const auto& w = row.worst) {
    worst = {{"error", w->error},
             {"limit", w->limit},
             {"case", w->case_name},
             {"quantity", w->quantity}};
  }
  return {{"level", row.level},
          {"family", row.family},
          {"result", key_of(row.result())},
          {"passed_cases", row.passed_cases},
          {"worst", worst},
          {"failures", json_of(row.failures)},
          {"skipped", json_of(row.skipped)},
          {"functions", row.functions}};
}

}  // namespace

Json json_heading(Result result, const std::optional<Gpu>& gpu) {
  const bool is_stand_in = gpu && gpu->is_stand_in;
  Json json{{"schema", 1},
            {"cudnnshim", CUDNNSHIM_RELEASE},
            {"system", split_list(os::platform_name(), '-').front()},
            {"result", key_of(result)},
            {"device", !gpu          ? "none"
                       : is_stand_in ? "cpu_stand_in"
                                     : "gpu"},
            {"gpu", nullptr}};
  if (gpu && !is_stand_in) {
    json["gpu"] = {{"name", gpu->name},
                   {"capability", gpu->capability},
                   {"driver", gpu->driver},
                   {"cuda", gpu->cuda}};
  }
  return json;
}

std::string printed(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string as_json(const Report& report) {
  Json json = json_heading(report.result(), report.gpu);
  for (const char* list : {"cudnn", "rows", "bench"}) json[list] = Json::array();
  for (const auto& [level, cudnn] : report.cudnn_by_level) {
    json["cudnn"].push_back({{"level", level},
                             {"version", cudnn.version},
                             {"cuda", cudnn.cuda_major},
                             {"path", cudnn.path}});
  }
  for (const Row& row : report.rows) json["rows"].push_back(json_of(row));
  for (const Timing& t : report.timings) {
    json["bench"].push_back({{"level", t.level},
                             {"function", t.function},
                             {"microseconds", t.microseconds},
                             {"native_function", t.native_function},
                             {"native_microseconds", t.native_microseconds},
                             {"extra_percent", t.extra_percent()}});
  }
  return printed(json);
}

}  // namespace cudnnshim::selftest
