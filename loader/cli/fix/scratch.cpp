#include "loader/cli/fix/scratch.h"

#include <chrono>
#include <iostream>
#include <random>
#include <thread>

#include "loader/cli/install/files.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {
namespace {

constexpr const char* purpose_name = "kept-for.txt";

}  // namespace

Scratch::Scratch(const os::Path& store, std::string purpose) : purpose_(std::move(purpose)) {
  using namespace std::chrono_literals;
  // With no limit, since a download takes as long as it takes.
  for (auto waited = 0ms; !lock_.try_take(canonical(store)); waited += 20ms) {
    if (waited == 1s) std::cerr << "waiting for another command that is using the store\n";
    std::this_thread::sleep_for(20ms);
  }
  std::error_code error;
  for (const os::Path& left : entries_of(store, scratch_start)) {
    const std::string kept_for = text_of(left / purpose_name);
    if (kept_for.empty()) {
      remove_all(left, error);
    } else if (kept_for == purpose_ && remove(left / purpose_name, error)) {
      folder = left;
    }
  }
  if (!folder.empty()) return;
  // A new name, since the pip or curl of a command that was killed may still be writing.
  folder = store / (std::string(scratch_start) + std::to_string(std::random_device()()));
  if (!create_directory(folder, error)) {
    throw std::runtime_error("cannot write in " + to_text(store) + " (" + error.message() +
                             "): set " + loader::store_variable + " to another folder");
  }
}

Scratch::~Scratch() {
  std::error_code ignored;  // What stays is deleted by the next command.
  if (!is_kept_) remove_all(folder, ignored);
}

void Scratch::keep() { is_kept_ = write_file(folder / purpose_name, purpose_); }

void Scratch::delete_all_others() const {
  std::error_code ignored;
  for (const os::Path& each : entries_of(folder.parent_path(), scratch_start)) {
    if (each != folder) remove_all(each, ignored);
  }
}

}  // namespace cudnnshim::cli
