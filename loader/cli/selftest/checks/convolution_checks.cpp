#include <array>
#include <cstring>

#include "loader/cli/selftest/checks/device.h"

namespace cudnnshim::test {
namespace {

constexpr size_t plenty = 256 << 20;

struct Geometry {
  Images x, w, y;
  int pad, stride;
};

// The first is wide enough for tensor cores, where TF32 would show.
constexpr std::array<Geometry, 2> geometries{
    {{{2, 32, 6}, {32, 32, 3}, {2, 32, 6}, 1, 1}, {{3, 3, 11}, {5, 3, 5}, {3, 5, 4}, 0, 2}}};

struct Case {
  Case(int level, const Geometry& geometry, cudnnDataType_t data_type)
      : cudnn(Cudnn::at(level)), g(geometry), type(data_type) {}

  Cudnn& cudnn;
  Geometry g;
  cudnnDataType_t type;
  cudnnHandle_t handle = handle_of(cudnn);
  Buffer x{random_values(g.x.elements()), type};
  Buffer w{random_values(g.w.elements()), type};
  Buffer dy{random_values(g.y.elements()), type};
  Buffer space{plenty};
  reference::Outcome expected = evaluate(reference::convolution(g.x, g.w, g.y, g.pad, g.stride),
                                         {x.values(), w.values()}, {dy.values()});
  Tensor xd = cudnn.tensor(g.x.sizes(), type);
  Tensor yd = cudnn.tensor(g.y.sizes(), type);
  Filter wd = cudnn.filter(g.w.sizes(), type);
  Convolution conv = cudnn.convolution(g.pad, g.stride, wide(type));

  // Each runs with just `size` bytes of workspace, and gives the error.
  double run(cudnnConvolutionFwdAlgo_t algo, size_t size) {
    const Buffer y(g.y.elements(), type);
    OK(cudnn.cudnnConvolutionForward(handle, one(type), xd, x, wd, w, conv, algo, Buffer(size),
                                     size, zero(), yd, y));
    return y.error(expected.outputs[0]);
  }

  double run(cudnnConvolutionBwdDataAlgo_t algo, size_t size) {
    const Buffer dx(g.x.elements(), type);
    OK(cudnn.cudnnConvolutionBackwardData(handle, one(type), wd, w, yd, dy, conv, algo,
                                          Buffer(size), size, zero(), xd, dx));
    return dx.error(expected.gradients[0]);
  }

  double run(cudnnConvolutionBwdFilterAlgo_t algo, size_t size) {
    const Buffer dw(g.w.elements(), type);
    OK(cudnn.cudnnConvolutionBackwardFilter(handle, one(type), xd, x, yd, dy, conv, algo,
                                            Buffer(size), size, zero(), wd, dw));
    return dw.error(expected.gradients[1]);
  }

  // Levels 8 and 9 have TF32 by default, as the real libraries do.
  [[nodiscard]] double limit() const {
    return cudnn.level >= 8 && type == CUDNN_DATA_FLOAT ? 500 : 1;
  }

  template <class Preference, class Algo, class Choose, class Size, class... Problem>
  void check_choice(const Choose& choose, const Size& size_for, Problem... problem) {
    const std::array<size_t, 3> limits{0, plenty, 4096};
    for (int preference = 0; preference < 3; ++preference) {
      Algo algo{};
      size_t size = 0;
      OK(choose(handle, problem..., static_cast<Preference>(preference), 4096, &algo));
      OK(size_for(handle, problem..., algo, &size));
      INFO("preference ", preference, ", algorithm ", algo);
      CHECK(size <= limits[preference]);
      CHECK(run(algo, size) < 1);
    }
  }

  // Runs every result that claims to work, read in the level's own layout.
  template <class Perf, class Search>
  void check_results(Search search) {
    constexpr int capacity = 16;
    const size_t stride = cudnn.level <= 5 ? 24 : sizeof(Perf);
    std::array<Perf, capacity> array{};
    int count = 0;
    if (cudnn.level >= 7) OK(cudnn.cudnnSetConvolutionMathType(conv, CUDNN_DEFAULT_MATH));
    OK(search(capacity, &count, array.data()));
    REQUIRE(count > 0);
    CHECK(array[0].status == CUDNN_STATUS_SUCCESS);
    for (int i = 0; i < count; ++i) {
      Perf result{};
      std::memcpy(&result, reinterpret_cast<char*>(array.data()) + i * stride, stride);
      INFO("result ", i, ", algorithm ", result.algo, ", math ", result.mathType);
      CHECK(enum_info(result.algo).name(result.algo, cudnn.level) != nullptr);
      CHECK(enum_info(result.status).name(result.status, cudnn.level) != nullptr);
      if (result.status != CUDNN_STATUS_SUCCESS) continue;
      if (cudnn.level >= 7) OK(cudnn.cudnnSetConvolutionMathType(conv, result.mathType));
      CHECK(run(result.algo, result.memory) < limit());
    }
  }
};

template <class Check>
void for_each_case(int first_level, int last_level, Check check) {
  for (int level = first_level; level <= last_level; ++level) {
    for (const Geometry& geometry : geometries) {
      for (const auto type : {CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF}) {
        INFO("level ", level, ", channels ", geometry.x.channels, ", type ", type);
        Case test(level, geometry, type);
        check(test);
      }
    }
  }
}

TEST_CASE("convolution: the algorithm chosen by preference fits and is right") {
  for_each_case(4, 7, [](Case& c) {
    Cudnn& n = c.cudnn;
    c.check_choice<cudnnConvolutionFwdPreference_t, cudnnConvolutionFwdAlgo_t>(
        n.cudnnGetConvolutionForwardAlgorithm, n.cudnnGetConvolutionForwardWorkspaceSize, c.xd,
        c.wd, c.conv, c.yd);
    c.check_choice<cudnnConvolutionBwdDataPreference_t, cudnnConvolutionBwdDataAlgo_t>(
        n.cudnnGetConvolutionBackwardDataAlgorithm, n.cudnnGetConvolutionBackwardDataWorkspaceSize,
        c.wd, c.yd, c.conv, c.xd);
    c.check_choice<cudnnConvolutionBwdFilterPreference_t, cudnnConvolutionBwdFilterAlgo_t>(
        n.cudnnGetConvolutionBackwardFilterAlgorithm,
        n.cudnnGetConvolutionBackwardFilterWorkspaceSize, c.xd, c.yd, c.conv, c.wd);
  });
}

void check_lists(Case& c, const auto& forward, const auto& data, const auto& filter) {
  c.check_results<cudnnConvolutionFwdAlgoPerf_t>(
      [&](auto... out) { return forward(c.handle, c.xd, c.wd, c.conv, c.yd, out...); });
  c.check_results<cudnnConvolutionBwdDataAlgoPerf_t>(
      [&](auto... out) { return data(c.handle, c.wd, c.yd, c.conv, c.xd, out...); });
  c.check_results<cudnnConvolutionBwdFilterAlgoPerf_t>(
      [&](auto... out) { return filter(c.handle, c.xd, c.yd, c.conv, c.wd, out...); });
}

TEST_CASE("convolution: every result of Find is right") {
  for_each_case(4, 9, [](Case& c) {
    check_lists(c, c.cudnn.cudnnFindConvolutionForwardAlgorithm,
                c.cudnn.cudnnFindConvolutionBackwardDataAlgorithm,
                c.cudnn.cudnnFindConvolutionBackwardFilterAlgorithm);
  });
}

TEST_CASE("convolution: every result of _v7 is right") {
  for_each_case(7, 8, [](Case& c) {
    check_lists(c, c.cudnn.cudnnGetConvolutionForwardAlgorithm_v7,
                c.cudnn.cudnnGetConvolutionBackwardDataAlgorithm_v7,
                c.cudnn.cudnnGetConvolutionBackwardFilterAlgorithm_v7);
  });
}

TEST_CASE("convolution: every result of FindEx is right") {
  for_each_case(5, 8, [](Case& c) {
    const Buffer out(plenty);
    c.check_results<cudnnConvolutionFwdAlgoPerf_t>([&](auto... list) {
      return c.cudnn.cudnnFindConvolutionForwardAlgorithmEx(c.handle, c.xd, c.x, c.wd, c.w, c.conv,
                                                            c.yd, out, list..., c.space, plenty);
    });
    c.check_results<cudnnConvolutionBwdDataAlgoPerf_t>([&](auto... list) {
      return c.cudnn.cudnnFindConvolutionBackwardDataAlgorithmEx(
          c.handle, c.wd, c.w, c.yd, c.dy, c.conv, c.xd, out, list..., c.space, plenty);
    });
    c.check_results<cudnnConvolutionBwdFilterAlgoPerf_t>([&](auto... list) {
      return c.cudnn.cudnnFindConvolutionBackwardFilterAlgorithmEx(
          c.handle, c.xd, c.x, c.yd, c.dy, c.conv, c.wd, out, list..., c.space, plenty);
    });
  });
}

TEST_CASE("convolution: level 4's backward calls that take no algorithm") {
  for_each_case(4, 4, [](Case& c) {
    const Buffer dx(c.g.x.elements(), c.type);
    const Buffer dw(c.g.w.elements(), c.type);
    OK(c.cudnn.cudnnConvolutionBackwardData_v2(c.handle, one(c.type), c.wd, c.w, c.yd, c.dy, c.conv,
                                               zero(), c.xd, dx));
    OK(c.cudnn.cudnnConvolutionBackwardFilter_v2(c.handle, one(c.type), c.xd, c.x, c.yd, c.dy,
                                                 c.conv, zero(), c.wd, dw));
    CHECK(dx.error(c.expected.gradients[0]) < 1);
    CHECK(dw.error(c.expected.gradients[1]) < 1);
  });
}

TEST_CASE("convolution: level 7 keeps float precision when it asks for tensor cores") {
  Case c(7, geometries[0], CUDNN_DATA_FLOAT);
  OK(c.cudnn.cudnnSetConvolutionMathType(c.conv, CUDNN_TENSOR_OP_MATH));
  CHECK(c.run(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, plenty) < 1);
}

}  // namespace
}  // namespace cudnnshim::test
