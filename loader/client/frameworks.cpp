#include "loader/client/frameworks.h"

#include <algorithm>
#include <array>

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/python.h"

namespace cudnnshim::loader {
namespace {

using FrameworkRelease = std::pair<int, int>;

// Tested build configurations, each from that release on, for one whose files name only the major.
struct Build {
  FrameworkRelease release;
  const char* cudnn;
  const char* cuda;
};
constexpr std::array<Build, 13> tensorflow_builds{{{{2, 18}, "9.3", "12.5"},
                                                   {{2, 16}, "8.9", "12.3"},
                                                   {{2, 15}, "8.9", "12.2"},
                                                   {{2, 14}, "8.7", "11.8"},
                                                   {{2, 12}, "8.6", "11.8"},
                                                   {{2, 5}, "8.1", "11.2"},
                                                   {{2, 4}, "8.0", "11.0"},
                                                   {{2, 1}, "7.6", "10.1"},
                                                   {{2, 0}, "7.6", "10.0"},
                                                   {{1, 13}, "7.4", "10.0"},
                                                   {{1, 5}, "7.0", "9.0"},
                                                   {{1, 3}, "6", "8.0"},
                                                   {{1, 0}, "5.1", "8.0"}}};

// Lists are separated by spaces. A step of a path may end in *. Files are below the first folder.
struct Known {
  std::string_view name, module;
  std::string_view folders;        // In site-packages.
  std::string_view distributions;  // How their metadata's folders start.
  std::string_view for_cpu{};      // The same, for builds that have a package of their own.
  std::string_view facts{};        // The file in which the keys give its versions.
  std::string_view cuda_key{}, cudnn_key{}, package_key{};
  std::span<const Build> builds{};

  bool can_do_without_cudnn = false;
  bool refuses_older_minor = false;
  FrameworkRelease refuses_later_minor_until{};

  std::string_view main_library{}, first_library{};
  std::string_view other_openers{};  // In site-packages.
  std::string_view opens{};  // What it opens by names that it puts together, unless it links them.
  FrameworkRelease opens_curand_until{}, opens_bare_names_until{};
  bool shows_names = false;
  std::string_view optional_file{};
  std::string_view preload_mark{};   // If __init__.py has this, it loads NVIDIA's wheels itself.
  std::string_view other_folders{};  // $ stands for CUDA_PATH.

  std::string_view when_missing{}, when_refusing{};
  bool follows_pin = true;  // Or else it has brought a cuDNN of its own.
};

constexpr std::array<Known, 7> known_frameworks{{
    {.name = "PyTorch",
     .module = "torch",
     .folders = "torch",
     .distributions = "torch-",
     .facts = "version.py",
     .cuda_key = "\ncuda",
     .refuses_older_minor = true,
     .first_library = "lib/libtorch_global_deps.so",
     .preload_mark = os::by_system("_preload_cuda_deps", ""),
     .when_refusing = "cuDNN version incompatibility",
     .follows_pin = os::by_system(true, false)},
    {.name = "TensorFlow",
     .module = "tensorflow",
     .folders = "tensorflow_core tensorflow",
     .distributions = "tensorflow_gpu- tensorflow- tf_nightly-",
     .for_cpu = "tensorflow_cpu- tensorflow_intel-",
     .facts = "python/platform/build_info.py",
     .cuda_key = "cuda_version",
     .cudnn_key = "cudnn_version",
     .builds = tensorflow_builds,
     .refuses_older_minor = true,
     .refuses_later_minor_until = {1, 8},
     .main_library = "libtensorflow_framework.so* python/_pywrap_tensorflow_internal.*",
     .opens = "cudnn cudart cublas cublasLt cufft curand cusolver cusparse",
     .opens_curand_until = {2, 12},
     .when_missing = "Cannot dlopen some GPU libraries",
     .when_refusing = "Loaded runtime CuDNN library: {} but source was compiled with",
     .follows_pin = os::by_system(true, false)},
    {.name = "JAX",
     .module = "jax",
     .folders = "jax_plugins/xla_cuda* jax_cuda1* jaxlib",
     .distributions = "jax_cuda",
     .for_cpu = "jaxlib-",
     .refuses_older_minor = true,
     .main_library = "xla_cuda_plugin.so",
     .other_openers = "jax_cuda1*/_* jax_cuda1*/cuda_plugin* jaxlib/cuda/_*",
     .opens = "cudnn cudart cublas cublasLt cufft cusparse",
     .preload_mark = "_load_nvidia_libraries",
     .when_missing = "Unable to load ... Is it installed?",
     .when_refusing = "Outdated cuDNN installation found"},
    {.name = "onnxruntime",
     .module = "onnxruntime",
     .folders = "onnxruntime",
     .distributions = "onnxruntime_gpu-",
     .for_cpu = "onnxruntime-",
     .facts = "capi/build_and_package_info.py",
     .cuda_key = "cuda_version",
     .package_key = "package_name",
     .main_library = "capi/libonnxruntime_providers_cuda.so capi/onnxruntime_providers_cuda.dll",
     .opens = "cudnn cufft",
     .optional_file = "tensorrt"},
    {.name = "CTranslate2",
     .module = "ctranslate2",
     .folders = "ctranslate2.libs ctranslate2",
     .distributions = "ctranslate2-",
     .main_library = "libctranslate2* ctranslate2.dll",
     .shows_names = true,
     .other_folders = os::by_system("", "$/bin"),
     .when_missing = "Library {} is not found or cannot be loaded"},
    {.name = "PaddlePaddle",
     .module = "paddle",
     .folders = "paddle",
     .distributions = "paddlepaddle_gpu-",
     .for_cpu = "paddlepaddle-",
     .facts = "version/__init__.py",
     .cuda_key = "\ncuda_version",
     .cudnn_key = "\ncudnn_version",
     .main_library = "libs/libphi_core.so libs/libphi.so base/libpaddle.* fluid/libpaddle.*",
     .opens = "cudnn cublas",
     .opens_bare_names_until = {3, 0},
     .preload_mark = os::by_system("FLAGS_cudnn_dir", "site_cuda_base_path"),
     .other_folders = os::by_system("/usr/local/cuda/lib64", "$/bin"),
     .when_missing = "The third-party dynamic library ({}) that Paddle depends on is not "
                     "configured correctly"},
    {.name = "CuPy",
     .module = "cupy",
     .folders = "cupy cupy_backends",
     .distributions = "cupy",
     .facts = ".data/_wheel.json",
     .cuda_key = "\"cuda\"",
     .can_do_without_cudnn = true,
     .other_folders =
         os::by_system("~/.cupy/cuda_lib/*/cudnn/*/lib", "~/.cupy/cuda_lib/*/cudnn/*/bin $/bin")},
}};

// What exists of a list's paths.
std::vector<os::Path> matches(const os::Path& root, std::string_view list) {
  std::vector<os::Path> all;
  for (const std::string& pattern : split_list(list, ' ')) {
    std::vector<os::Path> found{root};
    for (const os::Path& step : to_path(pattern)) {
      const std::string text = to_text(step);
      std::vector<os::Path> next;
      for (const os::Path& folder : found) {
        const std::vector<os::Path> more = text == "$" ? paths_in_variable("CUDA_PATH")
                                           : text.ends_with('*')
                                               ? entries_of(folder, text.substr(0, text.size() - 1))
                                               : std::vector{folder / with_home(step)};
        std::ranges::copy_if(more, std::back_inserter(next), is_there);
      }
      found = std::move(next);
    }
    for (os::Path& path : found) all.push_back(path.make_preferred());
  }
  return all;
}

// The word or version behind `key`, and behind the next of `dividers` on that line.
std::string value_after(std::string_view text, std::string_view key, const char* dividers) {
  const size_t at = key.empty() ? std::string_view::npos : text.find(key);
  if (at == std::string_view::npos) return {};
  std::string_view rest = text.substr(at + key.size());
  rest = rest.substr(0, rest.find_first_of(";\r\n"));
  rest.remove_prefix(std::min(rest.find_first_of(dividers), rest.size()));
  rest.remove_prefix(std::min(rest.find_first_not_of(",:= '\""), rest.size()));
  return std::string(rest.substr(0, rest.find_first_of(" '\"),}")));
}

std::string metadata_of(std::string_view distributions, const os::Path& packages) {
  std::string all;
  for (const std::string& start : split_list(distributions, ' ')) {
    for (const os::Path& folder : entries_of(packages, start)) {
      all += '\n' + text_of(folder / "METADATA");
    }
  }
  return all;
}

FrameworkRelease release_in(const std::string& version) {
  return {leading_number(version), leading_number(version.substr(version.find('.') + 1))};
}

// Its own word comes first: conda and NVIDIA build it with others than its makers do.
void read_versions(const Known& known, const std::string& facts, const std::string& metadata,
                   Framework& framework) {
  constexpr std::string_view pin = "\nRequires-Dist: nvidia-cudnn-cu";
  framework.version = value_after('\n' + facts, "\n__version__", "=");
  if (framework.version.empty()) framework.version = value_after(metadata, "\nVersion", ":");
  const auto fact = [&](std::string_view key) {
    std::string value = value_after('\n' + facts, key, "=");
    if (value.empty()) value = value_after('\n' + facts, key, ",:");  // As in a dictionary.
    if (value.starts_with("64_")) value.erase(0, 3);                  // As on Windows.
    return leading_number(value) != 0 ? value : "";
  };
  const std::string cudnn = fact(known.cudnn_key);
  const std::string cuda = fact(known.cuda_key);
  const FrameworkRelease release = release_in(framework.version);
  const auto build = std::ranges::find_if(
      known.builds, [&](const Build& each) { return each.release <= release; });
  const bool has_build = build != known.builds.end();

  if (known.follows_pin) framework.cudnn = value_after(metadata, pin, "=");
  if (framework.cudnn.empty() && has_build) framework.cudnn = build->cudnn;
  if (!cudnn.empty() && leading_number(cudnn) != leading_number(framework.cudnn)) {
    framework.cudnn = cudnn;
  }
  const size_t pinned = metadata.find(pin);
  framework.cuda = has_build && cuda.find('.') == std::string::npos ? build->cuda : cuda;
  // Metadata is the same for a build for the CPU, which only the facts tell.
  const bool is_told_by_facts = known.main_library.empty();
  if (cuda.empty() && pinned != std::string::npos && !is_told_by_facts) {
    const int major = leading_number(std::string_view(metadata).substr(pinned + pin.size()));
    if (major != leading_number(framework.cuda)) framework.cuda = std::to_string(major);
  }
  if (const auto built = Version::parse(framework.cudnn); built && known.refuses_older_minor) {
    // The last minors of 5 and 6 have no later ones.
    const bool is_exact = release < known.refuses_later_minor_until && built->major == 7;
    framework.accepted = {{built->major, built->minor}, is_exact};
  }
}

std::vector<Names> names_opened(const Known& known, const Framework& framework,
                                const std::string& metadata) {
  const bool is_bare =
      os::has_bare_names && release_in(framework.version) < known.opens_bare_names_until;
  // One that names NVIDIA's wheels names all that it needs.
  const bool names_wheels = metadata.find("\nRequires-Dist: nvidia-") != std::string::npos;
  std::vector<Names> all;
  for (const std::string& stem : split_list(known.opens, ' ')) {
    const CudaLibrary* library = cuda_library(library_name(stem, 0));
    const int level = leading_number(framework.cudnn);
    std::string name = library != nullptr ? library->name_in(leading_number(framework.cuda))
                       : level != 0       ? front_name(level)
                                          : "";
    if (is_bare) name = "lib" + stem + ".so";
    const bool is_needed =
        library == nullptr || !names_wheels ||
        metadata.find("nvidia-" + std::string(library->wheel)) != std::string::npos;
    if (stem == "curand" && release_in(framework.version) >= known.opens_curand_until) continue;
    if (!name.empty() && is_needed) all.push_back({name});
  }
  return all;
}

std::optional<Framework> read_framework(const Known& known, const os::Path& packages,
                                        const std::vector<os::Path>& folders) {
  if (folders.empty()) return std::nullopt;
  Framework framework;
  framework.name = known.name;
  framework.module = known.module;
  framework.folders = folders;
  framework.checks_cudnn = known.refuses_older_minor;
  framework.can_do_without_cudnn = known.can_do_without_cudnn;
  const std::string facts = known.facts.empty() ? "" : text_of(folders[0] / known.facts);
  const std::string metadata = metadata_of(known.distributions, packages);
  read_versions(known, facts, metadata, framework);
  std::vector<os::Path> libraries = matches(folders[0], known.main_library);
  // An import library or a stub for type checkers may have an extension's stem.
  std::erase_if(libraries,
                [](auto& file) { return !os::has_binary_name(to_text(file.filename())); });
  // Its release alone tells what it opens.
  if (libraries.empty() && !known.builds.empty()) libraries.push_back(folders[0] / known.facts);
  // A build for the CPU.
  if (value_after(facts, "is_cuda_build", ",:=") == "False" ||
      (libraries.empty() && !known.main_library.empty()) ||
      (framework.cuda.empty() && (libraries.empty() || !known.cudnn_key.empty()))) {
    return std::nullopt;
  }
  if (!libraries.empty()) framework.main_library = libraries[0];
  for (const os::Path& file : matches(folders[0], known.first_library))
    framework.first_library = file;
  framework.other_openers = matches(packages, known.other_openers);
  std::erase_if(framework.other_openers, [](auto& file) { return file.extension() != ".so"; });
  framework.opens = names_opened(known, framework, metadata);
  framework.package = value_after(metadata, "\nName", ":");
  // Its metadata and its library for CUDA stay, but nothing loads that any more.
  if (const std::string last = value_after(facts, known.package_key, "=");
      !metadata.empty() && last == known.name) {
    framework.overwritten_by = last;
    framework.version = value_after(metadata, "\nVersion", ":");
  }
  framework.shows_names = known.shows_names;
  framework.optional_file = known.optional_file;
  framework.preloads_wheels =
      !known.preload_mark.empty() &&
      text_of(folders[0] / "__init__.py").find(known.preload_mark) != std::string::npos;
  framework.preloads_as_last_resort = !known.first_library.empty();
  framework.other_folders = matches(packages, known.other_folders);
  framework.when_missing = known.when_missing;
  framework.when_refusing = known.when_refusing;
  return framework;
}

bool is_in_any(const os::Path& file, const std::vector<os::Path>& folders) {
  return std::ranges::any_of(folders, [&](const os::Path& each) {
    return file.native().starts_with(each.native()) && is_inside(file, each);
  });
}

}  // namespace

bool Framework::owns(const os::Path& file) const { return is_in_any(file, folders); }

bool Framework::is_optional(const os::Path& file) const {
  return !optional_file.empty() &&
         to_text(file.filename()).find(optional_file) != std::string::npos;
}

void Framework::take_built_cudnn(Version built) {
  cudnn = built.text();
  if (checks_cudnn)
    accepted = {{built.major, built.minor}, accepted && accepted->is_only_that_minor};
}

std::vector<Framework> cpu_builds_in(const os::Path& packages) {
  std::vector<Framework> found;
  for (const Known& known : known_frameworks) {
    const std::string metadata =
        metadata_of(known.for_cpu, packages) + metadata_of(known.distributions, packages);
    if (metadata.empty() || !is_there(packages / known.module / "__init__.py")) continue;
    Framework& framework = found.emplace_back();
    framework.name = known.name;
    framework.module = known.module;
    framework.is_for_cuda = false;
    framework.checks_cudnn = known.refuses_older_minor;
    framework.folders = matches(packages, known.folders);
    framework.version = value_after(metadata, "\nVersion", ":");
    framework.package = value_after(metadata, "\nName", ":");
  }
  return found;
}

std::vector<Framework> frameworks_in(const os::Path& packages) {
  std::vector<Framework> found;
  for (const Known& known : known_frameworks) {
    if (auto framework = read_framework(known, packages, matches(packages, known.folders))) {
      found.push_back(std::move(*framework));
    }
  }
  return found;
}

std::optional<Accepted> accepted_by(const os::Path& client) {
  const os::Path file = client.lexically_normal();
  const os::Path packages = package_folder_of(file);
  if (packages.empty()) return std::nullopt;
  for (const Known& known : known_frameworks) {
    if (!known.refuses_older_minor) continue;
    const std::vector<os::Path> folders = matches(packages, known.folders);
    if (!is_in_any(file, folders)) continue;
    if (const auto framework = read_framework(known, packages, folders)) return framework->accepted;
  }
  return std::nullopt;
}

}  // namespace cudnnshim::loader
