// Calls every forwarded, renamed and refused export of every library, on the fake backend that
// CUDNNSHIM_PATH names.
#include <doctest/doctest.h>

#include <map>
#include <numeric>

#include "loader/formats/names.h"
#include "loader/os/text.h"
#include "tests/stand_ins/control.h"
#include "tests/support/cudnn.h"

namespace cudnnshim::test {
namespace {

struct Call {
  std::string name;
  std::vector<uint64_t> arguments;
  friend bool operator==(const Call&, const Call&) = default;
};

// Calls with 1, 2, 3, ... as the bits of the arguments. Gives the status, or -1 for other results.
template <class Result, class... Parameters>
int call_with_numbers(os::Code code, Result (* /*type*/)(Parameters...), Call& sent) {
  sent.arguments.resize(sizeof...(Parameters));
  std::iota(sent.arguments.begin(), sent.arguments.end(), 1);
  const auto call = [&]<size_t... I>(std::index_sequence<I...>) {
    return reinterpret_cast<Result (*)(Parameters...)>(code)(from_bits<Parameters>(I + 1)...);
  };
  if constexpr (std::is_same_v<Result, Status>) {
    return call(std::index_sequence_for<Parameters...>{});
  } else {
    call(std::index_sequence_for<Parameters...>{});
    return -1;
  }
}

template <class Function>
int call_entry(const Cudnn& library, Call& sent) {
  sent.name = Function::info.name;
  return call_with_numbers(library.address(Function::info.name),
                           static_cast<typename Function::Type*>(nullptr), sent);
}

const std::vector<int (*)(const Cudnn&, Call&)> entries{
#define ENTRY(name) &call_entry<fn::name>,
#include "testing/entries.inc"
#undef ENTRY
};

std::vector<Call> received;
int answer = 0;

int intercepted_backend() {
  const os::Path folder = to_path(os::environment("CUDNNSHIM_PATH").value());
  const int major = to_text(folder.filename()).back() - '0';
  fake::control_of(absolute(folder / loader::base_name(major))).intercept =
      [](const char* name, const uint64_t* arguments, size_t count, int* status) {
        received.push_back({name, {arguments, arguments + count}});
        *status = answer;
        return true;
      };
  return major;
}

TEST_CASE("arguments arrive unchanged, and the status is the level's own") {
  const int backend = intercepted_backend();
  answer = backend == 9 ? 2000 : 3;
  std::map<std::string, Cudnn> libraries;
  int checked = 0;
  for (const PlanRow& row : plan()) {
    const Treatment treatment = row.treatment;
    if (row.backend != backend || treatment == Treatment::adapt || treatment == Treatment::own)
      continue;
    const int level = row.level;
    const std::string key = row.is_extended ? "extended" : 'v' + std::to_string(level);
    const Cudnn& library = libraries.try_emplace(key, shim_file(key), level).first->second;

    for (int round = 0; round < 2; ++round) {  // The first call binds, the second is warm.
      Call sent;
      received.clear();
      const int status = entries[row.entry](library, sent);
      INFO(key, " ", sent.name);
      if (treatment == Treatment::refuse) {
        CHECK(received.empty());
        CHECK(status == (level == 9 ? 3000 : 9));
        continue;
      }
      if (treatment == Treatment::rename) sent.name = row.detail;
      CHECK((received == std::vector{sent}));
      if (status != -1) CHECK(status == (level == 9 ? 2000 : 3));
    }
    ++checked;
  }
  CHECK(checked > 400);
}

}  // namespace
}  // namespace cudnnshim::test
