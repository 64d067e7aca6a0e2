#include "loader/resolve/origin.h"

#include <algorithm>
#include <array>

#include "loader/os/conventions.h"

namespace cudnnshim::loader {
namespace {

using os::Origin;

enum class Chooser { system, user, shim };

struct OriginFacts {
  Origin origin;
  Chooser chooser;
  bool is_shipped;
  const char* text;
};

constexpr auto origins = std::to_array<OriginFacts>({
    {Origin::own_path, Chooser::system, true, "the program's RPATH or RUNPATH"},
    {Origin::rpath, Chooser::system, true, "RPATH"},
    {Origin::runpath, Chooser::system, true, "RUNPATH"},
    {Origin::client_folder, Chooser::system, true, "beside the file that uses it"},
    {Origin::program_folder, Chooser::system, true, "beside the program"},
    {Origin::library_path, Chooser::system, false, os::search_variable},
    {Origin::working_folder, Chooser::system, false, "the working folder"},
    {Origin::loader_cache, Chooser::system, false, "loader cache"},
    {Origin::system_folder, Chooser::system, false, "system folder"},
    {Origin::dll_folder, Chooser::system, true, "add_dll_directory"},
    {Origin::preloading, Chooser::system, true, "loaded by the package"},
    {Origin::framework, Chooser::system, true, "the package's own search"},
    {Origin::by_path, Chooser::system, false, "by its path"},
    {Origin::loaded, Chooser::system, false, "loaded already"},
    {Origin::watched, Chooser::system, false, "seen in the run"},
    {Origin::supplied, Chooser::shim, false, "given by cudnnshim"},
    {Origin::shim_path, Chooser::user, false, "CUDNNSHIM_PATH"},
    {Origin::remembered, Chooser::user, false, "named in cudnnshim.conf"},
    {Origin::cudnn_path, Chooser::user, false, "CUDNN_PATH"},
    {Origin::cudnn_root, Chooser::user, false, "CUDNN_ROOT"},
    {Origin::cudnn_home, Chooser::user, false, "CUDNN_HOME"},
    {Origin::easybuild_root, Chooser::user, false, "EBROOTCUDNN"},
    {Origin::conda_prefix, Chooser::user, false, "CONDA_PREFIX"},
    {Origin::cuda_home, Chooser::user, false, "CUDA_HOME"},
    {Origin::cuda_path, Chooser::user, false, "CUDA_PATH"},
    {Origin::loaded_front, Chooser::shim, true, "loaded already"},
    {Origin::loaded_parts, Chooser::shim, false, "already loaded"},
    {Origin::beside_client, Chooser::shim, true, "beside the file that uses it"},
    {Origin::python_packages, Chooser::shim, true, "the running Python's packages"},
    {Origin::python_conda, Chooser::shim, true, "the running Python's conda"},
    {Origin::beside_shim, Chooser::shim, false, "beside cudnnshim"},
    {Origin::shim_packages, Chooser::shim, false, "the packages beside cudnnshim's"},
    {Origin::store, Chooser::shim, false, "cudnnshim's store"},
    {Origin::toolkit, Chooser::shim, false, "CUDA Toolkit"},
    {Origin::nvidia_folder, Chooser::shim, false, "NVIDIA's cuDNN folder"},
    {Origin::driver_folder, Chooser::shim, false, "an older driver's folder"},
});
static_assert(origins.size() == static_cast<size_t>(Origin::driver_folder) + 1);

const OriginFacts& facts_of(Origin origin) {
  return *std::ranges::find(origins, origin, &OriginFacts::origin);
}

}  // namespace

bool is_systems(Origin origin) { return facts_of(origin).chooser == Chooser::system; }

bool is_named(Origin origin) { return facts_of(origin).chooser == Chooser::user; }

bool is_shipped(Origin origin) { return facts_of(origin).is_shipped; }

std::string origin_text(const os::Place& place) {
  return (place.is_below ? "below " : "") + std::string(facts_of(place.origin).text);
}

}  // namespace cudnnshim::loader
