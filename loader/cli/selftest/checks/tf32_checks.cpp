// Levels 4 to 7 never had TF32. That they get none proves something only at a shape where cuDNN
// would use it, so a control with CUDNNSHIM_TF32=on must show the rounding.
#include <algorithm>

#include "loader/cli/selftest/checks/convolution.h"
#include "loader/cli/selftest/checks/families.h"

namespace cudnnshim::selftest {
namespace {

// With 32 channels of size 6, cuDNN takes the same kernel either way.
ConvolutionOptions wide_convolution() {
  return {{{2, 64, 16, 16}, {64, 64, 3, 3}, {{1, 1}, {1, 1}}}};
}

// Returns the largest error, among the algorithms that are plain matrix products.
double compare_products(Suite& suite, double limit) {
  ConvolutionData data(wide_convolution());
  Convolution convolution(suite.cudnn, data.options);
  const Values& expected = data.expected(forward_pass);
  double largest = 0;
  for (const cudnnMathType_t math : {CUDNN_DEFAULT_MATH, CUDNN_TENSOR_OP_MATH}) {
    if (math != CUDNN_DEFAULT_MATH && suite.cudnn.level < 7) continue;
    if (suite.cudnn.level >= 7) convolution.set_math(math);
    for (const int algo : {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                           CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM}) {
      const size_t size = convolution.workspace(forward_pass, algo);
      const Buffer y(expected.size(), CUDNN_DATA_FLOAT), work(size);
      convolution.run(forward_pass, data, {algo, work, size, {1, 0, CUDNN_DATA_FLOAT}, y});
      const Values actual = y.values();
      suite.compare("y by algorithm " + std::to_string(algo), actual, expected, limit);
      largest = std::max(largest, error_of(actual, expected));
    }
  }
  return largest;
}

void require_tf32(const Cudnn& cudnn) {
  constexpr int ampere = 80;
  if (Device::get().capability < ampere) throw NotSupported("this GPU has no TF32");
  if (cudnn.backend.major < 8) throw NotSupported("cuDNN 7 has no TF32");
  if (os::environment("NVIDIA_TF32_OVERRIDE") == "0")
    throw NotSupported("NVIDIA_TF32_OVERRIDE turns TF32 off");
}

}  // namespace

void check_no_tf32(Suite& suite) {
  suite.check("64 channels", [&] { compare_products(suite, limit_for(CUDNN_DATA_FLOAT)); });
}

void check_tf32_control(Suite& suite) {
  suite.check("64 channels", Support::optional, [&] {
    require_tf32(suite.cudnn);
    Suite::expect(compare_products(suite, limit_for(CUDNN_DATA_HALF)) > limit_for(CUDNN_DATA_FLOAT),
                  "CUDNNSHIM_TF32=on changed nothing, so the row no-tf32 proves nothing");
  });
}

}  // namespace cudnnshim::selftest
