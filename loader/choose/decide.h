// The second step: what a request is to get. It is pure, and every way in asks it.
#pragma once

#include <optional>
#include <vector>

#include "loader/choose/package.h"
#include "loader/choose/ranking.h"
#include "loader/client/newer_functions.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::loader {

struct Policy {
  enum class Purpose {
    backend,  // The shim chooses the real cuDNN behind it.
    run,      // The shim in front wherever that does no harm, for one start.
    install,  // The same for good.
    repair,   // Only what fails, and that may be fetched.
  };
  // What becomes of a release that is known to compute wrongly.
  enum class Faulty { not_chosen, replaced, tolerated };

  Purpose purpose;
  Faulty faulty = Faulty::not_chosen;
  bool is_level_named = false;    // So the user knows that no newer function is used.
  bool fetches_own_major = true;  // Until that has turned out not to be on offer.
};

// The releases of cuDNN to which the user has kept a repair.
struct Wish {
  [[nodiscard]] bool has(const Installation& cudnn) const;

  Releases releases{};
  int cuda_major = 0;
  bool is_for_all = false;  // Also for a client that works.
  os::Path folder{};        // That it must be in, so that none can be fetched.
};

// The first way in which a cuDNN does not do for a client.
enum class Shortfall {
  none,
  absent,
  other_major,
  incomplete,
  misfit,
  version_refused,
  lacks_functions,
  failed_trial,
  known_fault,
  lacks_companion,
  not_wished_for,
};

// One request, with all the facts that bear on it.
struct Situation {
  enum class Kind { cudnn, part, companion };

  Kind kind;
  Lookup request;
  Needs needs{};
  bool has_fallback = false;  // When it fails, the client goes on to a name that the system has.
  std::vector<Installation> installations{};  // Those of the machine.

  // Of cuDNN. Behind the shim, `today` is that one's choice.
  std::optional<Installation> today{};
  bool has_shim = false;
  bool links_parts = false;
  NewerFunction newer{};
  std::optional<Wish> wish{};
  std::vector<Package> coming{};  // What is fetched for any client, the most demanding first.

  // Of a part or a companion: a file of that name which goes with the asker.
  std::optional<os::Path> nearby{};

  // Of a part.
  bool is_asked_by_cudnn = false;
  bool is_served = true;  // The shim stands in front of its major.
  bool has_alias_loaded = false;
};

struct Supply {
  enum class Kind {
    keep,  // The system's answer stands, even if that is a failure.
    file,
    shim,  // That level's, or under another name an alias of it.
    fetch,
    blocked,
  };

  [[nodiscard]] bool gives() const { return kind == Kind::file || kind == Kind::shim; }

  Kind kind = Kind::keep;
  Lookup request{};
  int level = 0;
  os::Path file{};
  std::optional<Package> package{};
  Shortfall shortfall = Shortfall::none;  // Of today's cuDNN.
  bool is_shim_too_old = false;           // For a function that the client uses.
  std::vector<Candidate> cudnns{};        // Those that would do, best first.
};

Supply decide(const Situation& situation, const Policy& policy);

// Of one that the shim would run on, or with no shim of one that the client gets itself.
Shortfall shortfall_of(const Installation& cudnn, const Needs& needs, bool has_shim);

// What the client is told of it, if that is known.
std::optional<Version> told_version(const Installation& cudnn, const Needs& needs, bool has_shim);

// The cuDNN to fetch for a client.
Fitting fitting_for(const Needs& needs, Releases wanted = {});

}  // namespace cudnnshim::loader
