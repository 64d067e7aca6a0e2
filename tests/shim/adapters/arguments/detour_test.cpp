// What the backend is given after it has refused a convolution of an old level.
#include <numeric>
#include <utility>

#include "tests/stand_ins/recorder.h"

namespace cudnnshim::test {
namespace {

constexpr int not_supported = CUDNN_STATUS_NOT_SUPPORTED_SHAPE;

// The offset of each element of a tensor of four dimensions, in the order of their indices.
Sizes offsets_in(uint64_t tensor) {
  cudnnDataType_t type{};
  Sizes sizes(4);
  Sizes strides(4);
  int rank = 0;
  OK(Cudnn::at(9).cudnnGetTensorNdDescriptor(from_bits<Tensor>(tensor), 4, &type, &rank,
                                             sizes.data(), strides.data()));
  REQUIRE(type == CUDNN_DATA_INT8);
  Sizes offsets{0};
  for (int axis = 0; axis < rank; ++axis) {
    Sizes finer;
    for (const int offset : offsets) {
      for (int i = 0; i < sizes[axis]; ++i) finer.push_back(offset + i * strides[axis]);
    }
    offsets = finer;
  }
  return offsets;
}

// 2 filters of 8 channels and 3x2 points, dilated by 2 down and 3 across. The weights count from 1.
Sizes expected_spread(int channels_together) {
  Sizes spread;
  int next = 0;
  for (int plane = 0; plane < 2 * 8 / channels_together; ++plane) {
    for (int point = 0; point < 5 * 4; ++point) {
      const bool is_weight = point / 4 % 2 == 0 && point % 4 % 3 == 0;
      for (int i = 0; i < channels_together; ++i) spread.push_back(is_weight ? ++next : 0);
    }
  }
  return spread;
}

TEST_CASE_FIXTURE(Recorder, "a dilated int8 filter is spread out, with zeros between its weights") {
  Cudnn& n = Cudnn::at(7);
  Sizes weights(2 * 8 * 3 * 2);
  std::iota(weights.begin(), weights.end(), 1);
  Sizes scratch;
  answers["cudnnGetStream"] = [](Arguments) { return 0; };
  answers["cudnnSetTensor"] = [&](Arguments a) {
    for (const int offset : offsets_in(a[1])) scratch.at(offset) = out<uint8_t>(a[3]);
    return 0;
  };
  answers["cudnnTransformTensor"] = [&](Arguments a) {
    const Sizes from = offsets_in(a[2]);
    const Sizes to = offsets_in(a[5]);
    for (size_t i = 0; i < from.size(); ++i) scratch.at(to.at(i)) = weights.at(from[i]);
    CHECK(std::tuple(out<float>(a[1]), a[3], out<float>(a[4]), a[6]) == std::tuple(1, 3, 0, 1000));
    return 0;
  };
  answers["cudnnConvolutionForward"] = [](Arguments a) { return a[5] == 3 ? not_supported : 0; };

  for (const auto type : {CUDNN_DATA_INT8, CUDNN_DATA_INT8x4}) {
    const bool is_vector = type == CUDNN_DATA_INT8x4;
    const auto format = is_vector ? CUDNN_TENSOR_NCHW_VECT_C : CUDNN_TENSOR_NHWC;
    Tensor x = n.tensor({1, 8, 9, 9}, CUDNN_DATA_INT8);
    Filter w = n.filter({1, 1, 1});
    Convolution convolution = n.convolution(0, 1);
    OK(n.cudnnSetFilter4dDescriptor(w, type, format, 2, 8, 3, 2));
    OK(n.cudnnSetConvolution2dDescriptor(convolution, 1, 0, 1, 2, 2, 3, CUDNN_CONVOLUTION,
                                         CUDNN_DATA_INT32));
    scratch.assign(2 * 8 * 5 * 4, -1);
    OK(n.cudnnConvolutionForward(handle, ptr(1), x, ptr(2), w, ptr(3), convolution, {}, ptr(5), 6,
                                 ptr(7), x, ptr(8)));
    CHECK(scratch == expected_spread(is_vector ? 4 : 8));
    CHECK(calls().ends_with(
        "[2,8,5,4] @1000 conv[1,0][1,2][1,1]:mode0:groups1:i32:math0 0 @5 6 @7 i8[1,8,9,9] @8"));

    OK(n.cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 9000, 9000, {},
                                         CUDNN_DATA_INT32));
    CHECK(n.cudnnConvolutionForward(handle, ptr(1), x, ptr(2), w, ptr(3), convolution, {}, ptr(5),
                                    6, ptr(7), x, ptr(8)) == +old_not_supported);
    CHECK(calls().find('\n') == std::string::npos);  // It would take 2.6 GB.
  }
  OK(n.cudnnDestroy(handle));
  CHECK(driver_count("fakeLiveAllocations") == 0);
}

TEST_CASE_FIXTURE(Recorder, "an input with its channels last is repacked for the backward calls") {
  Cudnn& n = Cudnn::at(5);
  Tensor x = n.tensor({1, 1, 1});
  Tensor y = n.tensor({1, 4, 5, 5});
  Filter w = n.filter({4, 2, 3, 3});
  OK(n.cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 2, 9, 9));
  const auto is_clients = [&](uint64_t tensor) { return from_bits<Tensor>(tensor) == x; };
  std::string done;
  const auto note = [&](const std::string& what, uint64_t tensor, uint64_t data) {
    done += what + (is_clients(tensor) ? " last@" : " first@") + std::to_string(data) + ' ';
    return is_clients(tensor) ? not_supported : 0;
  };
  answers["cudnnGetStream"] = [](Arguments) { return 0; };
  answers["cudnnTransformTensor"] = [&](Arguments a) {
    CHECK(std::pair(out<float>(a[1]), out<float>(a[4])) == std::pair(1.0F, 0.0F));
    note("copy", a[2], a[3]);
    note("to", a[5], a[6]);
    return 0;
  };
  answers["cudnnConvolutionBackwardFilter"] = [&](Arguments a) { return note("read", a[2], a[3]); };
  answers["cudnnConvolutionBackwardData"] = [&](Arguments a) { return note("add", a[11], a[12]); };

  OK(n.cudnnConvolutionBackwardFilter(handle, ptr(1), x, ptr(2), y, ptr(3), n.convolution(1, 2), {},
                                      ptr(4), 5, ptr(6), w, ptr(7)));
  CHECK(std::exchange(done, "") == "read last@2 copy last@2 to first@1000 read first@1000 ");
  OK(n.cudnnConvolutionBackwardData(handle, ptr(1), w, ptr(2), y, ptr(3), n.convolution(1, 2), {},
                                    ptr(4), 5, ptr(6), x, ptr(7)));
  CHECK(done == "add last@7 copy last@7 to first@1000 add first@1000 copy first@1000 to last@7 ");
  OK(n.cudnnDestroy(handle));
  CHECK(driver_count("fakeLiveAllocations") == 0);
}

TEST_CASE_FIXTURE(Recorder, "only a refusal leads to float sums, and then to another algorithm") {
  const auto tried = [&](int level, int status) {
    Cudnn& n = Cudnn::at(level);
    Tensor x = n.tensor({1, 2, 9, 9}, CUDNN_DATA_HALF);
    std::string all;
    answers["cudnnConvolutionBackwardFilter"] = [&](Arguments a) {
      Sizes values(4);
      cudnnConvolutionMode_t mode{};
      cudnnDataType_t compute{};
      int* v = values.data();
      OK(Cudnn::at(9).cudnnGetConvolutionNdDescriptor(from_bits<Convolution>(a[6]), 2, v, v, v, v,
                                                      &mode, &compute));
      all += (compute == CUDNN_DATA_HALF ? "half " : "float ") + std::to_string(a[7]) + ", ";
      return status;
    };
    const int returned = n.cudnnConvolutionBackwardFilter(
        handle, ptr(1), x, ptr(2), x, ptr(3), n.convolution(1, 1, CUDNN_DATA_HALF),
        CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, ptr(4), 5, ptr(6),
        n.filter({2, 2, 3, 3}, CUDNN_DATA_HALF), ptr(7));
    return all + std::to_string(returned);
  };
  CHECK(tried(7, not_supported) == "half 3, float 3, float 0, 9");
  CHECK(tried(7, CUDNN_STATUS_EXECUTION_FAILED) == "half 3, 8");
  CHECK(tried(7, CUDNN_STATUS_SUCCESS) == "half 3, 0");
  CHECK(tried(8, not_supported) == "half 3, 9");
}

}  // namespace
}  // namespace cudnnshim::test
