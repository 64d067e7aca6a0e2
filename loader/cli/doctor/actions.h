// What the doctor can propose to do by hand. commands.h gives the command that does it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "loader/cli/target/installers.h"

namespace cudnnshim::cli {

namespace action {

struct RemovePackage {
  std::string name;
  bool operator==(const RemovePackage&) const = default;
};
struct GetPackage {
  Package package;
  bool is_for_store = true;  // Or for the target's Python.
  bool is_again = false;
  bool operator==(const GetPackage&) const = default;
};
struct GetCondaPackage {
  std::string spec;
  os::Path prefix{};  // Empty for the activated environment.
  bool is_again = false;
  bool operator==(const GetCondaPackage&) const = default;
};
// Another build of a framework.
struct GetBuild {
  std::string spec, index;
  bool operator==(const GetBuild&) const = default;
};
// The same release, over the files of another package.
struct Reinstall {
  std::string spec;
  bool operator==(const Reinstall&) const = default;
};
struct SetAside {
  os::Path file;
  bool operator==(const SetAside&) const = default;
};
struct TakeOffSearchPath {
  std::vector<os::Path> folders;
  bool operator==(const TakeOffSearchPath&) const = default;
};
struct UseCudnn {
  os::Path folder;
  bool operator==(const UseCudnn&) const = default;
};
struct ReportVersion {
  Version version;
  bool operator==(const ReportVersion&) const = default;
};
struct InstallShim {
  os::Path cudnn{};  // Empty where the shim would choose it by itself.
  bool operator==(const InstallShim&) const = default;
};
// For what has no command by hand.
struct Fix {
  bool operator==(const Fix&) const = default;
};
struct RunWithShim {
  int level = 0;                     // 0 where `run` sees it by itself.
  std::vector<std::string> command;  // Empty where the program is not known.
  bool operator==(const RunWithShim&) const = default;
};
struct EnlargeKernelCache {
  bool operator==(const EnlargeKernelCache&) const = default;
};
struct Reboot {
  bool operator==(const Reboot&) const = default;
};

// In the order in which they are carried out.
using Any = std::variant<RemovePackage, GetPackage, GetCondaPackage, GetBuild, Reinstall, SetAside,
                         TakeOffSearchPath, UseCudnn, ReportVersion, InstallShim, Fix, RunWithShim,
                         EnlargeKernelCache, Reboot>;

}  // namespace action

// Empty where no command can help.
using Steps = std::vector<action::Any>;

// Adds those that it does not have yet, each in its place.
void add_to(Steps& steps, const Steps& more);

}  // namespace cudnnshim::cli
