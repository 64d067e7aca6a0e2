#include <nlohmann/json.hpp>

#include "loader/choose/advice.h"
#include "loader/cli/doctor/path_text.h"
#include "loader/cli/doctor/report.h"
#include "loader/cli/doctor/wording.h"
#include "loader/os/text.h"
#include "loader/places/origin.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;
using Json = nlohmann::ordered_json;

constexpr int schema = 1;

template <class Items, class Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json machine_json(const Gpus& gpus) {
  Json list = Json::array();
  for (size_t i = 0; i < gpus.architectures.size(); ++i) {
    list.push_back({{"name", gpus.names[i]}, {"capability", capability(gpus.architectures[i])}});
  }
  Json machine{{"gpus", list}, {"driver", nullptr}, {"cuda", nullptr}, {"fits", nullptr}};
  if (gpus.cuda_major == 0) return machine;
  const Fitting fitting = fitting_release(gpus);
  machine["driver"] = gpus.driver;
  machine["cuda"] = cuda_text(gpus);
  machine["fits"] = {{"summary", fitting.summary}, {"pip", fitting.pip}, {"conda", fitting.conda}};
  return machine;
}

Json choice_json(const LevelChoice& choice) {
  const auto candidate_json = [&](const Candidate& candidate) -> Json {
    const Installation& cudnn = candidate.installation;
    const GpuCode& code = cudnn.gpu_code;
    return {{"folder", to_text(cudnn.folder())},
            {"found_by", origin_text(cudnn.found_in)},
            {"version", release_text(cudnn)},
            {"edition", cudnn.is_jit_edition ? "jit" : "full"},
            {"cuda", code.cuda_major != 0 ? Json(code.cuda_major) : Json()},
            {"gpus", code.native.empty() ? Json() : Json(capability_range(cudnn))},
            {"faults", fault_texts(cudnn)},
            {"chosen", choice.has_chosen && &candidate == choice.candidates.data()},
            {"reason", candidate.verdict}};
  };
  const auto problem_json = [](const Problem& problem) -> Json {
    return {{"file", to_text(problem.file)}, {"reason", problem.reason}};
  };
  return {{"level", choice.level},
          {"installs", array_of(choice.candidates, candidate_json)},
          {"passed_over", array_of(choice.passed_over, problem_json)},
          {"confirmed", tried_text(choice.tried)}};
}

Json client_json(const ServedClient& served) {
  constexpr std::array linkings{"linked", "bundled", "cudnnshim", "by_name", "static"};
  const Client& client = *served.client;
  return {{"file", to_text(client.library.file)},
          {"level", client.linking != Linking::statically ? Json(client.level) : Json()},
          {"linking", linkings.at(static_cast<size_t>(client.linking))},
          {"shim_in_front", served.has_shim_in_front},
          {"forwarded", served.imports.forwarded},
          {"adapted", served.imports.adapted},
          {"refused", served.imports.refused}};
}

Json framework_json(const Framework& each) {
  return {
      {"name", each.name}, {"version", each.version}, {"cudnn", each.cudnn}, {"cuda", each.cuda}};
}

Json finding_json(const WordedFinding& each) {
  return {{"severity", severity_text(each.severity)}, {"cause", each.cause}, {"fix", each.fix}};
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the report is.
void hide_home(Json& value) {
  if (value.is_string()) value = without_home(value);
  if (!value.is_structured()) return;
  for (Json& member : value) hide_home(member);
}

}  // namespace

std::string report_json(const Diagnosis& diagnosis) {
  Json report{{"schema", schema},
              {"healthy", diagnosis.is_healthy()},
              {"target", to_text(diagnosis.target.path)},
              {"machine", machine_json(diagnosis.gpus)},
              {"frameworks", array_of(diagnosis.target.frameworks, framework_json)},
              {"clients", array_of(diagnosis.clients, client_json)},
              {"choices", array_of(diagnosis.choices, choice_json)},
              {"findings", array_of(worded_findings(diagnosis), finding_json)}};
  hide_home(report);
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace cudnnshim::cli
