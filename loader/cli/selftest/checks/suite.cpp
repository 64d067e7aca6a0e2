#include "loader/cli/selftest/checks/suite.h"

#include <cmath>

#include "loader/cli/selftest/events.h"

namespace cudnnshim::selftest {
namespace {

class WrongResult : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

}  // namespace

std::string name_of(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? "double" : type == CUDNN_DATA_HALF ? "half" : "float";
}

double error_of(const Values& actual, const Values& expected) {
  if (actual.size() != expected.size()) return HUGE_VAL;
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    difference += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    size += expected[i] * expected[i];
  }
  const double error = std::sqrt(difference / size);
  return std::isnan(error) ? HUGE_VAL : error;
}

double limit_for(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? 1e-10 : type == CUDNN_DATA_FLOAT ? 5e-5 : 2e-2;
}

double limit_for(cudnnDataType_t type, int level, cudnnMathType_t math) {
  const bool may_round =
      math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION || (level >= 8 && math != CUDNN_FMA_MATH);
  return limit_for(type == CUDNN_DATA_FLOAT && may_round ? CUDNN_DATA_HALF : type);
}

void Suite::check(const std::string& name, Support support, const std::function<void()>& body) {
  if (!cudnn.crash_report().empty()) return;
  tell(Event::case_begun, {name});
  reference::restart_random_values();
  cudnn.succeeded.clear();
  worst_ = {};
  wrong_quantities_.clear();
  failures_.clear();
  Message ending{Event::passed, {}};
  try {
    body();
    ending.fields.assign(cudnn.succeeded.begin(), cudnn.succeeded.end());
  } catch (const NotSupported& refusal) {
    ending = {Event::skipped, {refusal.what()}};
    if (support == Support::required) note_failure(refusal.what());
  } catch (const WrongResult& wrong) {
    note_failure(wrong.what());
  } catch (const std::exception& error) {
    note_failure(error.what());
    is_spoilt_ = true;
  }
  if (!failures_.empty()) ending = {Event::failed, {failures_}};
  if (worst_.limit != 0)
    tell(Event::error, {worst_.quantity, exactly(worst_.error), exactly(worst_.limit)});
  tell(ending.event, ending.fields);
}

void Suite::compare(const std::string& quantity, const Values& actual, const Values& expected,
                    double limit) {
  const double error = error_of(actual, expected);
  if (worst_.limit == 0 || error / limit > worst_.error / worst_.limit)
    worst_ = {quantity, error, limit};
  if (error <= limit || !wrong_quantities_.insert(quantity).second) return;
  note_failure(quantity +
               (std::isinf(error) ? " is not a number" : formatted(" is off by %.1e", error)));
}

void Suite::note_failure(const std::string& reason) {
  failures_ += (failures_.empty() ? "" : "; ") + reason;
}

void Suite::expect(bool holds, const std::string& otherwise) {
  if (!holds) throw WrongResult(otherwise);
}

}  // namespace cudnnshim::selftest
