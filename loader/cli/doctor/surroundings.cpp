#include "loader/cli/doctor/surroundings.h"

#include "loader/cli/install/packages.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

// Named one by one, since a report is pasted in public, and another variable may hold a secret.
constexpr std::array variables{os::search_variable,
                               "LD_PRELOAD",
                               "LD_AUDIT",
                               "CUDA_VISIBLE_DEVICES",
                               "CUDA_DEVICE_ORDER",
                               "CUDA_HOME",
                               "CUDA_PATH",
                               "CUDA_MODULE_LOADING",
                               "CUDA_CACHE_MAXSIZE",
                               "CUDA_CACHE_DISABLE",
                               "CUDA_FORCE_PTX_JIT",
                               "CUDNN_PATH",
                               "CUDNN_ROOT",
                               "CUDNN_HOME",
                               "EBROOTCUDNN",
                               "CUDNN_LIB_CONFIG",
                               "NVIDIA_VISIBLE_DEVICES",
                               "NVIDIA_DRIVER_CAPABILITIES",
                               "NVIDIA_TF32_OVERRIDE",
                               "VIRTUAL_ENV",
                               "CONDA_PREFIX",
                               "PYTHONPATH",
                               "PYTHONHOME",
                               "CUDNNSHIM_PATH",
                               "CUDNNSHIM_VERSION",
                               "CUDNNSHIM_GUARD",
                               "CUDNNSHIM_STORE",
                               "CUDNNSHIM_RUN"};

std::string systems_package_of(const os::Path& file) {
  for (const auto& [name, option] : {std::pair("dpkg-query", "-S"), std::pair("rpm", "-qf")}) {
    const auto program = program_on_path(name);
    if (!program) continue;
    const os::Finished answer =
        os::run_captured(*program, {option, to_text(file)}, std::chrono::seconds(10));
    if (answer.ending.empty() && !answer.timed_out)
      return answer.output.substr(0, answer.output.find_first_of(":\n"));
  }
  return {};
}

std::string origin_of(const os::Path& file) {
  std::string package = package_that_lists(file);
  if (package.empty() && is_inside(file, "/usr")) package = systems_package_of(file);
  return package.empty() ? "no package" : package;
}

}  // namespace

std::vector<std::string> surroundings_of(const Diagnosis& diagnosis) {
  std::vector<std::string> lines{"System: " + os::system_description() + ", " +
                                 os::platform_name() + "; cudnnshim " CUDNNSHIM_RELEASE};
  const Target& target = diagnosis.target;
  if (!target.interpreter.empty())
    lines.push_back("Python 3." + os::python_minor_in(target.path) + ": " +
                    to_text(target.interpreter));
  for (const char* name : variables) {
    if (const auto value = os::environment(name))
      lines.push_back("Variable: " + (name + ('=' + *value)));
  }
  std::set<os::Path> files;
  std::error_code error;
  for (const ExaminedClient& client : diagnosis.clients) {
    if (client.today.cudnn) files.insert(weakly_canonical(client.today.cudnn->base, error));
    for (const os::Path& file : client.today.libraries) files.insert(weakly_canonical(file, error));
  }
  std::map<std::string, std::vector<std::string>> by_origin;
  for (const os::Path& file : files) {
    by_origin["From " + origin_of(file) + ", in " + to_text(file.parent_path())].push_back(
        to_text(file.filename()));
  }
  for (const auto& [origin, names] : by_origin)
    lines.push_back(origin + ": " + joined(names, ", "));
  return lines;
}

}  // namespace cudnnshim::cli
