#include <algorithm>

#include "loader/cli/doctor/examination.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;
using Owner = JudgedKernels::Owner;

std::set<int> kinds_of(const Gpus& gpus) {
  return {gpus.architectures.begin(), gpus.architectures.end()};
}

// NVIDIA builds for many GPUs. Some releases of cuFFT keep that code elsewhere, and leave only what
// nvcc has added for its default GPU.
bool is_only_a_stub(const Kernels& kernels) {
  return kernels.built_for.native.size() == 1 && kernels.built_for.portable.empty() &&
         *kernels.built_for.native.begin() <= 75;
}

void note_compiling(Examination& exam, const os::Path& file) {
  exam.add({Severity::note, cause::KernelsAreCompiled{{file}}, {action::EnlargeKernelCache{}}});
}

class KernelCheck {
 public:
  explicit KernelCheck(Examination& exam) : exam_(exam) {}

  void check(const ExaminedClient& client) {
    const Framework* framework = client.start.framework;
    if (client.is_cuda_too_new || client.start.is_optional()) return;
    // A smaller file may have extras for some GPUs, which the program does without on the others.
    std::vector<os::Path> own =
        framework != nullptr ? main_file_of(*framework) : files_with_kernels(client);
    for (const os::Path& file : own) judge(file, Owner::program, client, file == own[0]);
    for (const os::Path& file : client.today.libraries) {
      const CudaLibrary* library = cuda_library(to_text(file.filename()));
      if (library != nullptr && !library->is_optional)
        judge(file, Owner::library, client, library->wheel == "cublas");
    }
    if (client.today.cudnn) note_kernels(exam_, *client.today.cudnn);
  }

 private:
  uint64_t size_of_kernels(const os::Path& file) {
    const auto [size, is_new] = sizes_.try_emplace(file.native());
    try {
      if (is_new) size->second = LibraryFile(file)->section(".nv_fatbin").value_or(Range{}).size;
    } catch (const BadFile&) {
      return 0;  // The system needs no table of sections.
    }
    return size->second;
  }

  // Of its process, apart from NVIDIA's. The one with the most is first.
  std::vector<os::Path> files_with_kernels(const ExaminedClient& client) {
    std::vector<os::Path> files;
    const Resolution process = resolve(client.start.process, exam_.planner.files);
    for (const Module& each : process.modules) {
      if (!is_nvidias(to_text(each.file.filename())) && size_of_kernels(each.file) != 0)
        files.push_back(each.file);
    }
    std::ranges::stable_sort(files, std::greater{},
                             [&](const os::Path& each) { return size_of_kernels(each); });
    return files;
  }

  // The one with the most kernels, if any has some.
  const std::vector<os::Path>& main_file_of(const Framework& framework) {
    const auto [files, is_new] = main_files_.try_emplace(&framework);
    if (!is_new) return files->second;
    uint64_t most = 0;
    for (const auto& [name, binary] : exam_.found.target.binaries) {
      if (is_nvidias(name) || !framework.owns(binary.file)) continue;
      if (const uint64_t size = size_of_kernels(binary.file); size > most) {
        most = size;
        files->second = {binary.file};
      }
    }
    return files->second;
  }

  // Each file is read once.
  const std::vector<JudgedKernels>& verdicts_on(const os::Path& file, Owner owner) {
    std::error_code error;
    const auto [verdicts, is_new] = verdicts_.try_emplace(weakly_canonical(file, error));
    for (const int gpu : is_new ? kinds_of(gpus_) : std::set<int>{}) {
      try {
        LibraryFile library(file);
        const auto kernels = judge_kernels(library, {gpu, gpus_.cuda_major, gpus_.cuda_minor});
        if (kernels && !(owner == Owner::library && is_only_a_stub(*kernels))) {
          verdicts->second.push_back({file.lexically_normal(), owner, gpu, *kernels});
          exam_.found.kernels.push_back(verdicts->second.back());
        }
      } catch (const BadFile& problem) {
        exam_.add({Severity::unseen, cause::Unread{{file, problem.what()}}}, to_text(file));
      }
    }
    return verdicts->second;
  }

  void judge(const os::Path& file, Owner owner, const ExaminedClient& client, bool is_needed) {
    const std::vector<JudgedKernels>& verdicts = verdicts_on(file, owner);
    const bool runs_nowhere = std::ranges::all_of(verdicts, [](const JudgedKernels& each) {
      return each.kernels.run == Kernels::Run::none && !each.kernels.runs_in_part;
    });
    for (const JudgedKernels& each : verdicts) {
      if (each.kernels.run == Kernels::Run::jit) note_compiling(exam_, each.file);
      if (each.kernels.run != Kernels::Run::none) continue;
      const bool is_fatal = is_needed && runs_nowhere && !client.start.has_run();
      const Framework* framework = client.start.framework;
      exam_.add({is_fatal ? Severity::problem : Severity::unseen,
                 cause::KernelsDoNotRun{each},
                 is_fatal && framework != nullptr && !each.kernels.needs_newer_driver
                     ? exam_.adviser.other_build(*framework)
                     : Steps{},
                 {&client.start}},
                to_text(each.file));
    }
  }

  Examination& exam_;
  const Gpus& gpus_ = exam_.found.machine.gpus;
  std::map<os::Path::string_type, uint64_t> sizes_;
  std::map<const Framework*, std::vector<os::Path>> main_files_;
  std::map<os::Path, std::vector<JudgedKernels>> verdicts_;
};

}  // namespace

void check_kernels(Examination& exam) {
  if (exam.found.machine.gpus.architectures.empty()) return;
  KernelCheck check(exam);
  for (const ExaminedClient& client : exam.found.clients) check.check(client);
}

// cuDNN chooses among its kernels by the GPU, so its support counts, and not each container.
void note_kernels(Examination& exam, const Installation& cudnn) {
  const os::Path file = cudnn.front.lexically_normal();
  if (cudnn.gpu_code.native.empty() ||
      std::ranges::count(exam.found.kernels, file, &JudgedKernels::file) != 0)
    return;
  for (const int gpu : kinds_of(exam.found.machine.gpus)) {
    Gpus one = exam.found.machine.gpus;
    one.architectures = {gpu};
    const Fit fit = fit_of(cudnn.gpu_code, one);
    const Kernels::Run run = fit == Fit::native   ? Kernels::Run::native
                             : fit == Fit::partly ? Kernels::Run::jit
                                                  : Kernels::Run::none;
    const JudgedKernels& judged = exam.found.kernels.emplace_back(
        JudgedKernels{file, Owner::cudnn, gpu, {run, false, false, cudnn.gpu_code}});
    if (run == Kernels::Run::jit) note_compiling(exam, file);
    if (run == Kernels::Run::none && fit_of(cudnn.gpu_code, exam.found.machine.gpus) == Fit::partly)
      exam.add({Severity::note, cause::KernelsDoNotRun{judged}}, to_text(file));
  }
}

}  // namespace cudnnshim::cli
