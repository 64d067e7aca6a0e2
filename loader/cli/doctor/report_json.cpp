#include <nlohmann/json.hpp>

#include "loader/choose/advice.h"
#include "loader/cli/doctor/framework_wording.h"
#include "loader/cli/doctor/path_text.h"
#include "loader/cli/doctor/report.h"
#include "loader/cli/doctor/wording.h"
#include "loader/cli/flags/source_report.h"
#include "loader/os/text.h"
#include "loader/resolve/origin.h"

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

std::string tidy_text(const os::Path& file) { return to_text(file.lexically_normal()); }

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

Json client_json(const ExaminedClient& examined) {
  constexpr std::array linkings{"linked", "bundled", "cudnnshim", "by_name", "static"};
  const Client& client = *examined.start.client;
  const Loading& today = examined.today;
  return {{"file", tidy_text(client.library.file)},
          {"level", today.level != 0 ? Json(today.level) : Json()},
          {"linking", linkings.at(static_cast<size_t>(client.linking))},
          {"shim_in_front", today.has_shim},
          {"forwarded", examined.imports.forwarded},
          {"adapted", examined.imports.adapted},
          {"refused", examined.imports.refused}};
}

Json today_json(const ExaminedClient& examined) {
  const Loading& today = examined.today;
  return {{"file", tidy_text(examined.start.client->library.file)},
          {"cudnn", today.cudnn ? Json(tidy_text(today.cudnn->folder())) : Json()},
          {"libraries", array_of(today.libraries, tidy_text)}};
}

Json framework_json(const Framework& each, const Target& target) {
  return {{"name", each.name},
          {"version", each.version},
          {"cudnn", each.cudnn},
          {"cuda", each.cuda},
          {"checked", target.command.empty() ? evidence_name(target.probe_of(each)) : "loaded"}};
}

Json kernels_json(const JudgedKernels& each) {
  constexpr std::array owners{"program", "library", "cudnn"};
  constexpr std::array verdicts{"runs", "compiled", "cannot_run"};
  return {{"file", to_text(each.file)},
          {"of", owners.at(static_cast<size_t>(each.owner))},
          {"gpu", capability(each.gpu)},
          {"verdict", verdicts.at(static_cast<size_t>(each.kernels.run))}};
}

Json finding_json(const WordedFinding& each) {
  return {{"severity", each.severity == Severity::problem ? "problem" : "note"},
          {"cause", each.cause},
          {"fix", each.fix},
          {"error", each.error},
          {"unseen", each.severity == Severity::unseen}};
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the report is.
void hide_home(Json& value) {
  if (value.is_string()) value = without_home(value);
  if (!value.is_structured()) return;
  // A command has it in its shell's words already.
  for (const auto& member : value.items()) {
    if (member.key() != "fix") hide_home(member.value());
  }
}

}  // namespace

std::string report_json(const Diagnosis& diagnosis) {
  constexpr std::array verdicts{"works", "fails", "unknown"};
  Json clients = Json::array();
  std::vector<int> order(levels.begin(), levels.end());
  order.push_back(0);
  for (const int level : order) {
    for (const ExaminedClient& each : diagnosis.clients) {
      if (each.today.level != level || each.start.client->linking == Linking::none) continue;
      clients.push_back(client_json(each));
    }
  }
  Json report{{"schema", schema},
              {"healthy", diagnosis.verdict() != Verdict::fails},
              {"verdict", verdicts.at(static_cast<size_t>(diagnosis.verdict()))},
              {"target", target_text(diagnosis.target)},
              {"machine", machine_json(diagnosis.machine.gpus)},
              {"frameworks", array_of(diagnosis.target.frameworks,
                                      [&](const Framework& each) {
                                        return framework_json(each, diagnosis.target);
                                      })},
              {"clients", clients},
              {"today", array_of(diagnosis.clients, today_json)},
              {"choices", array_of(diagnosis.choices, choice_json)},
              {"kernels", array_of(diagnosis.kernels, kernels_json)},
              {"findings", array_of(worded_findings(diagnosis), finding_json)}};
  hide_home(report);
  if (diagnosis.source) report["source"] = source_json(*diagnosis.source);
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace cudnnshim::cli
