#include "loader/cli/doctor/doctor.h"

#include <iostream>

#include "loader/cli/doctor/report.h"
#include "loader/cli/target/probing.h"
#include "loader/cli/target/watched.h"

namespace cudnnshim::cli {

Target target_of(const DoctorOptions& options) {
  if (options.command.empty()) {
    return find_target(options.target, options.only_inspects ? Reading::thorough : Reading::asking);
  }
  if (options.only_inspects || !options.target.empty()) {
    throw UsageError("a command after -- is run, so it goes with no target and no --inspect-only");
  }
  return watch_command(options.command, options.as_json);
}

Target tried_target_of(const DoctorOptions& options, const Machine& machine) {
  Target target = target_of(options);
  if (!options.only_inspects) {
    probe_frameworks(target, {machine.can_compute() && !options.skips_gpu_test,
                              !machine.driver.empty(), std::chrono::seconds(options.seconds)});
  }
  return target;
}

bool doctor(DoctorOptions options) {
  options.has_editor = !find_patchelf().empty();
  const Machine machine = examine_machine(options);
  const Target target = tried_target_of(options, machine);
  const Diagnosis diagnosis = diagnose(target, machine, options);
  std::cout << (options.as_json ? report_json(diagnosis)
                                : report_text(diagnosis, options.is_verbose, !machine.is_another));
  return diagnosis.verdict() != Verdict::fails;
}

}  // namespace cudnnshim::cli
