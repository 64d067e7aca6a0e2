// What the doctor can find. wording.h turns it into text.
#pragma once

#include <chrono>
#include <variant>

#include "loader/choose/known_faults.h"
#include "loader/cli/doctor/actions.h"
#include "loader/cli/target/needs.h"
#include "loader/find/installation.h"
#include "loader/os/command.h"

namespace cudnnshim::cli {

namespace cause {

using loader::Installation;

// Of these the report needs to know no more than it does.
enum class Plain {
  no_gpu,
  gpus_hidden,
  gpu_order_assumed,
  no_nvml,
  no_cuda_driver,
  driver_fails,
  no_client,
  only_source,
  command_failed,
  name_not_seen,
  version_not_seen,
  static_client,
  works_without_shim,
  no_nvrtc,
  depends_on_call_order,
};

struct StubDriver {
  os::Path file;
};
struct CudaTooNew {
  int cuda_major;
};
struct NoUsableCudnn {
  std::vector<loader::Problem> passed_over;
};
struct GetsNoCudnn {
  loader::Gap gap;  // Of the front, or of a part.
  int level;
  os::Path elsewhere;  // A cuDNN that would do.
};
struct Incomplete {
  Installation cudnn;
};
struct Misfit {
  Installation cudnn;
};
struct OtherMajor {
  Installation cudnn;
  int level;
};
struct VersionRefused {
  Version told;
  os::Path front;
  loader::Accepted accepted;
};
struct AbsentFunctions {
  os::Path front;
  std::vector<std::string> names;
};
struct FailedTrial {
  Installation cudnn;
  os::Finished child;
  std::chrono::seconds limit;
};
struct MissingLibraries {
  enum class Where { nowhere, off_the_path, not_cudas };
  std::vector<loader::Gap> gaps;
  Where where;
};
struct NoMachineCode {
  Installation cudnn;
};
struct ComputesWrongly {
  Installation cudnn;
  loader::KnownFault fault;
};
struct NoCublas {
  Installation cudnn;
};
// What would go wrong for a program that used the chosen cuDNN without the shim.
struct Hazard {
  enum class Kind { off_search_path, stray_part, no_zlib } kind;
  os::Path file;
};
struct Unread {
  loader::Problem file;
};
struct InstallUndone {
  std::string how;
};

using Any =
    std::variant<Plain, StubDriver, CudaTooNew, NoUsableCudnn, GetsNoCudnn, Incomplete, Misfit,
                 OtherMajor, VersionRefused, AbsentFunctions, FailedTrial, MissingLibraries,
                 NoMachineCode, ComputesWrongly, NoCublas, Hazard, Unread, InstallUndone>;

}  // namespace cause

enum class Severity {
  detail,  // A note that only the long report has.
  note,
  unseen,  // It may hide a problem.
  problem,
};

struct Finding {
  Severity severity;
  cause::Any cause;
  Plan fix{};
  std::vector<const ClientNeeds*> clients{};  // All that share it.
};

}  // namespace cudnnshim::cli
