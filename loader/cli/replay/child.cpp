#include "loader/cli/selftest/child.h"

#include <fstream>

#include "loader/cli/replay/launch.h"
#include "loader/cli/replay/replay.h"
#include "loader/cli/replay/sample.h"
#include "loader/cli/selftest/events.h"
#include "loader/os/text.h"

namespace cudnnshim::replay {
namespace {

// The selftest's, with room for the rounding of a long sum. An engine may round float data.
double limit_of(const Call& call, const Problem& problem, size_t terms) {
  constexpr double loosest = 0.25;
  const bool is_graph = call.function == runs_plan;
  double limit = 0;
  for (const Operand& each : {problem.input(0), problem.input(1), problem.result}) {
    limit = std::max(limit, selftest::limit_for(
                                each.type, call.level,
                                is_graph ? CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION : problem.math));
  }
  const int bits = problem.compute_type == CUDNN_DATA_DOUBLE ? 53
                   : problem.compute_type == CUDNN_DATA_HALF ? 11
                                                             : 24;
  return std::clamp(std::ldexp(4 * std::sqrt(terms), -bits), limit, loosest);
}

void compute(selftest::Suite& suite, const Call& call) {
  const Problem problem = problem_of(call);
  Memory memory(problem);
  const selftest::Work work = call.function == runs_plan
                                  ? graph_work(suite.cudnn, call, memory)
                                  : legacy_work(suite.cudnn, call, problem, memory);
  work();
  const Sample sample = sample_of(problem);
  selftest::Values actual;
  for (const size_t offset : sample.offsets)
    actual.push_back(memory.buffers.at(problem.result.id)->values(offset, 1)[0]);
  // An error is relative, and all of a sample may be zero, as after ReLU.
  selftest::Values expected = sample.expected;
  for (selftest::Values* each : {&actual, &expected}) each->push_back(1e-100);
  suite.compare(problem.pass->result, actual, expected, limit_of(call, problem, sample.terms));
  tell(selftest::Event::timed, {selftest::exactly(microseconds_of(work))});
}

}  // namespace

void run_calls(const std::string& file) {
  const std::vector<Call> calls =
      nlohmann::json::parse(std::ifstream(to_path(file), std::ios::binary));
  selftest::Cudnn cudnn(calls.at(0).level);
  if (!start(cudnn)) return;
  selftest::Suite suite(cudnn);
  for (const Call& call : calls) {
    // A refusal is this cuDNN's failure, since the program's own has carried the call out. Only
    // the lack of memory skips it.
    suite.check("", selftest::Support::optional, [&] {
      try {
        compute(suite, call);
      } catch (const selftest::NotSupported& refusal) {
        selftest::Suite::expect(false, refusal.what());
      } catch (const selftest::OutOfMemory& lack) {
        throw selftest::NotSupported(lack.what());
      }
    });
    if (suite.is_spoilt()) return;
  }
}

}  // namespace cudnnshim::replay
