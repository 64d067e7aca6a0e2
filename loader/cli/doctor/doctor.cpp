// The report is made as JSON, and the text from that, so the two cannot differ.
#include "loader/cli/doctor.h"

#include <iostream>

#include "loader/cli/diagnosis.h"
#include "loader/cli/imports.h"
#include "loader/cli/process.h"
#include "loader/cli/report_text.h"
#include "loader/text.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

constexpr int schema = 1;

Json machine_json(const Gpus& gpus) {
  Json list = Json::array();
  for (size_t i = 0; i < gpus.architectures.size(); ++i) {
    list.push_back({{"name", gpus.names[i]}, {"capability", capability(gpus.architectures[i])}});
  }
  Json machine{{"gpus", list}, {"driver", nullptr}, {"cuda", nullptr}, {"fits", nullptr}};
  if (gpus.cuda_major == 0) return machine;
  const Fitting fitting = fitting_release(gpus);
  machine["driver"] = gpus.driver;
  machine["cuda"] = std::to_string(gpus.cuda_major) + '.' + std::to_string(gpus.cuda_minor);
  machine["fits"] = {{"summary", fitting.summary}, {"pip", fitting.pip}, {"conda", fitting.conda}};
  return machine;
}

Json install_json(const Install& install, bool is_chosen, const std::string& reason) {
  Json faults = Json::array();
  for (const Problem& fault : install.faults) {
    faults.push_back(to_text(fault.file.filename()) + ": " + fault.reason);
  }
  const GpuCode& code = install.gpu_code;
  return {{"folder", to_text(install.folder())},
          {"found_by", install.source},
          {"version", install.version ? install.version->text() : std::to_string(install.major)},
          {"edition", install.is_jit_edition ? "jit" : "full"},
          {"cuda", code.cuda_major != 0 ? Json(code.cuda_major) : Json()},
          {"gpus", code.native.empty()
                       ? Json()
                       : Json{capability(*code.native.begin()), capability(*code.native.rbegin())}},
          {"faults", faults},
          {"chosen", is_chosen},
          {"reason", reason}};
}

// `everything` is a survey for a level that every backend can serve.
Json choice_json(const Survey& survey, const Survey& everything) {
  Json installs = Json::array();
  std::set<os::Path> listed;
  for (const Candidate& candidate : survey.report.candidates) {
    installs.push_back(install_json(candidate.install, installs.empty(), candidate.verdict));
    listed.insert(candidate.install.base);
  }
  for (const Candidate& candidate : everything.report.candidates) {
    if (listed.contains(candidate.install.base)) continue;
    installs.push_back(install_json(candidate.install, false, "it is too old for this level"));
  }
  Json passed_over = Json::array();
  for (const Problem& problem : everything.report.passed_over) {
    passed_over.push_back({{"file", to_text(problem.file)}, {"reason", problem.reason}});
  }
  return {{"level", survey.level},
          {"installs", installs},
          {"passed_over", passed_over},
          {"confirmed", ""}};
}

Json client_json(const Client& client, int backend, bool has_shim_in_front) {
  constexpr std::array linkings{"linked", "bundled", "cudnnshim", "by_name", "static"};
  const ImportsSorted imports = sort_imports(client, backend);
  return {{"file", to_text(client.library.file)},
          {"level", client.linking != Linking::statically ? Json(client.level) : Json()},
          {"linking", linkings.at(static_cast<size_t>(client.linking))},
          {"shim_in_front", has_shim_in_front},
          {"forwarded", imports.forwarded},
          {"adapted", imports.adapted},
          {"refused", imports.refused}};
}

class Examination {
 public:
  Examination(const Target& target, const DoctorOptions& options)
      : target_(target),
        options_(options),
        gpus_(query_gpus(Dependencies(Surroundings::of_this_process()))) {}

  Json report() {
    if (gpus_.architectures.empty()) findings_.note("no NVIDIA GPU or driver was found");
    diagnosis_.check_record();
    for (const int level : target_.levels()) examine(level);
    if (target_.levels().empty()) examine(0);
    note_unreachable_clients();

    Json frameworks = Json::array();
    for (const Framework& each : target_.frameworks) {
      frameworks.push_back({{"name", each.name},
                            {"version", each.version},
                            {"cudnn", each.cudnn},
                            {"cuda", each.cuda}});
    }
    Json findings = Json::array();
    for (const Finding& each : findings_.all()) {
      findings.push_back({{"severity", each.is_problem ? "problem" : "note"},
                          {"cause", each.cause},
                          {"fix", each.fix}});
    }
    return {{"schema", schema},
            {"healthy", !findings_.has_problem()},
            {"target", to_text(target_.path)},
            {"machine", machine_json(gpus_)},
            {"frameworks", frameworks},
            {"clients", clients_},
            {"choices", choices_},
            {"findings", findings}};
  }

 private:
  // Level 0 is that of the newest cuDNN there is.
  void examine(int level) {
    std::vector<const Client*> clients;
    for (const Client& client : target_.clients) {
      if (client.level == level && client.linking != Linking::statically)
        clients.push_back(&client);
    }
    const Client* first = clients.empty() ? nullptr : clients.front();
    const Survey everything(target_, first, 4);
    if (level == 0) {
      for (const Candidate& each : everything.report.candidates)
        level = std::max(level, each.install.major);
    }
    const Survey survey(target_, first, level != 0 ? level : 9);
    Json choice = choice_json(survey, everything);
    const bool can_be_tried = diagnosis_.check_backend(survey);
    if (can_be_tried) {
      choice["confirmed"] = diagnosis_.confirm(survey, !options_.skips_gpu_test,
                                               std::chrono::seconds(options_.seconds));
    }
    choices_.push_back(choice);
    bool are_all_served = !clients.empty();
    for (const Client* client : clients) {
      const bool is_in_front = diagnosis_.check_client(*client, survey);
      are_all_served &= is_in_front;
      clients_.push_back(client_json(
          *client, survey.chosen() != nullptr ? survey.chosen()->major : 9, is_in_front));
    }
    if (can_be_tried && !are_all_served && target_.kind != Target::Kind::cudnn)
      diagnosis_.check_hazards(survey);
  }

  void note_unreachable_clients() {
    for (const Client& client : target_.clients) {
      if (client.linking != Linking::statically) continue;
      clients_.push_back(client_json(client, 9, false));
      findings_.note(
          to_text(client.library.file) +
          " has cuDNN linked in statically, so the shim cannot help it: only another build can");
    }
    const bool should_have =
        target_.kind == Target::Kind::binary || target_.kind == Target::Kind::python;
    if (should_have && target_.clients.empty())
      findings_.note("nothing in " + to_text(target_.path) + " is seen to use cuDNN");
  }

  const Target& target_;
  const DoctorOptions& options_;
  Gpus gpus_;
  Findings findings_;
  Diagnosis diagnosis_{target_, gpus_, findings_};
  Json clients_ = Json::array();
  Json choices_ = Json::array();
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as the report is.
void hide_home(Json& value) {
  if (value.is_string()) value = without_home(value);
  if (!value.is_structured()) return;
  for (Json& member : value) hide_home(member);
}

}  // namespace

bool doctor(const Target& target, const DoctorOptions& options) {
  Json report = Examination(target, options).report();
  hide_home(report);
  const bool has_colour = prepare_terminal() && !os::environment("NO_COLOR");
  std::cout << (options.as_json ? report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'
                                : report_text(report, has_colour));
  return report["healthy"];
}

}  // namespace cudnnshim::cli
