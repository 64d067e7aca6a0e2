// Packages that each load every file of a cuDNN of their own, by its path. The second's parts bind
// to the first's by name, and no shim in front changes that, so the files must become the same.
#include <algorithm>

#include "loader/cli/doctor/examination.h"
#include "loader/cli/install/root.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/watch.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

Installation installation_of(const Clash::Copy& copy) {
  const int major = copy.release.major;
  Installation cudnn{copy.folder / front_name(major), copy.folder / base_name(major), major, {}};
  inspect(cudnn, {}, [](const std::string& /*name*/, const os::Path& /*folder*/) { return true; });
  return cudnn;
}

// Empty unless `kept` can take the other's place.
std::map<os::Path, os::Path> replacements(const Clash::Copy& kept, const Clash::Copy& other,
                                          const Examination& exam) {
  const Installation good = installation_of(kept);
  const Installation old = installation_of(other);
  const Gpus& gpus = exam.found.machine.gpus;
  const auto accepts = [&](const Framework& each) {
    return is_accepted(good, good.major, each.accepted);
  };
  if (!is_within(other.folder, exam.root) || !good.faults.empty() ||
      good.gpu_code.cuda_major != old.gpu_code.cuda_major ||
      fit_of(good.gpu_code, gpus) >= Fit::driver_too_old ||
      (!is_sound(good, gpus) && is_sound(old, gpus)) ||
      !std::ranges::all_of(exam.found.target.frameworks, accepts))
    return {};
  std::vector<std::string> names{front_name(good.major)};
  for (const std::string_view part : all_parts(good.major, std::max(kept.release, other.release)))
    names.push_back(part_name(part, good.major));
  std::map<os::Path, os::Path> files;
  for (const std::string& name : names) {
    const os::Path file = other.folder / name;
    const os::Path source = kept.folder / name;
    if (is_shim_file(file) || is_shim_file(source)) continue;
    if (is_there(source)) {
      files[file] = source;
    } else if (is_there(file)) {
      return {};
    }
  }
  return files;
}

}  // namespace

void check_clashes(Examination& exam) {
  const Target& target = exam.found.target;
  // On Linux the second copy may never be called.
  const bool fails = !os::watch_sees_requests || target.command.empty() || !target.ending.empty();
  for (const Clash& clash : target.clashes) {
    const auto [older, newer] = std::ranges::minmax(clash.copies, {}, &Clash::Copy::release);
    std::map<os::Path, os::Path> files = replacements(newer, older, exam);
    if (files.empty()) files = replacements(older, newer, exam);
    if (!fails) files.clear();
    exam.add({fails ? Severity::problem : Severity::note, cause::TwoReleases{clash},
              files.empty() ? Steps{} : Steps{action::Fix{}}},
             older.release.text() + ' ' + newer.release.text());
    exam.found.replacements.merge(files);
  }
}

}  // namespace cudnnshim::cli
