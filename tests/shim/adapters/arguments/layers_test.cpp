#include "tests/stand_ins/recorder.h"

namespace cudnnshim::test {
namespace {

TEST_CASE_FIXTURE(Recorder, "an activation's mode becomes a descriptor") {
  Cudnn& v4 = Cudnn::at(4);
  Cudnn& v5 = Cudnn::at(5);
  const auto t = [&](int n) { return v4.tensor({n, 1, 1}); };
  const auto check = [&](const auto& forward, const auto& backward) {
    OK(forward(handle, CUDNN_ACTIVATION_TANH, ptr(1), t(2), ptr(3), ptr(4), t(5), ptr(6)));
    OK(backward(handle, CUDNN_ACTIVATION_RELU, ptr(1), t(2), ptr(3), t(4), ptr(5), t(6), ptr(7),
                ptr(8), t(9), ptr(10)));
    CHECK(forward(handle, CUDNN_ACTIVATION_CLIPPED_RELU, ptr(1), t(2), ptr(3), ptr(4), t(5),
                  ptr(6)) == +old_not_supported);
    CHECK(calls() ==
          "cudnnActivationForward handle activation2:nan0 @1 f32[2,1,1] @3 @4 f32[5,1,1] @6\n"
          "cudnnActivationBackward handle activation1:nan0 @1 f32[2,1,1] @3 f32[4,1,1] @5 "
          "f32[6,1,1] @7 @8 f32[9,1,1] @10");
  };
  check(v4.cudnnActivationForward_L4, v4.cudnnActivationBackward_L4);
  check(v5.cudnnActivationForward_v3, v5.cudnnActivationBackward_v3);
}

TEST_CASE_FIXTURE(Recorder, "an addition's mode must suit the shape of the bias") {
  Cudnn& v4 = Cudnn::at(4);
  const std::vector<Sizes> shapes{{1, 1, 4, 5}, {1, 3, 4, 5}, {1, 3, 1, 1}, {2, 3, 4, 5}};
  for (int mode = 0; mode < 5; ++mode) {
    for (int shape = 0; shape < 4; ++shape) {
      CHECK(v4.cudnnAddTensor_v2(handle, static_cast<cudnnAddMode_t>(mode), ptr(1),
                                 v4.tensor(shapes[shape]), ptr(2), ptr(3), v4.tensor(shapes[3]),
                                 ptr(4)) == (mode == shape ? 0 : +old_bad_param));
    }
  }
  CHECK(calls().starts_with("cudnnAddTensor handle @1 f32[1,1,4,5] @2 @3 f32[2,3,4,5] @4\n"));
}

TEST_CASE_FIXTURE(Recorder, "filters and pooling of levels 4 and 5 read back as they were set") {
  Cudnn& v4 = Cudnn::at(4);
  Sizes got(6);
  int* g = got.data();
  cudnnDataType_t type{};
  cudnnTensorFormat_t format = CUDNN_TENSOR_NHWC;
  Filter filter = v4.filter({2, 3, 4}, CUDNN_DATA_HALF);
  OK(v4.cudnnGetFilterNdDescriptor_L4(filter, 3, &type, g, g + 1));
  CHECK((got == Sizes{3, 2, 3, 4, 0, 0} && type == CUDNN_DATA_HALF));
  OK(v4.cudnnSetFilter4dDescriptor_L4(filter, CUDNN_DATA_DOUBLE, 5, 6, 7, 8));
  OK(v4.cudnnGetFilter4dDescriptor_v4(filter, &type, &format, g, g, g, g));
  OK(v4.cudnnGetFilter4dDescriptor_L4(filter, &type, g, g + 1, g + 2, g + 3));
  CHECK((got == Sizes{5, 6, 7, 8, 0, 0} && format == CUDNN_TENSOR_NCHW));

  auto* pool = Cudnn::create<cudnnPoolingDescriptor_t>(v4.cudnnCreatePoolingDescriptor);
  cudnnPoolingMode_t mode{};
  int rank = 0;
  OK(v4.cudnnSetPooling2dDescriptor_L4(pool, CUDNN_POOLING_MAX, 6, 5, 1, 2, 3, 4));
  OK(v4.cudnnGetPoolingNdDescriptor_L4(pool, 2, &mode, &rank, g, g + 2, g + 4));
  CHECK(got == Sizes{6, 5, 1, 2, 3, 4});
  OK(v4.cudnnSetPoolingNdDescriptor_L4(pool, CUDNN_POOLING_MAX, 2, g, g + 4, g + 2));
  OK(v4.cudnnGetPooling2dDescriptor_L4(pool, &mode, g, g + 1, g + 2, g + 3, g + 4, g + 5));
  CHECK(got == Sizes{6, 5, 3, 4, 1, 2});
}

TEST_CASE_FIXTURE(Recorder, "level 4's batch normalisation keeps the inverse deviation") {
  Cudnn& v4 = Cudnn::at(4);
  Tensor x = v4.tensor({2, 3, 4, 4});
  Tensor y = v4.tensor({2, 3, 4, 5});
  Tensor statistics = v4.tensor({1, 3, 1, 1});
  const auto train = [&](void* saved_mean, void* saved_inverse) {
    return v4.cudnnBatchNormalizationForwardTraining(
        handle, CUDNN_BATCHNORM_SPATIAL, ptr(1), ptr(2), x, ptr(3), y, ptr(4), statistics, ptr(5),
        ptr(6), 0.25, ptr(7), ptr(8), 0.125, saved_mean, saved_inverse);
  };
  const std::string common = " handle 1 @1 @2 f32[2,3,4,4] @3 f32[2,3,4,5] @4 f32[1,3,1,1] ";
  const auto trained = [&](const std::string& mean, const std::string& inverse) {
    const std::string add = "\ncudnnAddTensor handle &0.25 f32[1,3,1,1] ";
    return "cudnnBatchNormalizationForwardTraining" + common + "@5 @6 0.25 @0 @0 0.125 " + mean +
           " " + inverse + add + mean + " &0.75 f32[1,3,1,1] @7" + add + inverse +
           " &0.75 f32[1,3,1,1] @8";
  };
  const int before = driver_count("fakeAllocations");
  OK(train(ptr(9), ptr(10)));
  CHECK(calls() == trained("@9", "@10"));
  CHECK(train(ptr(9), nullptr) == +old_bad_param);
  CHECK(driver_count("fakeAllocations") == before);

  OK(train(nullptr, nullptr));
  CHECK(calls() == trained("@1000", "@1256"));

  OK(v4.cudnnBatchNormalizationForwardInference(handle, CUDNN_BATCHNORM_SPATIAL, ptr(1), ptr(2), x,
                                                ptr(3), y, ptr(4), statistics, ptr(5), ptr(6),
                                                ptr(7), ptr(8), 0.125));
  CHECK(calls() ==
        "cudnnOpTensor handle op1:f32 &1 f32[1,3,1,1] @5 &1 f32[1,3,1,1] @8 &0 f32[1,3,1,1] @1000\n"
        "cudnnSetTensor handle f32[1,3,1,1] @1256 &0.5\n"
        "cudnnBatchNormalizationForwardInference" +
            common + "@1000 @6 @7 @1256 0.5");
  CHECK(driver_count("fakeAllocations") == before + 1);
  OK(v4.cudnnDestroy(handle));
  CHECK(driver_count("fakeLiveAllocations") == 0);
}

}  // namespace
}  // namespace cudnnshim::test
