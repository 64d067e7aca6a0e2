#include "shim/session/usability.h"

#include <spdlog/fmt/fmt.h>

#include "loader/choose/advice.h"
#include "loader/os/text.h"
#include "shim/base/failure.h"
#include "shim/base/log.h"

namespace cudnnshim {
namespace {

std::string misfit(const loader::Installation& installation, const loader::Gpus& gpus) {
  const std::string why = explain_misfit(installation.gpu_code, gpus);
  if (why.empty()) return {};
  return fmt::format("{} {}. {}", installation.description(), why, advice_for(gpus));
}

// Looked for again, because a framework may have loaded its own since the backend was chosen.
std::string cublas_problem(const loader::Backend& backend) {
  const loader::Installation& installation = backend.installation();
  const std::string missing =
      find_missing_cublas(installation, [&](const std::string& name, const os::Path& /*folder*/) {
        return os::loaded(to_path(name)).handle != nullptr ||
               backend.companions().locate(name, installation.base);
      });
  if (missing.empty()) return {};
  const int cuda = installation.gpu_code.cuda_major;
  return fmt::format(
      "{} needs {}, which was not found. Install cuBLAS {}, for example with `pip install {}`, or "
      "a cuDNN for the CUDA that you have",
      installation.description(), missing, cuda, loader::cublas_package(cuda));
}

}  // namespace

std::string listed_problems(const loader::Backend& backend) {
  std::vector<std::string> lines;
  for (const loader::Problem& problem : backend.problems()) {
    lines.push_back(fmt::format("{}: {}", to_text(problem.file), problem.reason));
  }
  return joined(lines, "; ");
}

std::string why_unusable(const loader::Backend& backend) {
  const loader::Installation& installation = backend.installation();
  if (std::string why = misfit(installation, loader::query_gpus()); !why.empty()) return why;
  if (const std::string problems = listed_problems(backend); !problems.empty()) {
    return fmt::format("{} is incomplete ({}). Reinstall it", installation.description(), problems);
  }
  return cublas_problem(backend);
}

void check_before_create(const loader::Backend& backend) {
  const loader::Installation& installation = backend.installation();
  const loader::Gpus gpus = loader::query_gpus();
  std::string warning = misfit(installation, gpus);
  if (fit_of(installation.gpu_code, gpus) == loader::Fit::gpu_too_old) {
    throw Unavailable(CUDNN_STATUS_ARCH_MISMATCH, warning);
  }
  // cuDNN refuses an old driver by itself, and not every program reaches cuBLAS.
  if (warning.empty()) warning = cublas_problem(backend);
  if (!warning.empty()) log(LogLevel::warn, warning);
}

}  // namespace cudnnshim
