#include "tests/stand_ins/recorder.h"

namespace cudnnshim::test {
namespace {

// A two-layer bidirectional LSTM, 3 wide in and 4 inside, over sequences of 3, 2 and 2 steps.
struct Network : Recorder {
  explicit Network(int level = 7, cudnnRNNAlgo_t algo = CUDNN_RNN_ALGO_STANDARD)
      : n(Cudnn::at(level)),
        rnn(n.rnn(handle, 4, 2, CUDNN_LSTM, CUDNN_BIDIRECTIONAL, CUDNN_DATA_FLOAT,
                  Cudnn::create<cudnnDropoutDescriptor_t>(n.cudnnCreateDropoutDescriptor), algo)) {}

  std::vector<Tensor> steps(int width, const Sizes& batches = {3, 3, 1}) {
    std::vector<Tensor> all;
    for (const int batch : batches) all.push_back(n.tensor({batch, width, 1}));
    return all;
  }

  cudnnRNNDataDescriptor_t data(int width) {
    auto* made = Cudnn::create<cudnnRNNDataDescriptor_t>(n.cudnnCreateRNNDataDescriptor);
    const Sizes lengths{3, 2, 2};
    OK(n.cudnnSetRNNDataDescriptor(made, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                                   3, 3, width, lengths.data(), nullptr));
    return made;
  }

  // Each takes the function, and puts `extra` where the search has its own arguments.
  int infer(const auto& call, auto... extra) {
    return call(handle, rnn, 3, x.data(), ptr(1), h, ptr(2), c, ptr(3), w, ptr(4), y.data(), ptr(5),
                h, ptr(6), c, ptr(7), extra..., ptr(8), 9);
  }
  int train(const auto& call, auto... extra) {
    return call(handle, rnn, 3, x.data(), ptr(1), h, ptr(2), c, ptr(3), w, ptr(4), y.data(), ptr(5),
                h, ptr(6), c, ptr(7), extra..., ptr(8), 9, ptr(10), 11);
  }
  int back_data(const auto& call, auto... extra) {
    return call(handle, rnn, 3, y.data(), ptr(1), steps(8).data(), ptr(2), h, ptr(3), c, ptr(4), w,
                ptr(5), h, ptr(6), c, ptr(7), x.data(), ptr(8), h, ptr(9), c, ptr(10), extra...,
                ptr(11), 12, ptr(13), 14);
  }
  int back_weights(const auto& call, auto... extra) {
    return call(handle, rnn, 3, x.data(), ptr(1), h, ptr(2), y.data(), ptr(3), extra..., ptr(4), 5,
                w, ptr(6), ptr(7), 8);
  }

  void check_all_four(int math) {
    const std::string start =
        " handle rnn[0,2,2,1,0,0,0," + std::to_string(math) + ",3,4,4,2,0]:dropout:clip0 ";
    const std::string in = " layout1:f32x3[3,2,2] ";
    const std::string outgoing = " layout1:f32x8[3,2,2] ";
    const std::string state = " f32[4,3,4] ";
    const std::string forward =
        " @0" + in + "@1" + outgoing + "@5" + state + "@2 @6" + state + "@3 @7 2944 @4 9 @8 ";
    CHECK(calls() == "cudnnRNNForward" + start + "0" + forward + "0 @0\n" + "cudnnRNNForward" +
                         start + "1" + forward + "11 @10\n" + "cudnnRNNBackwardData_v8" + start +
                         "@0" + outgoing + "@1 @2" + in + "@8" + state + "@6 @3 @9" + state +
                         "@7 @4 @10 2944 @5 12 @11 14 @13\n" + "cudnnRNNBackwardWeights_v8" +
                         start + "0 @0" + in + "@1" + state + "@2" + outgoing +
                         "@3 2944 @6 5 @4 8 @7");
  }

  Cudnn& n;
  Rnn rnn;
  std::vector<Tensor> x = steps(3);
  std::vector<Tensor> y = steps(8);
  Tensor h = n.tensor({4, 3, 4, 1, 1});
  Tensor c = n.tensor({4, 3, 4});
  Filter w = n.filter({1000, 1, 1});
};

TEST_CASE("the legacy RNN calls pass on every argument, and allocate nothing on the device") {
  for (int level = 5; level <= 8; ++level) {
    Network t(level);
    const int allocations = driver_count("fakeAllocations");
    OK(t.infer(t.n.cudnnRNNForwardInference));
    OK(t.train(t.n.cudnnRNNForwardTraining));
    OK(t.back_data(t.n.cudnnRNNBackwardData));
    OK(t.back_weights(t.n.cudnnRNNBackwardWeights));
    t.check_all_four(level == 8 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH);
    CHECK(driver_count("fakeAllocations") == allocations);
  }
}

TEST_CASE_FIXTURE(Network, "the Ex calls pass on every argument") {
  auto* in = data(3);
  auto* outgoing = data(8);
  const auto none = nullptr;
  const auto forward = [&](const auto& call, auto... reserve) {
    return call(handle, rnn, in, ptr(1), h, ptr(2), c, ptr(3), w, ptr(4), outgoing, ptr(5), h,
                ptr(6), c, ptr(7), none, none, none, none, none, none, none, none, ptr(8), 9,
                reserve...);
  };
  OK(forward(n.cudnnRNNForwardInferenceEx));
  OK(forward(n.cudnnRNNForwardTrainingEx, ptr(10), 11));
  OK(n.cudnnRNNBackwardDataEx(handle, rnn, outgoing, ptr(1), outgoing, ptr(2), none, none, h,
                              ptr(3), c, ptr(4), w, ptr(5), h, ptr(6), c, ptr(7), in, ptr(8), h,
                              ptr(9), c, ptr(10), none, none, ptr(11), 12, ptr(13), 14));
  OK(n.cudnnRNNBackwardWeightsEx(handle, rnn, in, ptr(1), h, ptr(2), outgoing, ptr(3), ptr(4), 5, w,
                                 ptr(6), ptr(7), 8));
  check_all_four(CUDNN_FMA_MATH);
}

TEST_CASE_FIXTURE(Network, "a search runs the call once, and reports its time and space") {
  cudnnAlgorithmPerformance_t result = nullptr;
  int count = 0;
  OK(n.cudnnCreateAlgorithmPerformance(&result, 1));
  OK(infer(n.cudnnFindRNNForwardInferenceAlgorithmEx, 1.F, 1, &count, &result));
  OK(train(n.cudnnFindRNNForwardTrainingAlgorithmEx, 1.F, 1, &count, &result));
  OK(back_data(n.cudnnFindRNNBackwardDataAlgorithmEx, 1.F, 1, &count, &result));
  OK(back_weights(n.cudnnFindRNNBackwardWeightsAlgorithmEx, 1.F, 1, &count, &result));
  check_all_four(CUDNN_FMA_MATH);

  cudnnAlgorithmDescriptor_t found = nullptr;
  Status status{};
  float time = 0;
  size_t memory = 0;
  OK(n.cudnnGetAlgorithmPerformance(result, &found, &status, &time, &memory));
  CHECK((count == 1 && status == 0 && time > 0 && memory == 5));
}

TEST_CASE("each algorithm reaches the descriptor that runs, from the setter and from a search") {
  for (const auto algo :
       {CUDNN_RNN_ALGO_PERSIST_STATIC, CUDNN_RNN_ALGO_PERSIST_DYNAMIC, CUDNN_RNN_ALGO_STANDARD}) {
    CAPTURE(algo);
    Network t(7, algo);
    const std::string start = "cudnnRNNForward handle rnn[" + std::to_string(algo) + ",";
    cudnnAlgorithmPerformance_t result = nullptr;
    cudnnAlgorithmDescriptor_t found = nullptr;
    int count = 0;
    OK(t.n.cudnnCreateAlgorithmPerformance(&result, 1));
    OK(t.infer(t.n.cudnnFindRNNForwardInferenceAlgorithmEx, 1.F, 1, &count, &result));
    CHECK(t.calls().starts_with(start));

    const auto other =
        algo == CUDNN_RNN_ALGO_STANDARD ? CUDNN_RNN_ALGO_PERSIST_STATIC : CUDNN_RNN_ALGO_STANDARD;
    t.rnn =
        t.n.rnn(t.handle, 4, 2, CUDNN_LSTM, CUDNN_BIDIRECTIONAL, CUDNN_DATA_FLOAT, nullptr, other);
    OK(t.n.cudnnGetAlgorithmPerformance(result, &found, nullptr, nullptr, nullptr));
    OK(t.n.cudnnSetRNNAlgorithmDescriptor(t.handle, t.rnn, found));
    OK(t.infer(t.n.cudnnRNNForwardInference));
    CHECK(t.calls().starts_with(start));
  }
}

TEST_CASE_FIXTURE(Network, "every option reaches the descriptor that runs") {
  OK(n.cudnnRNNSetClip(handle, rnn, CUDNN_RNN_CLIP_MINMAX, CUDNN_PROPAGATE_NAN, -1, 2.5));
  OK(n.cudnnSetRNNProjectionLayers(handle, rnn, 2, 0));
  OK(n.cudnnSetRNNBiasMode(rnn, CUDNN_RNN_SINGLE_REC_BIAS));
  OK(n.cudnnSetRNNPaddingMode(rnn, 1));
  OK(n.cudnnSetRNNMatrixMathType(rnn, CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION));
  h = n.tensor({4, 3, 2});
  y = steps(4);
  OK(infer(n.cudnnRNNForwardInference));
  const std::string call = calls();
  CHECK(call.starts_with("cudnnRNNForward handle rnn[0,2,3,1,0,0,0,2,3,4,2,2,1]:dropout:clip2.5 "));
  CHECK(call.find("f32[4,3,2] @2 @6 f32[4,3,4] @3 @7") != std::string::npos);
}

TEST_CASE_FIXTURE(Network, "descriptors that do not match the data are rejected before any work") {
  SUBCASE("a batch that grows") { x = steps(3, {3, 1, 3}); }
  SUBCASE("outputs of other lengths") { y = steps(8, {3, 2, 1}); }
  SUBCASE("a state of another shape") { h = n.tensor({4, 4, 3}); }
  SUBCASE("a state of another type") { c = n.tensor({4, 3, 4}, CUDNN_DATA_DOUBLE); }
  SUBCASE("too few weights") { w = n.filter({735, 1, 1}); }
  SUBCASE("steps with gaps") {
    OK(n.cudnnSetTensorNdDescriptor(x[1], {}, 3, Sizes{3, 3, 1}.data(), Sizes{6, 2, 1}.data()));
  }
  CHECK(infer(n.cudnnRNNForwardInference) == old_bad_param);
  CHECK(calls().empty());
}

TEST_CASE_FIXTURE(Network, "the sizes do for every mode and every layout that may follow") {
  answers["cudnnGetRNNTempSpaceSizes"] = [&](Arguments a) {
    const bool batch_major = calls().find("layout2") != std::string::npos;
    const bool training = a[2] == CUDNN_FWD_MODE_TRAINING;
    out<size_t>(a[4]) = (training ? 10 : 20) + (batch_major ? 100 : 0);
    out<size_t>(a[5]) = training ? 30 : 0;
    return 0;
  };
  size_t size = 0;
  OK(n.cudnnGetRNNTrainingReserveSize(handle, rnn, 3, x.data(), &size));
  CHECK(size == 30);
  OK(n.cudnnGetRNNWorkspaceSize(handle, rnn, 3, x.data(), &size));
  CHECK(size == 20);
  OK(n.cudnnSetRNNPaddingMode(rnn, 1));
  OK(n.cudnnGetRNNWorkspaceSize(handle, rnn, 3, x.data(), &size));
  CHECK(size == 120);
}

TEST_CASE("a persistent plan is compiled once, and outlives its handle") {
  Network t(6, CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
  cudnnPersistentRNNPlan_t plan = nullptr;
  OK(t.n.cudnnCreatePersistentRNNPlan(t.rnn, 3, CUDNN_DATA_FLOAT, &plan));
  OK(t.n.cudnnSetPersistentRNNPlan(t.rnn, plan));
  OK(t.infer(t.n.cudnnRNNForwardInference));
  CHECK(
      t.calls().starts_with("cudnnBuildRNNDynamic handle "
                            "rnn[2,2,2,1,0,0,0,3,3,4,4,2,0]:dropout:clip0 3\ncudnnRNNForward"));
  OK(t.n.cudnnDestroyPersistentRNNPlan(plan));
  OK(t.infer(t.n.cudnnRNNForwardInference));
  CHECK(t.calls().starts_with("cudnnRNNForward handle rnn[2,"));
}

// TensorFlow does this.
TEST_CASE("the legacy calls run a descriptor that _v8 has set") {
  Network t(8);
  OK(t.n.cudnnSetRNNDescriptor_v8(t.rnn, {}, CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS, CUDNN_BIDIRECTIONAL,
                                  {}, {}, {}, CUDNN_TENSOR_OP_MATH, 3, 4, 4, 2, nullptr, 0));
  OK(t.infer(t.n.cudnnRNNForwardInference));
  CHECK(t.calls().starts_with("cudnnRNNForward handle rnn[0,2,2,1,0,0,0,1,3,4,4,2,0]:clip0 "));
  t.x = t.steps(2);
  CHECK(t.infer(t.n.cudnnRNNForwardInference) == old_bad_param);
}

}  // namespace
}  // namespace cudnnshim::test
