// Batch normalisation. Level 4 keeps a running 1/sqrt(variance + epsilon), and the others the
// variance: here both are "the spread".
#include <cmath>

#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/checks/samples.h"

namespace cudnnshim::selftest {
namespace {

class BatchNorm {
 public:
  BatchNorm(Suite& suite, cudnnBatchNormMode_t mode, cudnnDataType_t type)
      : suite_(suite), mode_(mode), type_(type) {}

  void compare_training(bool saves) {
    constexpr double factor = 0.25;
    const Buffer mean(mean_.given(), type_), spread(spread_.given(), type_);
    const Buffer saved_mean(saves ? count_ : 0, type_), saved_inverse(saves ? count_ : 0, type_);
    const Buffer y = blend_.output(elements(sizes_)), dx = blend_.output(elements(sizes_));
    const Buffer dy(random_values(elements(sizes_)), type_);
    const Blend of_parameters(1.25, 0.5, type_), running(factor, 1 - factor, type_);
    const Buffer dscale = of_parameters.output(count_), dbias = of_parameters.output(count_);
    cudnn_.call<fn::cudnnBatchNormalizationForwardTraining>(
        cudnn_.handle, mode_, blend_.alpha(), blend_.beta(), data_, x_, data_, y, statistics_,
        scale_, bias_, factor, mean, spread, epsilon, saved_mean, saved_inverse);
    cudnn_.call<fn::cudnnBatchNormalizationBackward>(
        cudnn_.handle, mode_, blend_.alpha(), blend_.beta(), of_parameters.alpha(),
        of_parameters.beta(), data_, x_, data_, dy, data_, dx, statistics_, scale_, dscale, dbias,
        epsilon, saved_mean, saved_inverse);

    const auto expected = evaluate(reference::batch_norm(sizes_, statistics_sizes_, epsilon),
                                   {x_.given(), scale_.given(), bias_.given()}, {dy.given()});
    compare("y", y, blend_, expected.outputs[0]);
    compare("the running mean", mean, running, expected.outputs[1]);
    compare("the running spread", spread, running, expected.outputs[cudnn_.level == 4 ? 2 : 3]);
    compare("dx", dx, blend_, expected.gradients[0]);
    compare("the scale's gradient", dscale, of_parameters, expected.gradients[1]);
    compare("the bias's gradient", dbias, of_parameters, expected.gradients[2]);
  }

  void infer() {
    cudnn_.call<fn::cudnnBatchNormalizationForwardInference>(
        cudnn_.handle, mode_, blend_.alpha(), blend_.beta(), data_, x_, data_, inferred_,
        statistics_, scale_, bias_, mean_, spread_, epsilon);
  }

  void compare_inference() {
    Values expected = x_.given();
    for (size_t i = 0; i < expected.size(); ++i) {
      const size_t k = reference::repeated_at(i, sizes_, statistics_sizes_);
      const double spread = spread_.given()[k];
      const double inverse = cudnn_.level == 4 ? spread : 1 / std::sqrt(spread + epsilon);
      expected[i] =
          (expected[i] - mean_.given()[k]) * inverse * scale_.given()[k] + bias_.given()[k];
    }
    compare("y of inference", inferred_, blend_, expected);
  }

  void compare_all(bool saves) {
    infer();
    compare_training(saves);
    compare_inference();
  }

 private:
  static constexpr double epsilon = 1.0 / 64;

  static Values around_two(size_t count) {
    Values values = random_values(count);
    for (double& value : values) value += 2;
    return values;
  }

  void compare(const char* quantity, const Buffer& result, const Blend& blend,
               const Values& computed) {
    suite_.compare(quantity, result.values(), blend.of(computed, result.given()), limit_for(type_));
  }

  Suite& suite_;
  Cudnn& cudnn_ = suite_.cudnn;
  cudnnBatchNormMode_t mode_;
  cudnnDataType_t type_;
  Sizes sizes_{8, 5, 3, 4};
  Sizes statistics_sizes_ =
      mode_ == CUDNN_BATCHNORM_SPATIAL ? Sizes{1, 5, 1, 1} : Sizes{1, 5, 3, 4};
  size_t count_ = elements(statistics_sizes_);
  Tensor data_ = cudnn_.tensor(sizes_, type_);
  Tensor statistics_ = cudnn_.tensor(statistics_sizes_, type_);
  Blend blend_{0.75, -1.5, type_};
  Buffer x_{random_values(elements(sizes_)), type_};
  Buffer scale_{random_values(count_), type_};
  Buffer bias_{random_values(count_), type_};
  Buffer mean_{random_values(count_), type_};
  Buffer spread_{around_two(count_), type_};
  Buffer inferred_ = blend_.output(elements(sizes_));
};

}  // namespace

void check_batch_norm(Suite& suite) {
  for (const auto mode : {CUDNN_BATCHNORM_SPATIAL, CUDNN_BATCHNORM_PER_ACTIVATION}) {
    for (const auto type : {CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE}) {
      for (const bool saves : {true, false}) {
        suite.check((mode == CUDNN_BATCHNORM_SPATIAL ? "spatial, " : "per activation, ") +
                        name_of(type) + (saves ? "" : ", no saved statistics"),
                    [&] { BatchNorm(suite, mode, type).compare_all(saves); });
      }
    }
  }
}

void compare_sample_batch_norm(Suite& suite) {
  BatchNorm(suite, CUDNN_BATCHNORM_SPATIAL, CUDNN_DATA_FLOAT).compare_all(false);
}

void compare_batch_norms_on(Suite& suite, const std::array<cudaStream_t, 2>& streams) {
  std::array layers{BatchNorm(suite, CUDNN_BATCHNORM_SPATIAL, CUDNN_DATA_FLOAT),
                    BatchNorm(suite, CUDNN_BATCHNORM_SPATIAL, CUDNN_DATA_FLOAT)};
  Device::get().wait();
  for (size_t i = 0; i < layers.size(); ++i) {
    suite.cudnn.call<fn::cudnnSetStream>(suite.cudnn.handle, streams[i]);
    layers[i].infer();
  }
  for (BatchNorm& layer : layers) layer.compare_inference();
}

}  // namespace cudnnshim::selftest
