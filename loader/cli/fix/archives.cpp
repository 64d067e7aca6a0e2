#include "loader/cli/fix/archives.h"

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "loader/cli/fix/entry.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/held_files.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

constexpr const char* address_variable = "CUDNNSHIM_ARCHIVES";
constexpr const char* archive_name = "archive";
constexpr const char* nvidias_address = "https://developer.download.nvidia.com/compute";
// For a mirror that lists no folders: the last manifest before each bound that a package can have.
constexpr const char* usual_manifests =
    "redistrib_8.7.0.json redistrib_9.7.1.json redistrib_9.10.2.json redistrib_9.28.1.json "
    "redistrib_11.8.0.json redistrib_12.9.1.json redistrib_13.0.2.json";

struct Archive {
  std::string address, sha256, version;
  uintmax_t size;
};

// The one that comes with Windows, since Git's tar, which is often on PATH, reads no zip files.
os::Path required_program(const std::string& name) {
  if (os::Path own = os::systems_program(name); is_there(own)) return own;
  if (const auto program = program_on_path(name)) return *program;
  throw std::runtime_error("NVIDIA's archives need " + name + ", which is not installed");
}

class Server {
 public:
  Server(const Package& package, const os::Path& scratch) : package_(package), scratch_(scratch) {
    folder_ = unwrapped(os::environment(address_variable).value_or(""));
    if (folder_.empty()) folder_ = nvidias_address;
    folder_.erase(folder_.find_last_not_of('/') + 1);
    folder_ += package.library != nullptr ? "/cuda/redist/" : "/cudnn/redist/";
  }

  // The newest that fits.
  [[nodiscard]] Archive find() const {
    const int cuda = package_.cuda_major;
    const loader::Releases of_cuda{{cuda}, {cuda + 1}};
    const bool is_cudnn = package_.library == nullptr;
    for (const auto& [version, name] : listed_manifests()) {
      const bool fits = is_cudnn ? package_.preferred.has(version) && version.major <= levels.back()
                                 : of_cuda.has(version);
      if (!fits) continue;
      const std::optional<Archive> archive = archive_in(name);
      if (archive && (package_.pinned.empty() || archive->version == package_.pinned))
        return *archive;
    }
    throw NotOffered(folder_ + " has no archive of it for " + os::platform_name());
  }

  void download(const Archive& archive, const os::Path& file) const {
    if (is_there(file) && os::sha256_of(file) == lower_case(archive.sha256)) return;
    std::cerr << archive.address << ", " << megabytes(archive.size) << '\n';
    const std::string ending =
        os::run_in_view(curl_, arguments_for(archive.address, file, {"--fail", "--progress-bar"}));
    if (!ending.empty())
      throw std::runtime_error("curl could not download " + archive.address + " (" + ending + ')');
    os::stays_in_use(file);
    if (os::sha256_of(file) != lower_case(archive.sha256)) {
      throw std::runtime_error(archive.address +
                               " does not have the SHA-256 that its manifest gives");
    }
  }

 private:
  static std::vector<std::string> arguments_for(const std::string& address, const os::Path& file,
                                                std::vector<std::string> words) {
    // A connection that carries nothing for a minute is given up.
    words.insert(words.end(), {"--location", "--globoff", "--connect-timeout", "30", "--speed-time",
                               "60", "--output", to_text(file), "--url", address});
    return words;
  }

  // Nothing if the server says that it has no such thing.
  [[nodiscard]] std::optional<std::string> page(const std::string& name) const {
    const os::Path file = scratch_ / "page";
    remove(file);
    const os::Finished curl =
        os::run_captured(curl_,
                         arguments_for(folder_ + name, file,
                                       {"--silent", "--show-error", "--write-out", "%{http_code}"}),
                         std::chrono::minutes(5));
    const int status = leading_number(curl.output);
    const bool is_absent = status == 404 || status == 403 ||
                           curl.ending == "exit code 37";  // The last for a file: address.
    if (is_absent) return std::nullopt;
    if (curl.ending.empty() && !curl.timed_out && status < 400) return text_of(file);
    const std::string why = status >= 400 ? "the server answered " + std::to_string(status)
                            : curl.timed_out
                                ? "no answer"
                                : split_list(curl.output + "\n" + curl.ending, '\n').front();
    throw std::runtime_error("cannot read " + folder_ + name + " (" + why + "). " +
                             address_variable + " can name a mirror");
  }

  [[nodiscard]] std::map<Version, std::string, std::greater<>> listed_manifests() const {
    const std::string start = "redistrib_";
    std::string text = page("").value_or("");
    if (text.find(start) == std::string::npos) text = usual_manifests;
    std::map<Version, std::string, std::greater<>> manifests;
    for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at + 1)) {
      const size_t from = at + start.size();
      const std::string number =
          text.substr(from, text.find_first_not_of("0123456789.", from) - from);
      std::vector<std::string> parts = split_list(number, '.');
      parts.resize(3);
      const Version version{leading_number(parts[0]), leading_number(parts[1]),
                            leading_number(parts[2])};
      if (version.major != 0) manifests.try_emplace(version, start + number + "json");
    }
    return manifests;
  }

  [[nodiscard]] std::optional<Archive> archive_in(const std::string& manifest) const {
    const std::optional<std::string> text = page(manifest);
    if (!text) return std::nullopt;
    try {
      const bool is_cudnn = package_.library == nullptr;
      nlohmann::json product =
          nlohmann::json::parse(*text)[std::string(is_cudnn ? "cudnn" : package_.library->archive)];
      nlohmann::json build = product[os::platform_name()];
      if (const std::string variant = "cuda" + std::to_string(package_.cuda_major);
          is_cudnn || build.contains(variant)) {
        build = nlohmann::json(build[variant]);
      }
      if (build.is_null()) return std::nullopt;
      return Archive{folder_ + build.at("relative_path").get<std::string>(), build.at("sha256"),
                     product.at("version"),
                     std::strtoull(build.at("size").get<std::string>().c_str(), nullptr, 10)};
    } catch (const nlohmann::json::exception&) {
      throw std::runtime_error(folder_ + manifest + " is not one of NVIDIA's manifests");
    }
  }

  const Package& package_;
  const os::Path& scratch_;
  os::Path curl_ = required_program("curl");
  std::string folder_;
};

bool leads_outside(const os::Path& name) {
  return name.has_root_path() || std::ranges::count(name, os::Path("..")) != 0;
}

// tar writes nothing outside its folder, but it may drop a leading slash and go on.
void unpack(const os::Path& file, const os::Path& folder, const std::string& address) {
  std::cerr << "Unpacking\n";
  remove_all(folder);
  create_directory(folder);
  // It is given no path of the user's, since Windows' own reads its arguments in the ANSI code
  // page.
  const os::Finished tar =
      os::run_captured(required_program("tar"),
                       {"-xvf", "../" + to_text(file.filename()), "--no-same-owner",
                        "--no-same-permissions", "--exclude=*.a"},
                       std::chrono::hours(2), folder);
  std::vector<std::string> complaints;
  bool is_unsafe = false;
  for (const std::string& line : split_list(tar.output, '\n')) {
    const bool is_complaint = line.find(": ") != std::string::npos;
    if (is_complaint && complaints.size() < 2) complaints.push_back(line);
    is_unsafe |= is_complaint ? line.find("Removing leading") != std::string::npos ||
                                    line.find("'..'") != std::string::npos
                              : leads_outside(to_path(line));
  }
  for (const auto& each : std::filesystem::recursive_directory_iterator(folder)) {
    is_unsafe |= each.is_symlink() && leads_outside(read_symlink(each));
  }
  if (is_unsafe) throw std::runtime_error(address + " has a path that leads outside its folder");
  if (!tar.ending.empty())
    throw std::runtime_error("tar could not unpack " + address + " (" + joined(complaints, " ") +
                             ')');
}

// They lie in lib, bin or bin/x64. A `stubs` folder has others of the same names, for linking.
void take_libraries(const os::Path& unpacked, const Package& package, const os::Path& into) {
  const os::Path folder = into / package.folder();
  create_directories(folder);
  for (const os::Path& top : entries_of(unpacked)) {
    for (const char* below : {"", "lib", "lib64", "bin", "bin/x64"}) {
      for (const os::Path& file : entries_of(top / below)) {
        const std::string name = to_text(file.filename());
        if (is_licence(name)) os::rename_patiently(file, into / file.filename());
        if (is_shared_library(name)) os::rename_patiently(file, folder / file.filename());
      }
    }
  }
}

}  // namespace

bool is_licence(const std::string& name) { return name.starts_with("LICENSE"); }

std::string megabytes(uintmax_t bytes) {
  return std::to_string((bytes + 999'999) / 1'000'000) + " MB";
}

bool has_archive(const os::Path& scratch) { return is_there(scratch / archive_name); }

void fetch_archive(const Package& package, const os::Path& scratch, const os::Path& into) {
  const auto [server, archive] = [&] {
    try {
      const Server asked(package, scratch);
      return std::pair(asked, asked.find());
    } catch (const NotOffered&) {
      throw;
    } catch (const std::runtime_error& failure) {
      throw NotOffered(failure.what(), false);
    }
  }();
  // Unpacked it is larger still.
  if (space(scratch).available / 2 < archive.size) {
    throw std::runtime_error("there is no room for an archive of " + megabytes(archive.size) +
                             " and its files");
  }
  const os::Path file = scratch / archive_name;
  server.download(archive, file);
  unpack(file, scratch / "unpacked", archive.address);
  take_libraries(scratch / "unpacked", package, into);
  const std::string version =
      archive.version.substr(0, archive.version.find_first_not_of("0123456789."));
  StoreEntry::record(into, version);
}

}  // namespace cudnnshim::cli
