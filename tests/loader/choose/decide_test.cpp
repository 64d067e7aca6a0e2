#include "loader/choose/decide.h"

#include <doctest/doctest.h>

#include <functional>

#include "loader/formats/names.h"

namespace cudnnshim::loader {
namespace {

using Kind = Supply::Kind;
using Purpose = Policy::Purpose;

Installation cudnn_of(Version release) {
  const os::Path folder = release.text();
  Installation cudnn{
      folder / front_name(release.major), folder / base_name(release.major), release.major, {}};
  cudnn.version = release;
  cudnn.gpu_code = {{release.major == 9 ? 75 : 50, 80}, {}, 12};
  return cudnn;
}

// A row changes a client for cuDNN 8 that gets nothing, on a machine with no cuDNN.
using Change = std::function<void(Situation&)>;

Change has(Version release) {
  return [=](Situation& s) { s.installations.push_back(cudnn_of(release)); };
}

Change gets(
    Version release, const std::function<void(Installation&)>& flaw = [](Installation&) {}) {
  return [=](Situation& s) {
    Installation cudnn = cudnn_of(release);
    cudnn.is_todays = !s.has_shim;
    flaw(cudnn);
    s.today = s.installations.emplace_back(cudnn);
    s.request.defect = Defect::none;
  };
}

void has_shim(Situation& s) { s.has_shim = true; }
void links(Situation& s) { s.request.is_linked = true; }
void can_go_on(Situation& s) { s.has_fallback = true; }
void is_for_9(Situation& s) { s.needs.level = 9; }
void on_pascal(Situation& s) { s.needs.gpus.architectures = {61}; }
void takes_9_20(Situation& s) { s.needs.accepted = Accepted{Version{9, 20}}; }
void may_use_newer(Situation& s) { s.newer.use = NewerFunction::Use::possible; }
void uses_newer(Situation& s) { s.newer.use = NewerFunction::Use::certain; }
void is_cut(Installation& cudnn) { cudnn.faults = {{"part", "it is cut short"}}; }
void crashes(Installation& cudnn) { cudnn.has_failed_trial = true; }
void lacks_cublas(Installation& cudnn) { cudnn.missing_cublas = "cublasLt"; }
void is_named_by_user(Installation& cudnn) { cudnn.is_named = true; }

constexpr Version eight{8, 9, 7};
constexpr Version nine{9, 16, 0};
constexpr Version faulty{9, 10, 2};

Supply decided(Situation::Kind kind, const std::string& name, const std::vector<Change>& changes,
               Policy policy) {
  Situation s{kind, {name}, {8, 12, {}, {}}};
  s.needs.gpus.architectures = {86};
  s.needs.gpus.cuda_major = 12;
  for (const Change& change : changes) change(s);
  return decide(s, policy);
}

TEST_CASE("which cuDNN is fetched") {
  const auto on = [](int gpu) -> Change {
    return [=](Situation& s) { s.needs.gpus.architectures = {gpu}; };
  };
  const auto wishes = [](const char* typed) -> Change {
    return [=](Situation& s) {
      s.wish = Wish{Releases::parse(typed).value_or(Releases{}), 0, true};
    };
  };
  const Change for_cuda_11 = [](Situation& s) { s.needs.cuda_major = 11; };
  const Change nine_comes = [](Situation& s) {
    s.coming = {{nullptr, 12, {{9, 20}, {}}, {{9, 20}, {}}}};
  };
  const Change without_gpu = [](Situation& s) { s.needs.gpus = {}; };
  const std::vector<std::pair<std::vector<Change>, std::string>> rows{
      {{}, os::is_on_arm ? "cu12>=9.16,!=9.23.*" : "cu12<9.0"},
      {{without_gpu}, "cu12>=9.16"},
      {{on(120)}, "cu12>=9.16"},
      {{on(120), for_cuda_11}, "cu12>=9.16"},
      {{nine_comes}, "cu12>=9.20"},
      {{is_for_9, nine_comes}, "cu12>=9.20"},
      {{gets(eight), wishes("9.20")}, "cu12>=9.20,<9.21"},
      {{has(nine), wishes("9.10.2")}, "cu12==9.10.2.*"},
      {{on(120), wishes("9.6")}, ""},
      {{is_for_9, wishes("8")}, ""}};
  for (const auto& row : rows) {
    const Supply supply =
        decided(Situation::Kind::cudnn, front_name(8), row.first, {Purpose::repair});
    CHECK((supply.package ? supply.package->spec().substr(13) : "") == row.second);
  }
}

TEST_CASE("what a request for cuDNN gets") {
  struct Row {
    std::string what;
    std::vector<Change> changes;
    Kind repair, install, run;
    Shortfall shortfall;
    Version chosen{};  // In a repair.
  };
  using enum Supply::Kind;
  using enum Shortfall;
  const std::vector<Row> rows{
      {"its own works", {gets(eight), has(nine)}, keep, shim, shim, none},
      {"there is none", {}, fetch, shim, keep, absent},
      {"there is none, and it is linked", {links}, fetch, shim, shim, absent},
      {"its major is elsewhere", {has(nine), has(eight)}, shim, shim, shim, absent, eight},
      {"only a later major is", {has(nine)}, shim, shim, shim, absent, nine},
      {"only an earlier major is", {is_for_9, has(eight)}, fetch, shim, keep, absent},
      {"it would go on to another", {has(nine), can_go_on}, shim, shim, keep, absent, nine},
      {"its own is damaged", {gets(eight, is_cut), has(nine)}, shim, shim, shim, incomplete, nine},
      {"its own crashes", {gets(eight, crashes)}, fetch, shim, shim, failed_trial},
      {"its own lacks cuBLAS",
       {gets(eight, lacks_cublas)},
       shim,
       shim,
       shim,
       lacks_companion,
       eight},
      {"its own is another major", {gets(nine)}, shim, shim, shim, other_major, nine},
      {"its own misfits", {is_for_9, gets(nine), on_pascal}, fetch, shim, shim, misfit},
      {"its own is too old for it",
       {is_for_9, takes_9_20, gets(nine)},
       fetch,
       shim,
       shim,
       version_refused},
      {"nothing can fit", {is_for_9, takes_9_20, on_pascal}, blocked, shim, keep, absent},
      {"only a faulty one is there", {has(faulty)}, fetch, shim, shim, absent},
      {"its own is faulty", {is_for_9, gets(faulty), has(nine)}, keep, shim, shim, none},
      {"our choice is faulty",
       {has_shim, gets(faulty), has(nine)},
       shim,
       shim,
       keep,
       known_fault,
       nine},
      {"the user's choice is faulty",
       {has_shim, gets(faulty, is_named_by_user)},
       keep,
       shim,
       keep,
       none},
      {"it may use a newer function",
       {is_for_9, gets(nine), may_use_newer},
       keep,
       keep,
       keep,
       none},
      {"it uses one that is elsewhere",
       {is_for_9, has(nine), uses_newer},
       file,
       file,
       keep,
       absent,
       nine},
      {"it uses one that is nowhere", {is_for_9, uses_newer, links}, fetch, blocked, keep, absent},
  };
  for (const Row& row : rows) {
    INFO(row.what);
    const auto under = [&](Purpose purpose) {
      return decided(Situation::Kind::cudnn, "cudnn", row.changes, {purpose});
    };
    const Supply repair = under(Purpose::repair);
    CHECK(repair.kind == row.repair);
    CHECK(repair.shortfall == row.shortfall);
    CHECK((repair.gives() ? repair.cudnns.at(0).installation.version : Version{}) == row.chosen);
    CHECK(under(Purpose::install).kind == row.install);
    CHECK(under(Purpose::run).kind == row.run);
  }
}

TEST_CASE("a faulty release is replaced or tolerated when that is asked for") {
  const auto kind = [](const std::vector<Change>& changes, Policy::Faulty how) {
    return decided(Situation::Kind::cudnn, "cudnn", changes, {Purpose::repair, how}).kind;
  };
  CHECK(kind({is_for_9, gets(faulty)}, Policy::Faulty::replaced) == Kind::fetch);
  CHECK(kind({has(faulty)}, Policy::Faulty::tolerated) == Kind::shim);
}

TEST_CASE("the shim's search ends only at the program's own cuDNN, if that is usable") {
  const auto kind = [](const std::vector<Change>& changes) {
    return decided(Situation::Kind::cudnn, "cudnn", changes, {Purpose::backend}).kind;
  };
  CHECK(kind({gets(eight)}) == Kind::keep);
  CHECK(kind({gets(eight, is_cut)}) == Kind::file);
  CHECK(kind({has(eight)}) == Kind::file);
  CHECK(kind({}) == Kind::blocked);
}

TEST_CASE("what a request for a part or a companion gets") {
  struct Row {
    std::string what, name;
    std::vector<Change> changes;
    Kind kind;
    os::Path file{};
  };
  const Change is_found = [](Situation& s) { s.request.defect = Defect::none; };
  const Change is_near = [](Situation& s) { s.nearby = "near"; };
  const Change by_cudnn = [](Situation& s) { s.is_asked_by_cudnn = true; };
  const Change after_alias = [](Situation& s) { s.has_alias_loaded = true; };
  const Change left_alone = [](Situation& s) { s.is_served = false; };
  const std::string part = part_name("adv_infer", 8);
  const std::string npp = cuda_name("nppig", 11);
  const std::vector<Row> rows{
      {"the chosen cuDNN has it",
       part,
       {has(eight)},
       Kind::file,
       cudnn_of(eight).file_of("adv_infer")},
      {"that is of another major", part, {has(nine)}, Kind::shim},
      {"an alias is loaded", part, {has(eight), after_alias}, Kind::shim},
      {"other parts are loaded", part, {has(nine), is_near}, Kind::file, "near"},
      {"its level is not served", part, {has(nine), left_alone}, Kind::keep},
      {"cuDNN opens it and finds it", part, {by_cudnn, is_found, is_near}, Kind::keep},
      {"cuDNN does not find it", part, {by_cudnn, is_near}, Kind::file, "near"},
      {"the system has it", npp, {is_found, is_near}, Kind::keep},
      {"it is off the path", npp, {is_near}, Kind::file, "near"},
      {"the client has another", npp, {is_near, can_go_on}, Kind::keep},
      {"it is nowhere", npp, {}, Kind::fetch},
      {"it has no wheel", library_name("cublas", 10), {}, Kind::blocked},
  };
  for (const Row& row : rows) {
    INFO(row.what);
    const Supply supply =
        decided(row.name == part ? Situation::Kind::part : Situation::Kind::companion, row.name,
                row.changes, {Purpose::repair});
    CHECK(supply.kind == row.kind);
    CHECK((supply.file == row.file));
    CHECK((supply.package ? supply.package->spec() : "") ==
          (row.kind == Kind::fetch ? "nvidia-npp-cu11" : ""));
  }
}

}  // namespace
}  // namespace cudnnshim::loader
