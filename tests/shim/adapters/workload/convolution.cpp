#include "tests/shim/adapters/workload/convolution.h"

namespace cudnnshim::test {

RandomConvolution::RandomConvolution(Trial& t) {
  constexpr auto f32 = CUDNN_DATA_FLOAT;
  constexpr auto f16 = CUDNN_DATA_HALF;
  const auto floating = t.pick<cudnnDataType_t>({f32, f32, f32, f16, f16, CUDNN_DATA_DOUBLE});
  const auto integer =
      t.pick<cudnnDataType_t>({CUDNN_DATA_INT8, CUDNN_DATA_INT8, CUDNN_DATA_INT8x4});
  const auto newer = t.pick_since<cudnnDataType_t>(8, {floating, CUDNN_DATA_BFLOAT16});
  const auto vector = t.pick_since<cudnnDataType_t>(7, {integer, integer, CUDNN_DATA_INT8x32});
  type = t.fact("type",
                t.pick_since<cudnnDataType_t>(6, {floating, floating, floating, newer, vector}));
  compute = type == vector ? CUDNN_DATA_INT32 : type == CUDNN_DATA_DOUBLE ? type : f32;
  if (type == f16) compute = t.pick<cudnnDataType_t>({f32, f32, f16});
  t.fact("compute", compute);
  output_type =
      t.fact("output", type == CUDNN_DATA_INT8 ? t.pick<cudnnDataType_t>({type, f32}) : type);
  format = t.pick_since<cudnnTensorFormat_t>(
      5, {CUDNN_TENSOR_NCHW, CUDNN_TENSOR_NCHW, CUDNN_TENSOR_NHWC});
  if (is_integer()) format = type == CUDNN_DATA_INT8 ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW_VECT_C;
  t.fact("format", format);
  gap = t.fact("gap", is_integer() ? 0 : t.pick({0, 0, 0, 0, 0, 0, 0, 64}));
  math = t.fact("math", t.pick_since<cudnnMathType_t>(
                            7, {CUDNN_DEFAULT_MATH, CUDNN_DEFAULT_MATH, CUDNN_TENSOR_OP_MATH,
                                CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION}));
  mode = t.fact("mode", t.pick<cudnnConvolutionMode_t>(
                            {CUDNN_CROSS_CORRELATION, CUDNN_CROSS_CORRELATION, CUDNN_CONVOLUTION}));

  groups = t.fact("groups", t.pick_since(7, {1, 1, 1, 1, 2, 32}));
  const auto channels = [&] {
    if (is_integer()) return type == CUDNN_DATA_INT8x32 ? t.pick({32, 64}) : t.pick({4, 32, 64});
    return groups == 32 ? t.pick({1, 1, 4}) : t.pick({1, 3, 8, 20, 32, 64, 130});
  };
  const int batch = t.fact("n", t.pick({1, 2, 16}));
  const int in = t.fact("c", channels());
  const int out = t.fact("k", channels());
  input = {batch, in * groups};
  filter = {out * groups, in};
  output = {batch, out * groups};
  bias = {1, out * groups};

  const int rank = t.fact("rank", t.pick({2, 2, 2, 3}));
  const int side = t.fact("side", rank == 3 ? t.pick({8, 12}) : t.pick({14, 28, 55}));
  const int window = t.fact("window", rank == 3 ? t.pick({1, 3}) : t.pick({1, 2, 3, 3, 3, 5, 7}));
  const int stride = t.fact("stride", t.pick({1, 1, 1, 2}));
  const int dilation = t.fact("dilation", t.pick_since(6, {1, 1, 1, 2}));
  const int pad = t.fact("pad", t.pick({0, window / 2 * dilation}));
  // So frameworks express a convolution of one dimension less.
  const bool is_flat = t.fact("flat", t.pick({0, 0, 0, 0, 1})) != 0;
  for (int axis = 0; axis < rank; ++axis) {
    const auto along = [&](int value, int flat) { return is_flat && axis == 0 ? flat : value; };
    input.push_back(along(side, 1));
    filter.push_back(along(window, 1));
    output.push_back(along((side + 2 * pad - (window - 1) * dilation - 1) / stride + 1, 1));
    bias.push_back(1);
    pads.push_back(along(pad, 0));
    strides.push_back(along(stride, 1));
    dilations.push_back(along(dilation, 1));
  }

  // Drawn last, and rarely, because most algorithms take none of these.
  const auto other = format == CUDNN_TENSOR_NCHW ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  const int mixed =
      t.fact("mixed", is_integer() ? 0 : t.pick_since(5, {0, 0, 0, 0, 0, 0, 1, 2, 3}));
  filter_format = (mixed & 1) != 0 ? other : format;
  output_format = (mixed & 2) != 0 ? other : format;
  filter_type = type;
  if (is_integer() && type != CUDNN_DATA_INT8x32 &&
      t.fact("unsigned", t.pick_since(7, {0, 0, 1})) != 0) {
    type = type == CUDNN_DATA_INT8 ? CUDNN_DATA_UINT8 : CUDNN_DATA_UINT8x4;
  }
  beta = t.fact("beta", t.pick({0, 0, 1})) != 0 ? one(type) : zero();
  t.announce();
}

}  // namespace cudnnshim::test
