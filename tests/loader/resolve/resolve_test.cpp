// A test for each rule of the two loaders. test_against_the_loader.py checks the rules themselves.
#include "loader/resolve/resolve.h"

#include <doctest/doctest.h>

#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

using enum os::Origin;

// With drives on Windows, so that its paths are whole there too.
os::Path at(const std::string& path) { return absolute(to_path(path)).lexically_normal(); }

struct Table : Files {
  explicit Table(os::Format format = os::Format::elf) : Files(format, {"glibc-hwcaps/x86-64-v3"}) {
    process.program = at("/app/prog");
    process.path = {
        {at("/variable"), library_path}, {{}, loader_cache}, {at("/system"), system_folder}};
    if (format == os::Format::pe) {
      process.path = {{at("/system"), system_folder},
                      {at("/work"), working_folder},
                      {at("/variable"), library_path}};
    }
    add("/app/prog", {"libx"}).headers.is_program = true;
  }

  FileFacts& add(const std::string& file, Names needed = {}) {
    FileFacts& facts = files[at(file)];
    facts.headers = {to_text(to_path(file).filename()), std::move(needed)};
    facts.identity = {files.size()};
    return facts;
  }

  Headers& program() { return files.at(at("/app/prog")).headers; }

  // The last one for that name.
  [[nodiscard]] Lookup answer(const std::string& name = "libx") const {
    const Resolution resolution = resolve(process, *this);
    return *std::find_if(resolution.lookups.rbegin(), resolution.lookups.rend(),
                         [&](const Lookup& each) { return each.name == name; });
  }

  [[nodiscard]] bool gives(const std::string& file, os::Origin rule) const {
    const Lookup lookup = answer(to_text(to_path(file).filename()));
    return lookup.is_found() && lookup.file == at(file) && lookup.rule == rule;
  }

  [[nodiscard]] const FileFacts& facts_of(const os::Path& file) const override {
    static const FileFacts absent{Defect::absent};
    const auto known = files.find(real(file));
    return known != files.end() ? known->second : absent;
  }
  [[nodiscard]] bool is_folder(const os::Path& /*path*/) const override { return true; }
  [[nodiscard]] os::Path real(const os::Path& path) const override {
    os::Path whole;
    for (const os::Path& step : path) {
      whole = step == ".." ? whole.parent_path() : whole / step;
      if (links.contains(whole)) whole = links.at(whole);
    }
    return whole;
  }
  [[nodiscard]] std::vector<os::Path> cached(const std::string& name) const override {
    return name == "libx" ? std::vector{at("/cached/libx")} : std::vector<os::Path>{};
  }
  [[nodiscard]] std::string token(std::string_view name) const override { return lower_case(name); }

  Process process;
  std::map<os::Path, FileFacts> files;
  std::map<os::Path, os::Path> links;
};

TEST_CASE("glibc: the RPATH, the variable, the RUNPATH, the cache, and then its own folders") {
  Table t;
  t.program().runpath = "$ORIGIN/own";
  CHECK(t.answer().defect == Defect::absent);
  for (const auto& [file, rule] : {std::pair("/system/libx", system_folder),
                                   {"/cached/libx", loader_cache},
                                   {"/app/own/libx", runpath},
                                   {"/variable/libx", library_path}}) {
    t.add(file);
    CHECK(t.gives(file, rule));
  }
  std::swap(t.program().rpath, t.program().runpath);
  CHECK(t.gives("/app/own/libx", rpath));
}

TEST_CASE("glibc: a RUNPATH switches off the same file's RPATH") {
  Table t;
  t.program().rpath = "$ORIGIN/own";
  t.program().runpath = "$ORIGIN/other";
  t.add("/app/own/libx");
  CHECK(!t.answer().is_found());
}

TEST_CASE(
    "glibc: an RPATH is inherited, also past a library with a RUNPATH, which itself ignores it") {
  Table t;
  t.program().rpath = "$ORIGIN";
  t.add("/app/libx", {"liby", "libz"}).headers.runpath = "$ORIGIN/../other";
  t.add("/other/liby", {"libw"});
  t.add("/app/libz");
  t.add("/app/libw");
  CHECK(!t.answer("libz").is_found());
  CHECK(t.gives("/app/libw", rpath));
}

TEST_CASE("glibc: a RUNPATH is not inherited") {
  Table t;
  t.program().runpath = "$ORIGIN";
  t.add("/app/libx", {"liby"});
  t.add("/app/liby");
  CHECK(!t.answer("liby").is_found());
}

TEST_CASE("glibc: what is opened is looked for on the opener's path, and inherits nothing of it") {
  Table t;
  t.add("/variable/libx").headers.rpath = "$ORIGIN/own";
  t.add("/variable/own/liby", {"libz"});
  t.add("/variable/own/libz");
  t.process.requests = {{{"liby"}, at("/variable/libx")}};
  CHECK(t.gives("/variable/own/liby", rpath));
  CHECK(!t.answer("libz").is_found());
}

TEST_CASE("glibc: a program's $ORIGIN is behind its link, and a library's is the link's folder") {
  Table t;
  t.process.program = t.links.emplace(at("/bin/prog"), at("/app/prog")).first->first;
  t.program().runpath = "${ORIGIN}";
  t.links[at("/app/libx")] = at("/real/libx");
  t.add("/real/libx", {"liby"}).headers.runpath = "$ORIGIN";
  t.add("/real/liby");
  CHECK(t.gives("/app/libx", runpath));
  CHECK(!t.answer("liby").is_found());
}

TEST_CASE("glibc: two dots lead up from where a link to a folder leads") {
  Table t;
  t.program().runpath = "$ORIGIN/link/../lib";
  t.links[at("/app/link")] = at("/far/away");
  t.add("/app/lib/libx");
  t.add("/far/lib/libx");
  CHECK(t.gives("/far/lib/libx", runpath));
}

TEST_CASE("glibc: $LIB and $PLATFORM, also in the variable, and no longer word") {
  Table t;
  t.program().runpath = "$ORIGIN/$LIBRARY:$ORIGIN/$LIB/${PLATFORM}";
  t.add("/app/libRARY/libx");
  t.add("/app/lib/platform/libx");
  CHECK(t.gives("/app/lib/platform/libx", runpath));
  t.process.path[0].path = "$ORIGIN/$PLATFORM";
  t.add("/app/platform/libx");
  CHECK(t.gives("/app/platform/libx", library_path));
}

TEST_CASE("glibc: a subfolder for the processor comes before its folder") {
  Table t;
  t.add("/variable/libx");
  t.add("/variable/glibc-hwcaps/x86-64-v3/libx");
  CHECK(t.gives("/variable/glibc-hwcaps/x86-64-v3/libx", library_path));
}

TEST_CASE("glibc: a name with a slash is a path, and its file then answers to its own name") {
  Table t;
  t.program().needed = {"$ORIGIN/own/libx", "libx"};
  t.add("/app/own/libx");
  t.add("/variable/libx");
  CHECK(t.answer("$ORIGIN/own/libx").rule == by_path);
  CHECK(t.gives("/app/own/libx", loaded));
}

TEST_CASE("glibc: a link to another major can be opened, but lacks the versions that are linked") {
  Table t;
  t.add("/variable/libx9").versions.defined = {"X_9"};
  t.links[at("/variable/libx")] = at("/variable/libx9");
  CHECK(t.answer().is_found());
  t.files.at(at("/app/prog")).versions.needed = {{"libx", "X_8"}};
  CHECK(t.answer().defect == Defect::other_version);
  CHECK(t.answer().reason == "it is really libx9");
}

TEST_CASE(
    "an unreadable or foreign file is passed over and told of, and a damaged one ends the search") {
  for (const Defect defect : {Defect::unreadable, Defect::foreign, Defect::damaged}) {
    Table t;
    t.add("/variable/libx").defect = defect;
    CHECK(t.answer().defect == defect);
    t.add("/system/libx");
    CHECK(t.answer().is_found() == (defect != Defect::damaged));
  }
}

TEST_CASE("the first to ask, breadth first, decides for all") {
  Table t;
  t.program().needed = {"libx", "liby"};
  t.add("/variable/libx", {"libdeep"});
  t.add("/variable/libdeep", {"libz"}).headers.rpath = "$ORIGIN/deep";
  t.add("/variable/liby", {"libz"}).headers.rpath = "$ORIGIN/y";
  t.add("/variable/deep/libz");
  t.add("/variable/y/libz");
  CHECK(t.gives("/variable/y/libz", loaded));
}

TEST_CASE("what is loaded already, or preloaded, comes before any search") {
  Table t;
  t.add("/variable/libx");
  t.add("/first/libx");
  SUBCASE("preloaded") { t.process.preloads = {at("/first/libx")}; }
  SUBCASE("loaded") { t.process.loaded = {{at("/first/libx"), "libx", {}}}; }
  CHECK(t.gives("/first/libx", loaded));
}

TEST_CASE("names are tried in turn, and what we give or a run has shown holds") {
  Table t;
  t.add("/variable/libx");
  t.add("/other/libx");
  t.process.requests = {{{"libnone", "libx", "libnever"}, {}}};
  CHECK(resolve(t.process, t).lookups.size() == 2);
  t.process.requests.clear();
  t.process.seen = std::make_shared<FilesByName>(FilesByName{{"libx", ""}});
  CHECK(!t.answer().is_found());
  t.process.given = {{"libx", at("/other/libx")}};
  CHECK(t.gives("/other/libx", supplied));
}

TEST_CASE("Windows: beside the program, the system's folder, the working folder, and then PATH") {
  Table t(os::Format::pe);
  for (const auto& [file, rule] : {std::pair("/variable/libx", library_path),
                                   {"/work/libx", working_folder},
                                   {"/system/libx", system_folder},
                                   {"/app/libx", program_folder}}) {
    t.add(file);
    CHECK(t.gives(file, rule));
  }
}

TEST_CASE("Windows: a loaded DLL answers in any letter case, and an API set has no file") {
  Table t(os::Format::pe);
  t.program().needed = {"libx", "API-MS-win-core.dll", "LIBX"};
  t.add("/app/libx");
  CHECK(t.answer("LIBX").rule == loaded);
  CHECK(resolve(t.process, t).lookups.size() == 2);
}

TEST_CASE("Windows: a plug-in's imports are found beside it, and what it opens is not") {
  Table t(os::Format::pe);
  t.add("/plug/in", {"liby"});
  t.add("/plug/liby");
  t.add("/plug/libz");
  t.process.entries = {at("/plug/in")};
  t.process.requests = {{{"libz"}, at("/plug/in")}};
  CHECK(t.answer("liby").is_found());
  CHECK(!t.answer("libz").is_found());
}

TEST_CASE("Windows: a Python extension has the added folders in place of PATH") {
  Table t(os::Format::pe);
  t.add("/plug/in", {"liby", "libz"});
  t.add("/added/liby");
  t.add("/variable/libz");
  t.process.entries = {at("/plug/in")};
  t.process.dll_folders = {at("/added")};
  CHECK(t.gives("/added/liby", dll_folder));
  CHECK(!t.answer("libz").is_found());
}

}  // namespace
}  // namespace cudnnshim::loader
