#include "shim/readiness.h"

#include <spdlog/fmt/fmt.h>

#include "loader/gpu.h"
#include "loader/text.h"
#include "shim/failure.h"
#include "shim/log.h"

namespace cudnnshim {
namespace {

std::string misfit(const loader::Install& install, const loader::Gpus& gpus) {
  const std::string why = explain_misfit(install.gpu_code, gpus);
  if (why.empty()) return {};
  const loader::Fitting fitting = fitting_release(gpus);
  return fmt::format("{} {}. {}{}{}", install.description(), why, fitting.summary,
                     fitting.pip.empty() ? "" : ": pip install ", fitting.pip);
}

// Looked for again, because a framework may have loaded its own since the backend was chosen.
std::string cublas_problem(const loader::Backend& backend) {
  const loader::Install& install = backend.install();
  const std::string missing =
      find_missing_cublas(install, [&](const std::string& name, const os::Path& folder) {
        return os::loaded(to_path(name)).handle != nullptr ||
               backend.dependencies().locate(name, folder);
      });
  if (missing.empty()) return {};
  const int cuda = install.gpu_code.cuda_major;
  return fmt::format(
      "{} needs {}, which was not found. Install cuBLAS {}, for example with `pip install {}`, or "
      "a cuDNN for the CUDA that you have",
      install.description(), missing, cuda, loader::cublas_package(cuda));
}

}  // namespace

std::string listed_problems(const loader::Backend& backend) {
  std::vector<std::string> lines;
  for (const loader::Problem& problem : backend.problems()) {
    lines.push_back(fmt::format("{}: {}", to_text(problem.file), problem.reason));
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

std::string why_unusable(const loader::Backend& backend) {
  const loader::Install& install = backend.install();
  if (std::string why = misfit(install, query_gpus(backend.dependencies())); !why.empty())
    return why;
  if (const std::string problems = listed_problems(backend); !problems.empty()) {
    return fmt::format("{} is incomplete ({}). Install it again", install.description(), problems);
  }
  return cublas_problem(backend);
}

void check_before_create(const loader::Backend& backend) {
  const loader::Install& install = backend.install();
  const loader::Gpus gpus = query_gpus(backend.dependencies());
  std::string warning = misfit(install, gpus);
  if (fit_of(install.gpu_code, gpus) == loader::Fit::gpu_too_old) {
    throw Failure(CUDNN_STATUS_ARCH_MISMATCH, warning);
  }
  // cuDNN refuses an old driver by itself, and not every program reaches cuBLAS.
  if (warning.empty()) warning = cublas_problem(backend);
  if (!warning.empty()) log(LogLevel::warn, warning);
}

}  // namespace cudnnshim
