// Runs cases, and tells what became of each.
#pragma once

#include "loader/cli/selftest/checks/cudnn.h"

namespace cudnnshim::selftest {

inline constexpr std::array all_types{CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF};
std::string name_of(cudnnDataType_t type);

// The norm of the difference over the norm of `expected`. Infinite for NaN.
double error_of(const Values& actual, const Values& expected);

// The error that a type allows. TF32 gives about 3e-4, so it cannot pass for float.
double limit_for(cudnnDataType_t type);
// The same, for a level's calls under a math type, which may permit rounding float data.
double limit_for(cudnnDataType_t type, int level, cudnnMathType_t math);

// Whether a GPU or a release of cuDNN may lack what a case needs.
enum class Support { required, optional };

class Suite {
 public:
  explicit Suite(Cudnn& cudnn) : cudnn(cudnn) {}

  // A case ends at the first exception. Its random values do not depend on the cases before it.
  void check(const std::string& name, Support support, const std::function<void()>& body);
  void check(const std::string& name, const std::function<void()>& body) {
    check(name, Support::required, body);
  }

  // A wrong number fails the case and lets it go on, so that its later calls are tried too.
  void compare(const std::string& quantity, const Values& actual, const Values& expected,
               double limit);
  // Throws when it does not hold.
  static void expect(bool holds, const std::string& otherwise);

  // After a call that failed, cuDNN or CUDA may be of no use in this process.
  [[nodiscard]] bool is_spoilt() const { return is_spoilt_; }

  Cudnn& cudnn;

 private:
  struct Comparison {
    std::string quantity;
    double error = 0;
    double limit = 0;
  };

  void note_failure(const std::string& reason);

  Comparison worst_;
  std::set<std::string> wrong_quantities_;
  std::string failures_;
  bool is_spoilt_ = false;
};

}  // namespace cudnnshim::selftest
