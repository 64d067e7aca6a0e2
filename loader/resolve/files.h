// All that resolve() knows of a machine, so that a test can give a table in its place.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "loader/formats/library_file.h"
#include "loader/os/conventions.h"
#include "loader/os/listing.h"
#include "loader/os/search_path.h"

namespace cudnnshim::loader {

struct FileFacts {
  Defect defect = Defect::none;
  std::string reason{};
  Headers headers{};
  SymbolVersions versions{};
  bool is_shim = false;
  decltype(os::Entry::identity) identity{};
};

class Files {
 public:
  Files(os::Format format, std::vector<os::Path> subfolders)
      : format(format), subfolders(std::move(subfolders)) {}
  virtual ~Files() = default;

  // The answer lasts as long as the view does.
  [[nodiscard]] virtual const FileFacts& facts_of(const os::Path& file) const = 0;
  [[nodiscard]] virtual bool is_folder(const os::Path& path) const = 0;
  // With no link in it.
  [[nodiscard]] virtual os::Path real(const os::Path& path) const = 0;
  // The files that the loader cache has for a name.
  [[nodiscard]] virtual std::vector<os::Path> cached(const std::string& name) const = 0;
  // The value of $LIB or $PLATFORM.
  [[nodiscard]] virtual std::string token(std::string_view name) const = 0;

  os::Format format;                 // Which says whose rules hold: glibc's or Windows'.
  std::vector<os::Path> subfolders;  // Tried in each folder before the folder itself.
};

// This machine. It reads each file once, so it is for one thread, and does not see later changes.
class Disk : public Files {
 public:
  Disk() : Files(os::format, os::subfolders_for_processor()) {}

  [[nodiscard]] const FileFacts& facts_of(const os::Path& file) const override;
  [[nodiscard]] bool is_folder(const os::Path& path) const override;
  [[nodiscard]] os::Path real(const os::Path& path) const override;
  [[nodiscard]] std::vector<os::Path> cached(const std::string& name) const override;
  [[nodiscard]] std::string token(std::string_view name) const override;

 private:
  FileFacts absent_{Defect::absent};
  mutable std::map<os::Path::string_type, FileFacts> facts_;
  mutable std::map<os::Path::string_type, bool> folders_;
  mutable std::optional<os::LoaderCache> cache_;
};

}  // namespace cudnnshim::loader
