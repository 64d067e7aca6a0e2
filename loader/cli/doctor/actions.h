// What the doctor can propose. commands.h gives the command that does it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "loader/cli/doctor/package.h"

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
  os::Path again_in{};  // The environment that has it already.
  bool operator==(const GetCondaPackage&) const = default;
};
struct Link {
  os::Path file, name;
  bool operator==(const Link&) const = default;
};
struct CopyLibraries {
  os::Path from, to;
  bool operator==(const CopyLibraries&) const = default;
};
struct SetAside {
  os::Path file;
  bool operator==(const SetAside&) const = default;
};
struct TakeOffSearchPath {
  os::Path folder;
  bool operator==(const TakeOffSearchPath&) const = default;
};
struct PutOnSearchPath {
  os::Path folder;
  bool operator==(const PutOnSearchPath&) const = default;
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
  os::Path cudnn{};                  // Empty where the shim would choose it by itself.
  bool wants_shim = true;            // Or else only the other libraries.
  bool is_for_some_clients = false;  // `install` would refuse, because of others.
  bool operator==(const InstallShim&) const = default;
};
struct RunWithShim {
  int level = 0;                     // 0 where `run` sees it by itself.
  std::vector<std::string> command;  // Empty where the program is not known.
  bool operator==(const RunWithShim&) const = default;
};
struct Reboot {
  bool operator==(const Reboot&) const = default;
};

// In the order in which they are carried out.
using Any = std::variant<RemovePackage, GetPackage, GetCondaPackage, Link, CopyLibraries, SetAside,
                         TakeOffSearchPath, PutOnSearchPath, UseCudnn, ReportVersion, InstallShim,
                         RunWithShim, Reboot>;

}  // namespace action

// Empty where no command can help.
using Plan = std::vector<action::Any>;

// Adds those that it does not have yet, each in its place.
void add_to(Plan& plan, const Plan& more);

}  // namespace cudnnshim::cli
