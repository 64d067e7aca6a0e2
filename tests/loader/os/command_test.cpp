#include "loader/os/command.h"

#include <doctest/doctest.h>

#include <array>

#include "loader/os/text.h"

namespace cudnnshim::os {
namespace {

TEST_CASE("in the command, an error of the file system names a file in any script") {
  std::array<char*, 1> arguments{};
  own_arguments(1, arguments.data());
  const char* name = "missing é 日本";
  CHECK_THROWS_WITH(static_cast<void>(file_size(to_path(name))), doctest::Contains(name));
}

}  // namespace
}  // namespace cudnnshim::os
