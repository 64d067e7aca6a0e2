#include "loader/cli/doctor/work.h"

#include <algorithm>

#include "loader/cli/install/supply.h"

namespace cudnnshim::cli {
namespace {

void add_wish(const action::InstallShim& action, const ClientNeeds* needs, Work& work) {
  const auto [entry, is_new] = work.install.for_each.try_emplace(needs->client, Wish{false});
  if (is_new) work.clients.push_back(needs);
  Wish& wish = entry->second;
  wish.wants_shim |= action.wants_shim;
  if (!action.cudnn.empty()) add_once(wish.cudnn, action.cudnn);
}

}  // namespace

Work work_in(const Diagnosis& diagnosis) {
  Work work{{}, {diagnosis.machine.gpus, std::nullopt}, {}};
  // Nothing that is fetched mends a folder of cuDNN itself.
  if (diagnosis.target.kind == Target::Kind::cudnn) return work;
  // Nor is anything fetched for a client that would fail all the same.
  std::set<const ClientNeeds*> incurable;
  for (const Finding& finding : diagnosis.findings) {
    const bool is_of_cudnn = !std::holds_alternative<cause::MissingLibraries>(finding.cause);
    if (finding.severity == Severity::problem && finding.fix.empty() && is_of_cudnn) {
      incurable.insert(finding.clients.begin(), finding.clients.end());
    }
  }
  for (const auto& [needs, plan] : diagnosis.cures) {
    if (incurable.contains(needs)) continue;
    for (const action::Any& each : plan) {
      if (const auto* get = std::get_if<action::GetPackage>(&each))
        add_once(work.packages, get->package);
      const auto* install = std::get_if<action::InstallShim>(&each);
      if (install != nullptr && needs != nullptr) add_wish(*install, needs, work);
      if (install != nullptr && needs == nullptr) work.install.for_all = Wish{};
    }
  }
  return work;
}

}  // namespace cudnnshim::cli
