#include "loader/cli/doctor/doctor.h"

#include <iostream>

#include "loader/cli/doctor/report.h"
#include "loader/os/command.h"

namespace cudnnshim::cli {

bool doctor(const Target& target, const DoctorOptions& options) {
  const Diagnosis diagnosis = diagnose(target, options);
  const bool has_colour = os::prepare_terminal() && !os::environment("NO_COLOR");
  std::cout << (options.as_json ? report_json(diagnosis) : report_text(diagnosis, has_colour));
  return diagnosis.is_healthy();
}

}  // namespace cudnnshim::cli
