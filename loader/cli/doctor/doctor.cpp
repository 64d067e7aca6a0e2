#include "loader/cli/doctor/doctor.h"

#include <iostream>

#include "loader/cli/doctor/report.h"
#include "loader/cli/target/watched.h"
#include "loader/os/command.h"

namespace cudnnshim::cli {

bool doctor(const DoctorOptions& options) {
  const bool is_watched = !options.command.empty();
  if (is_watched && (options.only_inspects || !options.target.empty())) {
    throw UsageError("a command after -- is run, so it goes with no target and no --inspect-only");
  }
  const Machine machine = examine_machine(options);
  const Target target = is_watched
                            ? watch_command(options.command, options.as_json)
                            : find_target(options.target, options.only_inspects ? Reading::thorough
                                                                                : Reading::asking);
  const Diagnosis diagnosis = diagnose(target, machine, options);
  const bool has_colour = os::prepare_terminal() && !os::environment("NO_COLOR");
  std::cout << (options.as_json ? report_json(diagnosis)
                                : report_text(diagnosis, options.is_verbose, has_colour));
  return diagnosis.verdict() != Verdict::fails;
}

}  // namespace cudnnshim::cli
