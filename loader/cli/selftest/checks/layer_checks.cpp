// Pooling, activation, addition and batch normalisation, each in its level's own spelling.
#include <cmath>

#include "loader/cli/selftest/checks/device.h"

namespace cudnnshim::test {
namespace {

constexpr Images images{3, 5, 6};

template <class Check>
void for_each_level(int last, Check check) {
  for (int level = 4; level <= last; ++level) {
    for (const auto type : {CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE}) {
      INFO("level ", level, ", type ", type);
      check(Cudnn::at(level), handle_of(Cudnn::at(level)), type);
    }
  }
}

TEST_CASE("pooling") {
  for_each_level(9, [](Cudnn& cudnn, cudnnHandle_t handle, cudnnDataType_t type) {
    for (const auto mode : {CUDNN_POOLING_MAX, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING}) {
      auto* pool = Cudnn::create<cudnnPoolingDescriptor_t>(cudnn.cudnnCreatePoolingDescriptor);
      OK(cudnn.level == 4   ? cudnn.cudnnSetPooling2dDescriptor_L4(pool, mode, 2, 2, 0, 0, 2, 2)
         : cudnn.level == 5 ? cudnn.cudnnSetPooling2dDescriptor_v3(pool, mode, 2, 2, 0, 0, 2, 2)
                            : cudnn.cudnnSetPooling2dDescriptor(pool, mode, CUDNN_PROPAGATE_NAN, 2,
                                                                2, 0, 0, 2, 2));
      const Images out{images.count, images.channels, images.side / 2};
      const Buffer x(random_values(images.elements()), type);
      const Buffer dy(random_values(out.elements()), type);
      const Buffer y(out.elements(), type);
      const Buffer dx(images.elements(), type);
      Tensor xd = cudnn.tensor(images.sizes(), type);
      Tensor yd = cudnn.tensor(out.sizes(), type);
      OK(cudnn.cudnnPoolingForward(handle, pool, one(type), xd, x, zero(), yd, y));
      OK(cudnn.cudnnPoolingBackward(handle, pool, one(type), yd, y, yd, dy, xd, x, zero(), xd, dx));
      const auto expected = evaluate(reference::pooling(images, mode), {x.values()}, {dy.values()});
      CHECK(y.error(expected.outputs[0]) < 1);
      CHECK(dx.error(expected.gradients[0]) < 1);
    }
  });
}

TEST_CASE("activation") {
  for_each_level(9, [](Cudnn& cudnn, cudnnHandle_t handle, cudnnDataType_t type) {
    for (const auto mode :
         {CUDNN_ACTIVATION_SIGMOID, CUDNN_ACTIVATION_RELU, CUDNN_ACTIVATION_TANH}) {
      const Buffer x(random_values(images.elements()), type);
      const Buffer dy(random_values(images.elements()), type);
      Tensor d = cudnn.tensor(images.sizes(), type);
      const auto expected = evaluate(reference::activation(mode), {x.values()}, {dy.values()});
      const auto check = [&](const auto& forward, const auto& backward, auto which) {
        const Buffer y(images.elements(), type);
        const Buffer dx(images.elements(), type);
        OK(forward(handle, which, one(type), d, x, zero(), d, y));
        OK(backward(handle, which, one(type), d, y, d, dy, d, x, zero(), d, dx));
        CHECK(y.error(expected.outputs[0]) < 1);
        CHECK(dx.error(expected.gradients[0]) < 1);
      };
      auto* made =
          Cudnn::create<cudnnActivationDescriptor_t>(cudnn.cudnnCreateActivationDescriptor);
      OK(cudnn.cudnnSetActivationDescriptor(made, mode, CUDNN_PROPAGATE_NAN, 0));
      const int level = cudnn.level;
      if (level == 4)
        check(cudnn.cudnnActivationForward_L4, cudnn.cudnnActivationBackward_L4, mode);
      if (level == 5)
        check(cudnn.cudnnActivationForward_v3, cudnn.cudnnActivationBackward_v3, mode);
      if (level <= 5)
        check(cudnn.cudnnActivationForward_v4, cudnn.cudnnActivationBackward_v4, made);
      if (level >= 5) check(cudnn.cudnnActivationForward, cudnn.cudnnActivationBackward, made);
    }
  });
}

TEST_CASE("level 4's addition by mode") {
  for_each_level(4, [](Cudnn& cudnn, cudnnHandle_t handle, cudnnDataType_t type) {
    const std::vector<Images> shapes{{1, 1, 6}, {1, 5, 6}, {1, 5, 1}, images};
    for (int mode = 0; mode < 4; ++mode) {
      const Images shape = shapes[mode];
      const Buffer bias(random_values(shape.elements()), type);
      const Buffer y(random_values(images.elements()), type);
      const Values added = bias.values();
      Values expected = y.values();
      for (size_t i = 0; i < expected.size(); ++i) {
        expected[i] += added[(mode == CUDNN_ADD_SAME_C ? i / 36 : i) % added.size()];
      }
      CAPTURE(mode);
      OK(cudnn.cudnnAddTensor_v2(handle, static_cast<cudnnAddMode_t>(mode), one(type),
                                 cudnn.tensor(shape.sizes(), type), bias, one(type),
                                 cudnn.tensor(images.sizes(), type), y));
      CHECK(y.error(expected) < 1);
    }
  });
}

void check_batch_norm(Cudnn& cudnn, cudnnHandle_t handle, cudnnDataType_t type, bool saves) {
  constexpr double epsilon = 1.0 / 1024;
  constexpr double factor = 0.25;
  const auto mode = CUDNN_BATCHNORM_SPATIAL;
  const size_t channels = images.channels;
  const Buffer x(random_values(images.elements()), type);
  const Buffer dy(random_values(images.elements()), type);
  const Buffer scale(random_values(channels), type);
  const Buffer bias(random_values(channels), type);
  const Buffer mean(Values(channels, 1), type);
  const Buffer spread(Values(channels, 2), type);
  const Buffer saved_mean(saves ? channels : 0, type);
  const Buffer saved_inverse(saves ? channels : 0, type);
  const Buffer y(images.elements(), type);
  Tensor d = cudnn.tensor(images.sizes(), type);
  Tensor per_channel = cudnn.tensor({1, images.channels, 1, 1}, type);
  const auto expected = evaluate(reference::batch_norm(images, epsilon),
                                 {x.values(), scale.values(), bias.values()}, {dy.values()});

  OK(cudnn.cudnnBatchNormalizationForwardTraining(handle, mode, one(type), zero(), d, x, d, y,
                                                  per_channel, scale, bias, factor, mean, spread,
                                                  epsilon, saved_mean, saved_inverse));
  Values running_mean = expected.outputs[1];
  Values running_spread = expected.outputs[cudnn.level == 4 ? 2 : 3];
  for (double& value : running_mean) value = factor * value + (1 - factor) * 1;
  for (double& value : running_spread) value = factor * value + (1 - factor) * 2;
  CHECK(y.error(expected.outputs[0]) < 1);
  CHECK(mean.error(running_mean) < 1);
  CHECK(spread.error(running_spread) < 1);

  const Buffer dx(images.elements(), type);
  const Buffer dscale(channels, type);
  const Buffer dbias(channels, type);
  OK(cudnn.cudnnBatchNormalizationBackward(handle, mode, one(type), zero(), one(type), zero(), d, x,
                                           d, dy, d, dx, per_channel, scale, dscale, dbias, epsilon,
                                           saved_mean, saved_inverse));
  CHECK(dx.error(expected.gradients[0]) < 1);
  CHECK(dscale.error(expected.gradients[1]) < 1);
  CHECK(dbias.error(expected.gradients[2]) < 1);

  OK(cudnn.cudnnBatchNormalizationForwardInference(handle, mode, one(type), zero(), d, x, d, y,
                                                   per_channel, scale, bias, mean, spread,
                                                   epsilon));
  Values inferred = x.values();
  const Values scales = scale.values();
  const Values biases = bias.values();
  for (size_t i = 0; i < inferred.size(); ++i) {
    const size_t c = i / images.at(0, 1, 0, 0) % channels;
    const double inverse =
        cudnn.level == 4 ? running_spread[c] : 1 / std::sqrt(running_spread[c] + epsilon);
    inferred[i] = (inferred[i] - running_mean[c]) * inverse * scales[c] + biases[c];
  }
  CHECK(y.error(inferred) < 1);
}

TEST_CASE("batch normalisation, with the running statistics of each level") {
  for_each_level(9, [](Cudnn& cudnn, cudnnHandle_t handle, cudnnDataType_t type) {
    check_batch_norm(cudnn, handle, type, true);
    check_batch_norm(cudnn, handle, type, false);
  });
}

}  // namespace
}  // namespace cudnnshim::test
