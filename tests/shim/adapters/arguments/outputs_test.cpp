// What comes back to the client other than a status: notes, knobs, runtime errors and blobs.
#include <algorithm>
#include <array>

#include "tests/stand_ins/recorder.h"

namespace cudnnshim::test {
namespace {

TEST_CASE_FIXTURE(Recorder, "level 8 sees no note that is new in 9") {
  answers["cudnnBackendGetAttribute"] = [](Arguments a) {
    const Sizes notes{9, 2, 10, 4, 0};
    out<int64_t>(a[4]) = std::ssize(notes);
    std::copy_n(notes.begin(), std::min<size_t>(a[3], notes.size()), from_bits<int*>(a[5]));
    return 0;
  };
  const auto notes = [](cudnnBackendAttributeName_t name, size_t room) {
    Sizes got(room, -1);
    int64_t count = 0;
    OK(Cudnn::at(8).cudnnBackendGetAttribute(ptr(1), name, {}, std::ssize(got), &count,
                                             got.data()));
    got.push_back(static_cast<int>(count));
    return got;
  };
  CHECK(notes(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, 4) == Sizes{2, 4, 0, -1, 3});
  CHECK(notes(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, 1) == Sizes{2, 1});
  CHECK(notes(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, 0) == Sizes{3});
  CHECK(notes(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, 3) == Sizes{2, 0, -1, 2});
  CHECK(notes(CUDNN_ATTR_TENSOR_DIMENSIONS, 2) == Sizes{9, 2, 5});
}

TEST_CASE_FIXTURE(Recorder,
                  "level 8 gets the knobs that it knows, and every choice of a configuration") {
  std::map<uint64_t, int> type_of;
  answers["cudnnBackendGetAttribute"] = [&](Arguments a) {
    const Sizes knobs{37, 5, 42, 36};
    const bool asks_type = a[2] == CUDNN_TYPE_KNOB_TYPE;
    out<int64_t>(a[4]) = asks_type ? 1 : std::ssize(knobs);
    if (asks_type) out<int>(a[5]) = type_of.at(a[0]);
    for (size_t i = 0; !asks_type && i < std::min<size_t>(a[3], knobs.size()); ++i)
      type_of[(&out<uint64_t>(a[5]))[i]] = knobs[i];
    return 0;
  };
  const auto knobs_in = [&](cudnnBackendAttributeName_t name) {
    type_of.clear();
    std::array clients{ptr(10), ptr(11), ptr(12), ptr(13), ptr(14)};
    int64_t count = 0;
    OK(Cudnn::at(8).cudnnBackendGetAttribute(ptr(1), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 5, &count,
                                             clients.data()));
    Sizes types;
    for (uint64_t client = 10; type_of.contains(client); ++client) types.push_back(type_of[client]);
    CHECK(count == std::ssize(types));
    return types;
  };
  CHECK(knobs_in(CUDNN_ATTR_ENGINE_KNOB_INFO) == Sizes{5, 36});
  CHECK(knobs_in(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES) == Sizes{37, 5, 42, 36});
}

TEST_CASE_FIXTURE(Recorder, "a runtime error is translated, and a raw code is not") {
  answers["cudnnQueryRuntimeError"] = [](Arguments a) {
    out<int>(a[1]) = CUDNN_STATUS_RUNTIME_FP_OVERFLOW;
    return 0;
  };
  Status error{};
  OK(Cudnn::at(7).cudnnQueryRuntimeError(handle, &error, CUDNN_ERRQUERY_BLOCKING, nullptr));
  CHECK(error == 13);
  OK(Cudnn::at(7).cudnnQueryRuntimeError(handle, &error, CUDNN_ERRQUERY_RAWCODE, nullptr));
  CHECK(error == 1007);
}

TEST_CASE_FIXTURE(Recorder, "level 7's attention runs without TF32") {
  answers["cudnnSetAttnDescriptor"] = [](Arguments /*arguments*/) { return 0; };
  OK(Cudnn::at(7).cudnnSetAttnDescriptor(nullptr, 1, 2, 3, {}, {}, CUDNN_TENSOR_OP_MATH, nullptr,
                                         nullptr, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14));
  CHECK(calls() == "cudnnSetAttnDescriptor @0 1 2 3 0 0 3 @0 @0 4 5 6 7 8 9 10 11 12 13 14");
}

TEST_CASE_FIXTURE(Recorder, "saved algorithms: format 1 is fixed, and foreign ones are refused") {
  Cudnn& v8 = Cudnn::at(8);
  auto* descriptor = Cudnn::create<cudnnAlgorithmDescriptor_t>(v8.cudnnCreateAlgorithmDescriptor);
  std::string stored("cudnnshm\1\0\0\0\5\0\0\0", 16);
  cudnnAlgorithm_t algorithm{};
  OK(v8.cudnnRestoreAlgorithm(handle, stored.data(), stored.size(), descriptor));
  OK(v8.cudnnGetAlgorithmDescriptor(descriptor, &algorithm));
  CHECK(algorithm.algo.convFwdAlgo == 5);

  std::string saved(16, 'x');
  OK(v8.cudnnSaveAlgorithm(handle, descriptor, saved.data(), saved.size()));
  CHECK(saved == stored);

  stored[8] = 2;
  CHECK(v8.cudnnRestoreAlgorithm(handle, stored.data(), 16, descriptor) == +old_not_supported);
  std::array<int, 18> from_cudnn{8907, 29};  // How the blobs of real 8.9.7 begin.
  CHECK(v8.cudnnRestoreAlgorithm(handle, from_cudnn.data(), 72, descriptor) == +old_not_supported);
}

}  // namespace
}  // namespace cudnnshim::test
