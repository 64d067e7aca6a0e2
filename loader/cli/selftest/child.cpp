#include "loader/cli/selftest/child.h"

#include <algorithm>
#include <optional>

#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/checks/suite.h"
#include "loader/cli/selftest/events.h"
#include "loader/cli/selftest/selftest.h"

namespace cudnnshim::selftest {
namespace {

std::string with_point(int major, int minor) {
  return std::to_string(major) + '.' + std::to_string(minor);
}

// Returns why there is none.
std::optional<std::string> tell_of_device() {
  try {
    const Device& device = Device::get();
    tell(Event::device,
         {device.name, with_point(device.capability / 10, device.capability % 10),
          with_point(device.cuda / 1000, device.cuda % 1000 / 10), device.is_stand_in ? "1" : "0"});
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

}  // namespace

void prepare_children() {
  // Their warnings explain their failures, and a trace would bury them.
  os::set_variable("CUDNNSHIM_LOG", "warn");
  os::set_variable("CUDNNSHIM_LOG_FILE", "");
  os::set_variable("CUDNNSHIM_TRACE", "off");
  os::set_variable("CUDNNSHIM_SYNC", "0");
}

std::string why_it_stopped(const os::Finished& child) {
  return child.timed_out
             ? "cuDNN did not respond within " + std::to_string(child_limit.count()) + " s"
             : "the process ended with " + (child.ending.empty() ? "no result" : child.ending);
}

bool start(Cudnn& cudnn) {
  const Backend& backend = cudnn.backend;
  if (backend.major != 0)
    tell(Event::backend, {backend.version, std::to_string(backend.cuda_major), backend.path});
  const std::optional<std::string> no_device = tell_of_device();
  if (no_device || backend.major == 0) {
    tell(Event::not_served, {no_device.value_or(backend.problem)});
    return false;
  }
  try {
    cudnn.call<fn::cudnnCreate>(&cudnn.handle);
    return true;
  } catch (const std::runtime_error& error) {
    if (!cudnn.crash_report().empty()) throw;
    tell(Event::cannot_start,
         {error.what() + (backend.problem.empty() ? "" : ": " + backend.problem)});
    return false;
  }
}

void run_families(int level, const std::vector<std::string>& names) {
  Cudnn cudnn(level);
  if (!start(cudnn)) return;
  Suite suite(cudnn);
  for (const Family& family : families) {
    if (suite.is_spoilt() || std::ranges::count(names, family.name) == 0) continue;
    tell(Event::family, {family.name});
    family.run(suite);
    tell(Event::family_done);
  }
}

}  // namespace cudnnshim::selftest
