#include "shim/base/status.h"

#include <doctest/doctest.h>

namespace cudnnshim {
namespace {

int at(int level, int status) { return status_at(level, static_cast<Status>(status)); }

TEST_CASE("exact statuses come before categories") {
  CHECK(at(8, 2000) == 3);
  CHECK(at(8, 2001) == 5);
  CHECK(at(8, 2008) == 3);
  CHECK(at(8, 3007) == 6);
  CHECK(at(8, 3002) == 9);
  CHECK(at(8, 4003) == 2);
  CHECK(at(8, 4004) == 2);
  CHECK(at(8, 5003) == 8);
  CHECK(at(8, 1002) == 14);
}

TEST_CASE("a status that a level lacks becomes the nearest that it has") {
  CHECK(at(7, 1002) == 1);
  CHECK(at(7, 14) == 1);
  CHECK(at(6, 3008) == 11);
  CHECK(at(5, 3008) == 9);
  CHECK(at(8, 3999) == 9);
}

TEST_CASE("no failure ever becomes success, or a number that the level does not know") {
  for (int level = 4; level <= 8; ++level) {
    for (int status = -5; status < 8000; ++status) {
      const int shown = at(level, status);
      if ((shown == 0) != (status == 0) || enum_info(Status{}).name(shown, level) == nullptr) {
        FAIL("level ", level, " shows ", status, " as ", shown);
      }
    }
  }
}

TEST_CASE("every status of 8 survives the trip through 9") {
  for (int status = 0; status <= 14; ++status) CHECK(at(8, at(9, status)) == status);
  CHECK(at(9, 3) == 2000);
}

}  // namespace
}  // namespace cudnnshim
