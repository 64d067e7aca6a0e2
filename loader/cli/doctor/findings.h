// What the doctor can find, and what it can propose. wording.h turns them into text.
#pragma once

#include <chrono>
#include <variant>

#include "loader/choose/known_faults.h"
#include "loader/cli/target/target.h"
#include "loader/find/installation.h"
#include "loader/os/command.h"

namespace cudnnshim::cli {

namespace cause {

using loader::Installation;

struct NoGpu {};
struct NoClient {};
struct NoUsableCudnn {
  std::vector<loader::Problem> passed_over;
};
struct BadPart {
  loader::Problem part;
};
struct Misfit {
  Installation cudnn;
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
struct OlderThanLevel {
  Installation cudnn;
  int level;
};
struct FailedTrial {
  Installation cudnn;
  os::Finished child;
  std::chrono::seconds limit;
};
struct OffSearchPath {
  os::Path folder;
};
struct StrayPart {
  os::Path file;
};
struct NoZlib {
  os::Path part;
};
struct StaticClient {
  const Client* client;
};
struct UnknownFunction {
  const Client* client;
  std::string function;
};
struct WorksWithoutShim {
  const Client* client;
};
struct GetsOtherCudnn {
  const Client* client;
  os::Path front;
};
struct GetsNoCudnn {
  const Client* client;
};
struct InstallUndone {
  std::string how;
};

using Any = std::variant<NoGpu, NoClient, NoUsableCudnn, BadPart, Misfit, NoMachineCode,
                         ComputesWrongly, NoCublas, OlderThanLevel, FailedTrial, OffSearchPath,
                         StrayPart, NoZlib, StaticClient, UnknownFunction, WorksWithoutShim,
                         GetsOtherCudnn, GetsNoCudnn, InstallUndone>;

}  // namespace cause

namespace action {

struct None {};
struct GetFittingCudnn {};
struct GetAgain {
  loader::Installation cudnn;
};
struct GetCublas {
  int cuda_major;
};
struct PutShimInFront {};

using Any = std::variant<None, GetFittingCudnn, GetAgain, GetCublas, PutShimInFront>;

}  // namespace action

enum class Severity { note, problem };

struct Finding {
  Severity severity;
  cause::Any cause;
  action::Any fix{};
};

}  // namespace cudnnshim::cli
