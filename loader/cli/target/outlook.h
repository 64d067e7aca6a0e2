// What the shim would find and choose for a client.
#pragma once

#include "loader/cli/target/today.h"
#include "loader/loader.h"
#include "loader/places/companions.h"

namespace cudnnshim::cli {

struct Outlook {
  loader::Host host;
  loader::Survey survey;
  loader::Companions companions;
};

// `noted` is what lies beside the client's copy of the shim.
loader::Host host_for(const ClientNeeds& needs, const Today& today, const Target& target,
                      loader::Remembered noted);

// Most clients of a target look in the same places, so each outlook is worked out once.
class Outlooks {
 public:
  explicit Outlooks(const loader::Gpus& gpus) : gpus_(gpus) {}

  // `only` stands for CUDNNSHIM_PATH.
  const Outlook& of(int level, const loader::Host& host, const std::vector<os::Path>& only);

 private:
  const loader::Gpus& gpus_;
  std::map<std::string, Outlook> known_;
};

// A fitting file for a library that the client asks for, wherever the machine has one.
std::optional<os::Path> locate_for(const ClientNeeds& needs, const std::string& name,
                                   const Outlook& outlook, const Target& target);

}  // namespace cudnnshim::cli
