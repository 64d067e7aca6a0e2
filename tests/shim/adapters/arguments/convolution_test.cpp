#include <algorithm>
#include <array>
#include <random>

#include "tests/stand_ins/recorder.h"

namespace cudnnshim::test {
namespace {

// Descriptors that can be told apart in a recording.
struct Problem {
  explicit Problem(Cudnn& library, cudnnDataType_t data_type = CUDNN_DATA_FLOAT)
      : cudnn(library), type(data_type) {}

  Cudnn& cudnn;
  cudnnDataType_t type;
  Tensor x = cudnn.tensor({1, 2, 9, 9}, type);
  Filter w = cudnn.filter({4, 2, 3, 3}, type);
  Tensor y = cudnn.tensor({1, 4, 5, 5}, type);
  Convolution conv = cudnn.convolution(1, 2);

  // The end of the descriptor that a forward call gives the backend.
  std::string compute_and_math(Recorder& recorder) const {
    OK(cudnn.cudnnConvolutionForward(recorder.handle, ptr(1), x, ptr(2), w, ptr(3), conv, {},
                                     ptr(4), 5, ptr(6), y, ptr(7)));
    const std::string call = recorder.calls();
    return call.substr(call.find(":math") - 3, 9);
  }
};

const std::string x = " f32[1,2,9,9] ";
const std::string w = " w:f32[4,2,3,3] ";
const std::string y = " f32[1,4,5,5] ";
const std::string conv = " conv[1,1][2,2][1,1]:mode1:groups1:f32:math3 ";

TEST_CASE_FIXTURE(Recorder, "convolutions pass on every argument") {
  for (int level = 4; level <= 7; ++level) {
    const Problem p(Cudnn::at(level));
    OK(p.cudnn.cudnnConvolutionForward(handle, ptr(1), p.x, ptr(2), p.w, ptr(3), p.conv,
                                       CUDNN_CONVOLUTION_FWD_ALGO_FFT, ptr(5), 6, ptr(7), p.y,
                                       ptr(8)));
    CHECK(calls() == "cudnnConvolutionForward handle @1" + x + "@2" + w + "@3" + conv +
                         "4 @5 6 @7" + y + "@8");
    OK(p.cudnn.cudnnConvolutionBackwardData(handle, ptr(1), p.w, ptr(2), p.y, ptr(3), p.conv,
                                            CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, ptr(5), 6, ptr(7),
                                            p.x, ptr(8)));
    CHECK(calls() == "cudnnConvolutionBackwardData handle @1" + w + "@2" + y + "@3" + conv +
                         "1 @5 6 @7" + x + "@8");
    OK(p.cudnn.cudnnConvolutionBackwardFilter(handle, ptr(1), p.x, ptr(2), p.y, ptr(3), p.conv,
                                              CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, ptr(5), 6,
                                              ptr(7), p.w, ptr(8)));
    CHECK(calls() == "cudnnConvolutionBackwardFilter handle @1" + x + "@2" + y + "@3" + conv +
                         "3 @5 6 @7" + w + "@8");
  }

  const Problem p(Cudnn::at(4));
  OK(p.cudnn.cudnnConvolutionBackwardData_v2(handle, ptr(1), p.w, ptr(2), p.y, ptr(3), p.conv,
                                             ptr(4), p.x, ptr(5)));
  CHECK(calls() == "cudnnConvolutionBackwardData handle @1" + w + "@2" + y + "@3" + conv +
                       "0 @0 0 @4" + x + "@5");
  OK(p.cudnn.cudnnConvolutionBackwardFilter_v2(handle, ptr(1), p.x, ptr(2), p.y, ptr(3), p.conv,
                                               ptr(4), p.w, ptr(5)));
  CHECK(calls() == "cudnnConvolutionBackwardFilter handle @1" + x + "@2" + y + "@3" + conv +
                       "0 @0 0 @4" + w + "@5");
  OK(p.cudnn.cudnnIm2Col(handle, p.x, ptr(1), p.w, p.conv, ptr(2)));
  CHECK(calls() == "cudnnIm2Col handle" + x + "@1" + w.substr(0, w.size() - 1) + conv + "@2");
}

TEST_CASE_FIXTURE(Recorder, "a copied descriptor keeps its dilation, mode and groups") {
  const Problem p(Cudnn::at(7));
  OK(p.cudnn.cudnnSetConvolution2dDescriptor(p.conv, 1, 2, 3, 4, 5, 6, CUDNN_CONVOLUTION,
                                             CUDNN_DATA_FLOAT));
  OK(p.cudnn.cudnnSetConvolutionGroupCount(p.conv, 2));
  auto* activation =
      Cudnn::create<cudnnActivationDescriptor_t>(p.cudnn.cudnnCreateActivationDescriptor);
  OK(p.cudnn.cudnnSetActivationDescriptor(activation, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN,
                                          0));
  OK(p.cudnn.cudnnConvolutionBiasActivationForward(
      handle, ptr(1), p.x, ptr(2), p.w, ptr(3), p.conv, CUDNN_CONVOLUTION_FWD_ALGO_FFT, ptr(5), 6,
      ptr(7), p.cudnn.tensor({8, 1, 1}), ptr(9), p.cudnn.tensor({10, 1, 1}), ptr(11), activation,
      p.y, ptr(12)));
  CHECK(calls() == "cudnnConvolutionBiasActivationForward handle @1" + x + "@2" + w +
                       "@3 conv[1,2][3,4][5,6]:mode0:groups2:f32:math3 4 @5 6 @7 f32[8,1,1] @9 "
                       "f32[10,1,1] @11 activation1:nan1" +
                       y + "@12");
}

TEST_CASE_FIXTURE(Recorder, "a copy follows every change, also one through another level") {
  const Problem p(Cudnn::at(7));
  Cudnn& other = Cudnn::at(9);
  std::mt19937 random(1);
  std::array<int, 8> v{1, 1, 1, 1, 1, 1, 1, 1};
  // More settings than the table of copies has room for, each one value away from the last.
  for (int round = 0; round < 1500; ++round) {
    const size_t changed = random() % v.size();
    v[changed] = static_cast<int>(changed == 6 ? random() % 2 : 1 + random() % 9);
    OK(other.cudnnSetConvolution2dDescriptor(p.conv, v[0], v[1], v[2], v[3], v[4], v[5],
                                             static_cast<cudnnConvolutionMode_t>(v[6]), {}));
    OK(other.cudnnSetConvolutionGroupCount(p.conv, v[7]));
    OK(p.cudnn.cudnnConvolutionForward(handle, {}, p.x, {}, p.w, {}, p.conv, {}, {}, 0, {}, p.y,
                                       {}));
    const auto pair = [&](size_t i) {
      return '[' + std::to_string(v[i]) + ',' + std::to_string(v[i + 1]) + ']';
    };
    const std::string expected = "conv" + pair(0) + pair(2) + pair(4) + ":mode" +
                                 std::to_string(v[6]) + ":groups" + std::to_string(v[7]) +
                                 ":f32:math3";
    REQUIRE(calls().find(expected) != std::string::npos);
  }
}

TEST_CASE_FIXTURE(Recorder, "a descriptor without a compute type takes it from the data") {
  CHECK(Problem(Cudnn::at(5), CUDNN_DATA_HALF).compute_and_math(*this) == "f32:math0");
  const Problem p(Cudnn::at(4), CUDNN_DATA_DOUBLE);
  CHECK(p.compute_and_math(*this) == "f64:math0");

  const Sizes ones{1, 1};
  const int* one = ones.data();
  OK(p.cudnn.cudnnSetConvolutionNdDescriptor(p.conv, 2, one, one, one, {}, CUDNN_DATA_FLOAT));
  CHECK(p.compute_and_math(*this) == "f32:math0");
  OK(p.cudnn.cudnnSetConvolutionNdDescriptor_v2(p.conv, 2, one, one, one, {}));
  CHECK(p.compute_and_math(*this) == "f64:math0");

  Cudnn extended(shim_file("extended"), 9);
  const Problem q(extended, CUDNN_DATA_DOUBLE);
  OK(extended.cudnnSetConvolution2dDescriptor_v4(q.conv, 1, 1, 1, 1, 1, 1, {}));
  CHECK(q.compute_and_math(*this) == "f64:math0");
}

TEST_CASE_FIXTURE(Recorder, "upscaling is refused, and never becomes dilation") {
  const Problem p(Cudnn::at(5));
  const Sizes twos{2, 2};
  const int* two = twos.data();
  CHECK(p.cudnn.cudnnSetConvolution2dDescriptor_L5(p.conv, 0, 0, 1, 1, 1, 2, {}) ==
        +old_not_supported);
  CHECK(p.cudnn.cudnnSetConvolutionNdDescriptor(p.conv, 2, two, two, two, {}, {}) ==
        +old_not_supported);
  OK(Cudnn::at(6).cudnnSetConvolutionNdDescriptor(p.conv, 2, two, two, two, {}, {}));
}

TEST_CASE_FIXTURE(Recorder, "only float data at levels up to 7 loses TF32") {
  const auto used = [&](int level, cudnnDataType_t type, cudnnMathType_t math) {
    const Problem p(Cudnn::at(level), type);
    OK(p.cudnn.cudnnSetConvolutionMathType(p.conv, math));
    const std::string result = p.compute_and_math(*this);
    cudnnMathType_t shown{};
    OK(p.cudnn.cudnnGetConvolutionMathType(p.conv, &shown));
    CHECK(shown == math);
    return result.substr(4);
  };
  CHECK(used(7, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH) == "math3");
  CHECK(used(7, CUDNN_DATA_FLOAT, CUDNN_TENSOR_OP_MATH) == "math3");
  CHECK(used(7, CUDNN_DATA_FLOAT, CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION) == "math2");
  CHECK(used(7, CUDNN_DATA_HALF, CUDNN_TENSOR_OP_MATH) == "math1");
  CHECK(used(8, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH) == "math0");
}

// Run by itself, with the variable set.
TEST_CASE_FIXTURE(Recorder, "CUDNNSHIM_TF32 gives it back" * doctest::skip()) {
  CHECK(Problem(Cudnn::at(7)).compute_and_math(*this) == "f32:math0");
}

using Perf = cudnnConvolutionFwdAlgoPerf_t;

Perf result(int algo, int status, size_t memory, cudnnMathType_t math) {
  return {static_cast<cudnnConvolutionFwdAlgo_t>(algo),
          static_cast<Status>(status),
          1,
          memory,
          {},
          math,
          {}};
}

// An algorithm needs 100 bytes times its number, whatever the ranking said, and 4 never works.
void offer_algorithms(Recorder& recorder, const std::string& direction) {
  const auto ranked = [](size_t count_at) {
    return [count_at](Arguments a) {
      const std::vector<Perf> all{
          result(7, 0, 700, CUDNN_FMA_MATH),   result(1, 0, 5, CUDNN_TENSOR_OP_MATH),
          result(4, 0, 0, CUDNN_DEFAULT_MATH), result(2, 0, 0, CUDNN_DEFAULT_MATH),
          result(1, 0, 100, CUDNN_FMA_MATH),   result(0, 0, 0, CUDNN_FMA_MATH),
          result(3, 3002, 0, CUDNN_FMA_MATH)};
      out<int>(a[count_at]) = static_cast<int>(all.size());
      std::ranges::copy(all, &out<Perf>(a[count_at + 1]));
      return 0;
    };
  };
  recorder.answers["cudnnGetConvolution" + direction + "Algorithm_v7"] = ranked(6);
  recorder.answers["cudnnFindConvolution" + direction + "Algorithm"] = ranked(6);
  recorder.answers["cudnnFindConvolution" + direction + "AlgorithmEx"] = ranked(9);
  recorder.answers["cudnnGetConvolution" + direction + "WorkspaceSize"] = [](Arguments a) {
    out<size_t>(a[6]) = 100 * a[5];
    return a[5] == 4 || a[5] == 3 ? 3000 : 0;
  };
}

TEST_CASE_FIXTURE(Recorder, "the choice honours preference, limit and the level's range") {
  offer_algorithms(*this, "Forward");
  const auto chosen = [&](int level, int preference, size_t limit) {
    const Problem p(Cudnn::at(level));
    cudnnConvolutionFwdAlgo_t algo{};
    const int status = p.cudnn.cudnnGetConvolutionForwardAlgorithm(
        handle, p.x, p.w, p.conv, p.y, static_cast<cudnnConvolutionFwdPreference_t>(preference),
        limit, &algo);
    return status == 0 ? algo : -status;
  };
  CHECK(chosen(7, CUDNN_CONVOLUTION_FWD_PREFER_FASTEST, 0) == 7);
  CHECK(chosen(4, CUDNN_CONVOLUTION_FWD_PREFER_FASTEST, 0) == 1);
  CHECK(chosen(7, CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT, 100) == 1);
  CHECK(chosen(7, CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT, 99) == 0);
  CHECK(chosen(7, CUDNN_CONVOLUTION_FWD_NO_WORKSPACE, 1000) == 0);
  CHECK(chosen(7, 3, 0) == -old_bad_param);
}

TEST_CASE_FIXTURE(Recorder, "results have the level's layout, statuses, range and math") {
  offer_algorithms(*this, "Forward");
  const auto found = [&](int level, int capacity) {
    const Problem p(Cudnn::at(level));
    const size_t stride = level <= 5 ? 24 : 48;
    std::string memory(1000, 'x');
    int count = 0;
    OK(p.cudnn.cudnnFindConvolutionForwardAlgorithm(handle, p.x, p.w, p.conv, p.y, capacity, &count,
                                                    reinterpret_cast<Perf*>(memory.data())));
    CHECK(memory.find_first_not_of('x', count * stride) == std::string::npos);
    std::string text;
    for (int i = 0; i < count; ++i) {
      Perf r{};
      std::memcpy(&r, &memory[i * stride], stride);
      text += std::to_string(r.algo) +
              (r.status != 0 ? "!" + std::to_string(r.status) : "=" + std::to_string(r.memory));
      text += r.mathType != 0 ? "m" + std::to_string(r.mathType) + " " : " ";
    }
    return text;
  };
  CHECK(found(4, 9) == "2=200 1=100 0=0 4!9 3!9 ");
  CHECK(found(5, 2) == "7=700 2=200 ");
  CHECK(found(6, 9) == "7=700 2=200 1=100 0=0 4!9 3!9 ");
  CHECK(found(7, 9) == "7=700 2=200 1=100 0=0 4!9 3!9 ");
  CHECK(found(8, 9) == "7=700m3 1=100m1 2=200 1=100m3 0=0m3 4!9 3!9m3 ");
}

TEST_CASE_FIXTURE(Recorder, "searches pass on every argument, in each direction") {
  const Problem p(Cudnn::at(7));
  Cudnn& n = p.cudnn;
  const auto check = [&]<class P>(P results, const std::string& direction, const auto& rank,
                                  const auto& find, const auto& find_ex, auto a, auto b, auto c,
                                  const std::string& shown_a, const std::string& shown_b,
                                  const std::string& shown_c) {
    offer_algorithms(*this, direction);
    const auto first_call = [&] {
      const std::string all = calls();
      return all.substr(0, all.find('\n'));
    };
    const std::string plain =
        " handle" + shown_a + shown_b.substr(1) + conv.substr(1) + shown_c.substr(1) + "32 out out";
    int count = 0;
    OK(rank(handle, a, b, p.conv, c, 1, &count, &results));
    CHECK(first_call() == "cudnnGetConvolution" + direction + "Algorithm_v7" + plain);
    OK(find(handle, a, b, p.conv, c, 1, &count, &results));
    CHECK(first_call() == "cudnnFindConvolution" + direction + "Algorithm" + plain);
    OK(find_ex(handle, a, ptr(1), b, ptr(2), p.conv, c, ptr(3), 1, &count, &results, ptr(4), 5));
    CHECK(first_call() == "cudnnFindConvolution" + direction + "AlgorithmEx handle" + shown_a +
                              "@1" + shown_b + "@2" + conv + shown_c.substr(1) +
                              "@3 32 out out @4 5");
  };
  check(Perf{}, "Forward", n.cudnnGetConvolutionForwardAlgorithm_v7,
        n.cudnnFindConvolutionForwardAlgorithm, n.cudnnFindConvolutionForwardAlgorithmEx, p.x, p.w,
        p.y, x, w, y);
  check(cudnnConvolutionBwdDataAlgoPerf_t{}, "BackwardData",
        n.cudnnGetConvolutionBackwardDataAlgorithm_v7, n.cudnnFindConvolutionBackwardDataAlgorithm,
        n.cudnnFindConvolutionBackwardDataAlgorithmEx, p.w, p.y, p.x, w, y, x);
  check(cudnnConvolutionBwdFilterAlgoPerf_t{}, "BackwardFilter",
        n.cudnnGetConvolutionBackwardFilterAlgorithm_v7,
        n.cudnnFindConvolutionBackwardFilterAlgorithm,
        n.cudnnFindConvolutionBackwardFilterAlgorithmEx, p.x, p.y, p.w, x, y, w);

  cudnnConvolutionBwdDataAlgo_t data{};
  OK(n.cudnnGetConvolutionBackwardDataAlgorithm(
      handle, p.w, p.y, p.conv, p.x, CUDNN_CONVOLUTION_BWD_DATA_PREFER_FASTEST, 0, &data));
  CHECK(calls().ends_with("WorkspaceSize handle" + w + y.substr(1) + conv.substr(1) + x.substr(1) +
                          "1 out"));
  cudnnConvolutionBwdFilterAlgo_t filter{};
  OK(n.cudnnGetConvolutionBackwardFilterAlgorithm(
      handle, p.x, p.y, p.conv, p.w, CUDNN_CONVOLUTION_BWD_FILTER_NO_WORKSPACE, 0, &filter));
  CHECK(calls().ends_with("WorkspaceSize handle" + x + y.substr(1) + conv.substr(1) + w.substr(1) +
                          "0 out"));
}

}  // namespace
}  // namespace cudnnshim::test
