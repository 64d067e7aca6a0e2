// Convolutions as products of matrices, and made-up algorithms to choose from.
#include <algorithm>

#include "tests/stand_ins/cpu_cudnn/activation.h"
#include "tests/stand_ins/cpu_cudnn/product.h"
#include "tests/stand_ins/cpu_cudnn/window.h"

namespace cudnnshim::cpu {
namespace {

using ConvolutionDescriptor = cudnnConvolutionDescriptor_t;

// A pass has two of x, w and y as inputs, and writes the third, or its gradient.
enum class Pass { forward, backward_data, backward_filter };

// A planted fault: every tenth result is zero.
bool errs(Pass pass) {
  static const std::string fault = setting("CPU_CUDNN_FAULT");
  constexpr std::array names{"Forward", "BackwardData", "BackwardFilter"};
  return fault == std::string("cudnnConvolution") + names[static_cast<size_t>(pass)] + ":errs";
}

Layout output_of(ConvolutionDescriptor descriptor, Tensor x, Filter w) {
  Layout y = x;
  real<fn::cudnnGetConvolutionNdForwardOutputDim>(descriptor, x, w, y.rank, y.sizes.data());
  return y.packed();
}

class Convolution {
 public:
  Convolution(Tensor x, Filter w, ConvolutionDescriptor descriptor, const Layout& y)
      : x_(x), w_(w), y_(y) {
    cudnnDataType_t compute{};
    real<fn::cudnnGetConvolutionNdDescriptor>(descriptor, CUDNN_DIM_MAX - 2, &window_.rank,
                                              window_.pads.data(), window_.strides.data(),
                                              window_.dilations.data(), &mode_, &compute);
    real<fn::cudnnGetConvolutionGroupCount>(descriptor, &groups_);
    real<fn::cudnnGetConvolutionMathType>(descriptor, &math);
    std::copy(w_.sizes.begin() + 2, w_.sizes.end(), window_.sizes.begin());
    const Layout expected = output_of(descriptor, x, w);
    require(y.rank == expected.rank &&
                std::equal(y.sizes.begin(), y.sizes.begin() + y.rank, expected.sizes.begin()),
            "the output has the wrong shape");
    require(x_.type == w_.type && x_.type == y.type, "the tensors differ in type");
    require(compute == x_.type || (x_.type == CUDNN_DATA_HALF && compute == CUDNN_DATA_FLOAT),
            "the compute type does not suit the data", CUDNN_STATUS_NOT_SUPPORTED);
  }

  // As on a GPU, algorithm 0 needs no space, the later ones take only plain windows, and the size
  // depends on the math.
  [[nodiscard]] bool can_run(int algo) const {
    const auto are_ones = [&](const Dimensions& all) {
      return std::count(all.begin(), all.begin() + window_.rank, 1) == window_.rank;
    };
    return algo < 2 || (algo % 3 != 0 && are_ones(window_.strides) && are_ones(window_.dilations));
  }

  [[nodiscard]] size_t workspace(int algo) const {
    require(can_run(algo), nullptr, CUDNN_STATUS_NOT_SUPPORTED);
    return algo * w_.elements() * size_of(w_.type) * (math == CUDNN_FMA_MATH ? 2 : 1);
  }

  // Adds the pass's result to the one of the three that it writes.
  void run(Pass pass, Values& x, Values& w, Values& y) const {
    const Taps taps = taps_in_order();
    const Precision precision = precision_of(x_.type, math);
    const size_t filters = w_.sizes[0] / groups_;
    const size_t depth = w_.sizes[1] * taps.count;
    for (int image = 0; image < x_.sizes[0] * groups_; ++image) {
      double* input = &x[image * w_.sizes[1] * taps.inputs];
      const Matrix weights{&w[image % groups_ * filters * depth], filters, depth};
      const Matrix output{&y[image * filters * taps.outputs], filters, taps.outputs};
      Values memory(depth * taps.outputs);
      const Matrix columns{memory.data(), depth, taps.outputs};
      if (pass == Pass::backward_data) {
        Factor(output, precision).add_product(weights.transposed(), columns);
        pair_up(taps, input, columns, [](double& pixel, double cell) { pixel += cell; });
        continue;
      }
      pair_up(taps, input, columns, [](double pixel, double& cell) { cell = pixel; });
      if (pass == Pass::forward) {
        Factor(columns, precision).add_product(weights, output);
      } else {
        Factor(columns.transposed(), precision).add_product(output, weights);
      }
    }
  }

  [[nodiscard]] Layout columns_layout() const {
    return {x_.type,
            {x_.sizes[0], static_cast<int>(w_.elements() / w_.sizes[0]),
             static_cast<int>(y_.elements() / y_.sizes[0] / y_.sizes[1])}};
  }

  [[nodiscard]] Values columns_of(Values x) const {
    const Taps taps = taps_in_order();
    Values all(columns_layout().elements());
    pair_up(taps, x.data(), {all.data(), all.size() / taps.outputs, taps.outputs},
            [](double pixel, double& cell) { cell = pixel; });
    return all;
  }

  cudnnMathType_t math{};

 private:
  [[nodiscard]] Taps taps_in_order() const {
    Taps taps(window_, x_, y_);
    if (mode_ == CUDNN_CROSS_CORRELATION) return taps;
    const auto row = [&](size_t tap) { return &taps.sources[tap * taps.outputs]; };
    for (size_t tap = 0; tap < taps.count / 2; ++tap) {
      std::swap_ranges(row(tap), row(tap + 1), row(taps.count - 1 - tap));
    }
    return taps;
  }

  // `columns` has a row for each channel and tap, and a column for each pixel of the output.
  template <class Visit>
  static void pair_up(const Taps& taps, double* image, Matrix columns, Visit visit) {
    for (size_t row = 0; row < columns.rows; ++row) {
      double* channel = image + row / taps.count * taps.inputs;
      const size_t tap = row % taps.count;
      for (size_t pixel = 0; pixel < taps.outputs; ++pixel) {
        const int source = taps.source(tap, pixel);
        if (source != Taps::padding) visit(channel[source], columns(row, pixel));
      }
    }
  }

  Layout x_, w_, y_;
  Window window_;
  cudnnConvolutionMode_t mode_{};
  int groups_ = 1;
};

// The calls of one pass, whose descriptors are of these types, in cuDNN's order.
template <Pass pass, class First, class Second, class Last, class Perf, int algorithms>
struct Calls {
  using Algo = decltype(Perf::algo);

  static Convolution problem(First a, Second b, ConvolutionDescriptor descriptor, Last c) {
    if constexpr (pass == Pass::forward) return {a, b, descriptor, c};
    if constexpr (pass == Pass::backward_data) return {c, a, descriptor, b};
    if constexpr (pass == Pass::backward_filter) return {a, c, descriptor, b};
  }

  static void workspace(Handle /*handle*/, First a, Second b, ConvolutionDescriptor descriptor,
                        Last c, Algo algo, size_t* size) {
    require(algo >= 0 && algo < algorithms, nullptr);
    *size = problem(a, b, descriptor, c).workspace(algo);
  }

  static void compute(Handle handle, const void* alpha, First a_desc, const void* a_data,
                      Second b_desc, const void* b_data, ConvolutionDescriptor descriptor,
                      Algo algo, void* work, size_t work_size, const void* beta, Last c_desc,
                      void* c_data) {
    const Convolution convolution = problem(a_desc, b_desc, descriptor, c_desc);
    const Space space(work, work_size, convolution.workspace(algo));
    const Operand a(a_desc, a_data), b(b_desc, b_data), c(c_desc, c_data);
    launch(handle, [=, alpha = c.scalar(alpha), beta = c.scalar(beta)] {
      space.spoil();
      Values first = a.read(), second = b.read(), result(c.elements());
      if (pass == Pass::forward) convolution.run(pass, first, second, result);
      if (pass == Pass::backward_data) convolution.run(pass, result, first, second);
      if (pass == Pass::backward_filter) convolution.run(pass, first, result, second);
      if (errs(pass)) {
        for (size_t i = 0; i < result.size(); i += 10) result[i] = 0;
      }
      c.write(result, alpha, beta);
    });
  }

  // The hungriest is the fastest. Like cuDNN's, the list mixes math types and has failures.
  static void list(Convolution convolution, size_t limit, int capacity, int* count, Perf* out) {
    const bool forbids_tf32 = convolution.math == CUDNN_FMA_MATH;
    std::vector<Perf> results;
    for (int algo = algorithms - 1; algo >= 0; --algo) {
      const bool is_plain_fma = forbids_tf32 && algo % 2 == 0;
      for (const auto math :
           {CUDNN_TENSOR_OP_MATH, is_plain_fma ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH}) {
        convolution.math = math;
        Perf& result = results.emplace_back();
        result.algo = static_cast<Algo>(algo);
        result.mathType = math;
        result.memory = convolution.can_run(algo) ? convolution.workspace(algo) : 0;
        result.status = !convolution.can_run(algo) ? CUDNN_STATUS_NOT_SUPPORTED
                        : result.memory > limit
                            ? CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED
                            : CUDNN_STATUS_SUCCESS;
        result.time = result.status == CUDNN_STATUS_SUCCESS ? results.size() : -1.F;
      }
    }
    *count = 0;
    for (const bool works : {true, false}) {
      for (const Perf& result : results) {
        if ((result.time > 0) == works && *count < capacity) out[(*count)++] = result;
      }
    }
  }

  static void rank(Handle /*handle*/, First a, Second b, ConvolutionDescriptor descriptor, Last c,
                   int capacity, int* count, Perf* results) {
    list(problem(a, b, descriptor, c), SIZE_MAX, capacity, count, results);
  }

  static void find_ex(Handle handle, First a_desc, const void* a_data, Second b_desc,
                      const void* b_data, ConvolutionDescriptor descriptor, Last c_desc,
                      void* c_data, int capacity, int* count, Perf* results, void* work,
                      size_t work_size) {
    const Operand a(a_desc, a_data), b(b_desc, b_data), c(c_desc, c_data);
    const Space space(work, work_size, work_size);
    list(problem(a_desc, b_desc, descriptor, c_desc), work_size, capacity, count, results);
    launch(handle, [=] {
      space.spoil();
      c.write(Values(c.elements(), NAN));
    });
  }

  static void most_results(Handle /*handle*/, int* count) { *count = 2 * algorithms; }
};

using Forward = Calls<Pass::forward, Tensor, Filter, Tensor, cudnnConvolutionFwdAlgoPerf_t,
                      CUDNN_CONVOLUTION_FWD_ALGO_COUNT>;
using BackwardData =
    Calls<Pass::backward_data, Filter, Tensor, Tensor, cudnnConvolutionBwdDataAlgoPerf_t,
          CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT>;
using BackwardFilter =
    Calls<Pass::backward_filter, Tensor, Tensor, Filter, cudnnConvolutionBwdFilterAlgoPerf_t,
          CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT>;

#define SERVE_PASS(Name)                                                                        \
  const Serve<fn::cudnnConvolution##Name, Name::compute> serve_##Name;                          \
  const Serve<fn::cudnnGetConvolution##Name##WorkspaceSize, Name::workspace> serve_size_##Name; \
  const Serve<fn::cudnnGetConvolution##Name##Algorithm_v7, Name::rank> serve_rank_##Name;       \
  const Serve<fn::cudnnFindConvolution##Name##Algorithm, Name::rank> serve_find_##Name;         \
  const Serve<fn::cudnnFindConvolution##Name##AlgorithmEx, Name::find_ex> serve_find_ex_##Name; \
  const Serve<fn::cudnnGetConvolution##Name##AlgorithmMaxCount, Name::most_results>             \
      serve_most_##Name;
SERVE_PASS(Forward)
SERVE_PASS(BackwardData)
SERVE_PASS(BackwardFilter)
#undef SERVE_PASS

void bias_activation(Handle handle, const void* alpha, Tensor x_desc, const void* x_data,
                     Filter w_desc, const void* w_data, ConvolutionDescriptor descriptor,
                     cudnnConvolutionFwdAlgo_t algo, void* work, size_t work_size,
                     const void* z_scale, Tensor z_desc, const void* z_data, Tensor bias_desc,
                     const void* bias_data, cudnnActivationDescriptor_t activation, Tensor y_desc,
                     void* y_data) {
  const Convolution convolution(x_desc, w_desc, descriptor, y_desc);
  const Space space(work, work_size, convolution.workspace(algo));
  const Operand x(x_desc, x_data), w(w_desc, w_data), y(y_desc, y_data);
  const Operand z(z_desc, z_data), bias(bias_desc, bias_data);
  require(z.sizes == y.sizes && bias.elements() == static_cast<size_t>(y.sizes[1]),
          "z or the bias has the wrong shape");
  launch(handle, [=, activate = Activation(activation), alpha = y.scalar(alpha),
                  z_scale = y.scalar(z_scale)] {
    space.spoil();
    Values input = x.read(), weights = w.read(), sums(y.elements());
    convolution.run(Pass::forward, input, weights, sums);
    const Values added = z.read(), biases = bias.read_as(y);
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = activate(alpha * sums[i] + (z_scale == 0 ? 0 : z_scale * added[i]) + biases[i]);
    }
    y.write(sums);
  });
}

void im2col(Handle handle, Tensor x_desc, const void* x_data, Filter w_desc,
            ConvolutionDescriptor descriptor, void* columns_data) {
  const Convolution convolution(x_desc, w_desc, descriptor, output_of(descriptor, x_desc, w_desc));
  const Operand x(x_desc, x_data), columns(convolution.columns_layout(), columns_data);
  launch(handle, [=] { columns.write(convolution.columns_of(x.read())); });
}

const Serve<fn::cudnnConvolutionBiasActivationForward, bias_activation> serve_bias_activation;
const Serve<fn::cudnnIm2Col, im2col> serve_im2col;

}  // namespace
}  // namespace cudnnshim::cpu
