#include "loader/choose/decide.h"

#include <algorithm>

#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

using Purpose = Policy::Purpose;
using Use = NewerFunction::Use;

// For a level that is about to get the shim, which can be told the one minor that a client takes.
std::vector<Candidate> usable_for(const Situation& s) {
  Needs needs = s.needs;
  if (needs.accepted && needs.accepted->is_only_that_minor) needs.told = needs.accepted->oldest;
  std::vector<Candidate> usable = ranked(s.installations, s.needs);
  std::erase_if(usable, [&](const Candidate& each) {
    return shortfall_of(each.installation, needs, true) != Shortfall::none ||
           (s.wish && !s.wish->has(each.installation));
  });
  return usable;
}

bool is_our_choice(const Installation& cudnn, const Policy& policy) {
  return policy.faulty == Policy::Faulty::replaced || !(cudnn.is_named || cudnn.is_todays);
}

void choose_backend(const Situation& s, Supply& supply) {
  supply.cudnns = ranked(s.installations, s.needs);
  supply.kind = supply.cudnns.empty()                             ? Supply::Kind::blocked
                : is_kept(supply.cudnns[0].installation, s.needs) ? Supply::Kind::keep
                                                                  : Supply::Kind::file;
}

// What worked stays, and so does a failure that the program is built to go on from.
void choose_for_run(const Situation& s, const Policy& policy, Supply& supply) {
  const bool is_answered = s.request.is_found();
  supply.is_shim_too_old =
      s.newer.use == Use::certain || (s.newer.use == Use::possible && !policy.is_level_named);
  supply.cudnns = usable_for(s);
  // A program that links cuDNN dies without it, and the shim at least says why.
  const bool helps = is_answered
                         ? !s.installations.empty()
                         : s.request.is_linked || (!s.has_fallback && !supply.cudnns.empty());
  if (helps && !s.has_shim && !supply.is_shim_too_old) supply.kind = Supply::Kind::shim;
}

// A client that the shim is too old for gets a real cuDNN of its own major.
void give_best(const Situation& s, Supply& supply) {
  if (supply.is_shim_too_old) {
    std::erase_if(supply.cudnns,
                  [&](auto& each) { return each.installation.major != s.needs.level; });
  }
  if (supply.cudnns.empty()) return;
  supply.kind = supply.is_shim_too_old ? Supply::Kind::file : Supply::Kind::shim;
  supply.file = supply.cudnns[0].installation.front;
}

void choose_for_install(const Situation& s, Supply& supply) {
  supply.is_shim_too_old = s.newer.use != Use::none;
  if (supply.is_shim_too_old && supply.shortfall == Shortfall::none) return;
  supply.kind = s.newer.use == Use::certain ? Supply::Kind::blocked : Supply::Kind::shim;
  supply.cudnns = usable_for(s);
  // The next start may lack the variable or the mount through which it finds them today.
  std::stable_partition(supply.cudnns.begin(), supply.cudnns.end(), [&](const Candidate& each) {
    return s.links_parts && each.installation.is_shipped &&
           each.installation.major == s.needs.level;
  });
  give_best(s, supply);
}

// The major that the client was tested with, where a sound release of it fits.
Fitting fitting_to_fetch(const Situation& s, const Policy& policy, Version oldest) {
  if (s.wish) {
    if (!s.wish->folder.empty()) return {};
    Needs needs = s.needs;
    if (s.wish->cuda_major != 0) needs.cuda_major = s.wish->cuda_major;
    return fitting_for(needs, {std::max(oldest, s.wish->releases.oldest), s.wish->releases.end});
  }
  Fitting newest = fitting_for(s.needs, {oldest, {}});
  if (!policy.fetches_own_major || newest.major <= s.needs.level ||
      s.needs.gpus.architectures.empty())
    return newest;
  Fitting own = fitting_for(s.needs, {oldest, {s.needs.level + 1}});
  return own.has_sound && !own.pip.empty() ? own : newest;
}

// One that is fetched anyway, and serves wherever `own` would.
Package shared_with_others(const Package& own, const Situation& s) {
  const auto demand = [](const Package& each) {
    return std::pair(each.allowed.newest_major(), each.allowed.oldest);
  };
  for (const Package& each : s.coming) {
    const bool is_for_its_cuda =
        each.cuda_major == own.cuda_major || s.needs.cuda_major < CudaLibrary::first_cuda;
    if (is_for_its_cuda && demand(each) >= demand(own)) return each;
  }
  return own;
}

void choose_for_repair(const Situation& s, const Policy& policy, Supply& supply) {
  const auto is_faulty = [&](const Installation& cudnn) { return !is_sound(cudnn, s.needs.gpus); };
  const bool is_too_old = supply.shortfall == Shortfall::lacks_functions && s.today->version &&
                          s.today->major == levels.back();
  const Fitting fitting = fitting_to_fetch(
      s, policy, is_too_old ? Version{levels.back(), s.today->version->minor + 1} : Version{});
  const bool can_fetch_sound = policy.faulty != Policy::Faulty::tolerated && fitting.has_sound;
  supply.is_shim_too_old = s.newer.use != Use::none;
  supply.cudnns = usable_for(s);
  if (supply.shortfall == Shortfall::none && s.wish && s.wish->is_for_all && !s.wish->has(*s.today))
    supply.shortfall = Shortfall::not_wished_for;
  if (supply.shortfall == Shortfall::none && s.today && is_faulty(*s.today)) {
    std::erase_if(supply.cudnns, [&](auto& each) { return is_faulty(each.installation); });
    const bool is_ours_to_mend = s.has_shim || policy.faulty == Policy::Faulty::replaced;
    if (is_ours_to_mend && is_our_choice(*s.today, policy) &&
        (can_fetch_sound || !supply.cudnns.empty()))
      supply.shortfall = Shortfall::known_fault;
  }
  // The shim finds what cuDNN lacks.
  if (supply.shortfall == Shortfall::none && !s.has_shim && !supply.is_shim_too_old &&
      !s.today->missing_cublas.empty()) {
    supply.shortfall = Shortfall::lacks_companion;
  }
  if (supply.shortfall == Shortfall::none) return supply.cudnns.clear();
  std::erase_if(supply.cudnns, [&](const Candidate& each) {
    return can_fetch_sound && is_faulty(each.installation) &&
           is_our_choice(each.installation, policy);
  });
  give_best(s, supply);
  if (supply.gives()) return;
  const bool can_fetch =
      fitting.can_fetch && (!supply.is_shim_too_old || fitting.major == s.needs.level);
  supply.kind = can_fetch ? Supply::Kind::fetch : Supply::Kind::blocked;
  if (!can_fetch) return;
  const Package own = Package::of(fitting);
  supply.package = s.wish || supply.is_shim_too_old ? own : shared_with_others(own, s);
}

void choose_cudnn(const Situation& s, const Policy& policy, Supply& supply) {
  supply.shortfall = s.today ? shortfall_of(*s.today, s.needs, s.has_shim) : Shortfall::absent;
  switch (policy.purpose) {
    case Purpose::backend:
      return choose_backend(s, supply);
    case Purpose::run:
      return choose_for_run(s, policy, supply);
    case Purpose::install:
      return choose_for_install(s, supply);
    case Purpose::repair:
      return choose_for_repair(s, policy, supply);
  }
}

void give(const os::Path& file, const Situation& s, Supply& supply) {
  if (s.request.is_found() && s.request.file == file) return;
  supply.kind = Supply::Kind::file;
  supply.file = file;
}

// One installation's files stay together. Real parts find each other by name, so an alias of the
// shim would capture the calls between them.
void choose_part(const Situation& s, Supply& supply) {
  if (s.is_asked_by_cudnn) {
    if (s.nearby && ((s.is_served && s.request.is_linked) || !s.request.is_found()))
      give(*s.nearby, s, supply);
    return;
  }
  if (!s.is_served) return;
  if (s.nearby && !s.has_alias_loaded) return give(*s.nearby, s, supply);
  const std::vector<Candidate> best = ranked(s.installations, s.needs);
  if (!s.has_alias_loaded && best.empty() && s.request.is_found()) return;
  if (s.has_alias_loaded || best.empty() || best[0].installation.major != s.needs.level) {
    supply.kind = Supply::Kind::shim;
    return;
  }

  give(best[0].installation.file_of(LibraryName(to_path(s.request.name)).part()), s, supply);
}

void choose_companion(const Situation& s, const Policy& policy, Supply& supply) {
  if (s.request.is_found() || s.has_fallback) return;
  if (s.nearby) return give(*s.nearby, s, supply);
  if (s.request.is_optional) return;
  if (policy.purpose == Purpose::repair)
    supply.package = Package::with(s.request.name, s.needs.cuda_major, s.needs.gpus);
  supply.kind = supply.package ? Supply::Kind::fetch : Supply::Kind::blocked;
}

}  // namespace

bool Wish::has(const Installation& cudnn) const {
  if (!folder.empty()) return is_inside(cudnn.folder(), folder);
  return cudnn.version && releases.has(*cudnn.version) &&
         (cuda_major == 0 || cuda_major == cudnn.gpu_code.cuda_major);
}

Supply decide(const Situation& situation, const Policy& policy) {
  Supply supply{Supply::Kind::keep, situation.request, situation.needs.level};
  if (situation.kind == Situation::Kind::cudnn) choose_cudnn(situation, policy, supply);
  if (situation.kind == Situation::Kind::part) choose_part(situation, supply);
  if (situation.kind == Situation::Kind::companion) choose_companion(situation, policy, supply);
  return supply;
}

std::optional<Version> told_version(const Installation& cudnn, const Needs& needs, bool has_shim) {
  if (has_shim && needs.told) return needs.told;
  if (cudnn.major == needs.level) return cudnn.version;
  // Only level 7 has a client that tells its last release from another.
  return needs.level == 7 ? std::optional(Version{7, 6, 5}) : std::nullopt;
}

Shortfall shortfall_of(const Installation& cudnn, const Needs& needs, bool has_shim) {
  using enum Shortfall;
  if (has_shim ? cudnn.major < needs.level : cudnn.major != needs.level) return other_major;
  if (!cudnn.faults.empty()) return incomplete;
  if (fit_of(cudnn.gpu_code, needs.gpus) >= Fit::driver_too_old) return misfit;
  const std::optional<Version> told = told_version(cudnn, needs, has_shim);
  if (needs.accepted && told && needs.accepted->oldest.major == needs.level &&
      !needs.accepted->admits(*told))
    return version_refused;
  if (!cudnn.absent_functions.empty()) return lacks_functions;
  return cudnn.has_failed_trial ? failed_trial : none;
}

Fitting fitting_for(const Needs& needs, Releases wanted) {
  const Accepted accepted = needs.accepted.value_or(Accepted{});
  wanted.oldest = std::max({wanted.oldest, Version{needs.level},
                            accepted.is_only_that_minor ? Version{} : accepted.oldest});
  return fitting_release(needs.gpus, needs.cuda_major, wanted);
}

}  // namespace cudnnshim::loader
