// The names of what `cudnnshim install` leaves in a target, and reading those files.
#pragma once

#include <string>
#include <string_view>

#include "loader/os/os.h"

namespace cudnnshim::cli {

inline constexpr std::string_view record_name = "cudnnshim-install.json";
inline constexpr std::string_view receipt_ending = ".cudnnshim-receipt";
// Of a file that is being written or deleted. After a kill it is rubbish.
inline constexpr std::string_view unfinished_ending = ".cudnnshim-unfinished";

// Of a file of ours that someone has changed.
inline constexpr std::string_view changed_ending = ".changed";
inline constexpr std::string_view zlib_name = "zlibwapi.dll";

os::Path backup_of(os::Path file);
os::Path receipt_of(const os::Path& file);
// The file's name with a number and that ending, which nothing has yet.
os::Path free_name(const os::Path& file, std::string_view ending);

// Whether install ever puts a file of this name anywhere, other than an edited one.
bool can_be_placed(const os::Path& file);

// Neither a link nor anything that could keep a reader waiting.
bool is_plain_file(const os::Path& file);
// Symbolic, or where there are none of those, hard.
bool is_link(const os::Path& file);
// Throws if it cannot be read.
std::string contents_of(const os::Path& file);
[[nodiscard]] bool write_file(const os::Path& file, const std::string& contents);

std::string fingerprint(const std::string& contents);
// Of its contents. Throws if it cannot be read.
std::string fingerprint_of(const os::Path& file);
std::string fingerprint_of_link(const os::Path& source);
// Without reading it, so only by its size.
bool may_have_fingerprint(const os::Path& file, const std::string& wanted);
bool has_fingerprint(const os::Path& file, const std::string& wanted);

// With the links to its folder followed, but not the file itself. Throws if that folder is missing.
os::Path in_real_folder(const os::Path& file);
// With forward slashes.
std::string name_below(const os::Path& folder, const os::Path& file);
// The same for all spellings that the system takes for one path.
std::string path_key(const os::Path& file);

}  // namespace cudnnshim::cli
