#include <iostream>

#include "loader/cli/run/in_front.h"
#include "loader/cli/target/outlook.h"
#include "loader/cli/target/own_files.h"
#include "loader/client/today.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

// The client's own front will ask for its parts, and those for cuBLAS. Returns whether the shim can
// answer as the parts, which it cannot for a real cuDNN of that major: they would call it back.
bool serve_own_front(const Target& target, const ClientNeeds& needs) {
  const int level = needs.client->level;
  const loader::Gpus gpus = loader::query_gpus();
  Outlooks outlooks(gpus);
  const Outlook& outlook = outlooks.of(level, host_for(needs, today_of(needs), target, {}),
                                       paths_in_variable("CUDNNSHIM_PATH"));
  const loader::Installation* cudnn = outlook.survey.best();
  if (cudnn == nullptr || cudnn->major != level) {
    if (level == 8) put_first("PATH", shim_file(8).parent_path() / "parts");
    return level == 8;
  }
  put_last("PATH", cudnn->folder());
  const std::string cublas = loader::library_name("cublasLt", cudnn->gpu_code.cuda_major);
  if (const auto file = outlook.companions.locate(cublas, cudnn->base))
    put_last("PATH", file->parent_path());
  return false;
}

// Windows looks beside a client before it looks on PATH, and Python does not look on PATH at all.
void handle_own_front(const Target& target, const ClientNeeds& needs) {
  const Client& client = *needs.client;
  const std::optional<os::Path> given = todays_front(client);
  const bool is_beside = given && given->parent_path() == client.library.file.parent_path();
  if (is_beside && loader::is_shim_file(*given)) return;
  if (is_beside && !exists(given->parent_path() / loader::base_name(client.level)) &&
      serve_own_front(target, needs)) {
    return;
  }
  if (!is_beside && (target.kind != Target::Kind::python || client.linking == Linking::by_name))
    return;
  std::cerr << "[cudnnshim] warning: " << to_text(client.library.file) << " does not look for "
            << client.cudnn_name
            << " on PATH first, and bypasses the shim unless `cudnnshim install` has been run\n";
}

}  // namespace

void handle_own_fronts(const Levels& levels, const Target& target) {
  for (const ClientNeeds& needs : needs_of(target)) {
    const Client& client = *needs.client;
    if (client.linking != Linking::to_shim && levels.numbers.contains(client.level)) {
      handle_own_front(target, needs);
    }
  }
}

void put_in_front_by_dll_path(const Levels& levels) {
  for (const int level : levels.numbers) put_first("PATH", shim_file(level).parent_path());
}

}  // namespace cudnnshim::cli
