// What the doctor can find. wording.h turns it into text.
#pragma once

#include <chrono>
#include <variant>

#include "loader/choose/known_faults.h"
#include "loader/cli/doctor/actions.h"
#include "loader/cli/target/start.h"
#include "loader/find/installation.h"
#include "loader/os/command.h"

namespace cudnnshim::cli {

struct JudgedKernels {
  enum class Owner { program, library, cudnn };

  os::Path file;
  Owner owner;
  int gpu;
  loader::Kernels kernels;
};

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
  overwritten,
  results_not_checked,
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
  loader::Lookup gap;  // Of the front, or of a part.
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
  std::vector<loader::Lookup> gaps;
  Where where;
};

struct KernelsDoNotRun {
  JudgedKernels first;
};
struct KernelsAreCompiled {
  std::vector<os::Path> files;
};
struct NotWishedFor {
  Installation cudnn;
};
struct WishCannotServe {};
struct ComputesWrongly {
  Installation cudnn;
  std::vector<loader::KnownFault> faults;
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
struct BadRecord {
  std::string why;
};
// What an earlier `install` or `fix` has left, and `fix` would change.
struct EarlierRepair {
  enum class State { undone, obsolete, links, start_up, outdated } state;
  std::vector<os::Path> files;
};
// Why a client's files cannot be changed.
struct OutOfReach {
  std::string why;
};
// A line of cudnnshim.conf that is not followed.
struct DroppedChoice {
  std::string why;
};

struct CpuBuild {
  const loader::Framework* framework;
};
// It has failed in a way that nothing else explains, or could not be tried.
struct ProbeStopped {
  const loader::Framework* framework;
  const Probe* probe;
};
struct TwoReleases {
  Clash clash;
};

using Any =
    std::variant<Plain, StubDriver, CudaTooNew, NoUsableCudnn, GetsNoCudnn, Incomplete, Misfit,
                 OtherMajor, VersionRefused, AbsentFunctions, FailedTrial, MissingLibraries,
                 KernelsDoNotRun, KernelsAreCompiled, NotWishedFor, WishCannotServe,
                 ComputesWrongly, NoCublas, Hazard, Unread, BadRecord, EarlierRepair, OutOfReach,
                 DroppedChoice, CpuBuild, ProbeStopped, TwoReleases>;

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
  Steps fix{};
  std::vector<const Start*> clients{};  // All that share it.
};

}  // namespace cudnnshim::cli
