// Tensor operations, activations, pooling and batch normalisation.
#include "tests/stand_ins/cpu_cudnn/activation.h"
#include "tests/stand_ins/cpu_cudnn/window.h"

namespace cudnnshim::cpu {
namespace {

// Launches y = alpha * compute() + beta * y.
void blend(Handle handle, const void* alpha, const void* beta, const Operand& y,
           const std::function<Values()>& compute) {
  launch(handle,
         [=, alpha = y.scalar(alpha), beta = y.scalar(beta)] { y.write(compute(), alpha, beta); });
}

void set_tensor(Handle handle, Tensor y_desc, void* y_data, const void* value) {
  const Operand y(y_desc, y_data);
  launch(handle,
         [y, value = read_element(value, y.type, 0)] { y.write(Values(y.elements(), value)); });
}

void add_tensor(Handle handle, const void* alpha, Tensor a_desc, const void* a_data,
                const void* beta, Tensor y_desc, void* y_data) {
  const Operand a(a_desc, a_data), y(y_desc, y_data);
  blend(handle, alpha, beta, y, [=] { return a.read_as(y); });
}

void op_tensor(Handle handle, cudnnOpTensorDescriptor_t descriptor, const void* a_scale,
               Tensor a_desc, const void* a_data, const void* b_scale, Tensor b_desc,
               const void* b_data, const void* beta, Tensor y_desc, void* y_data) {
  cudnnOpTensorOp_t op{};
  cudnnDataType_t type{};
  cudnnNanPropagation_t nan{};
  real<fn::cudnnGetOpTensorDescriptor>(descriptor, &op, &type, &nan);
  require(op <= CUDNN_OP_TENSOR_MUL, "it only adds and multiplies", CUDNN_STATUS_NOT_SUPPORTED);
  const Operand a(a_desc, a_data), b(b_desc, b_data), y(y_desc, y_data);
  launch(handle, [=, p = y.scalar(a_scale), q = y.scalar(b_scale), beta = y.scalar(beta)] {
    Values out = a.read_as(y);
    const Values other = b.read_as(y);
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = op == CUDNN_OP_TENSOR_MUL ? p * out[i] * q * other[i] : p * out[i] + q * other[i];
    }
    y.write(out, 1, beta);
  });
}

void activation_forward(Handle handle, cudnnActivationDescriptor_t descriptor, const void* alpha,
                        Tensor x_desc, const void* x_data, const void* beta, Tensor y_desc,
                        void* y_data) {
  blend(handle, alpha, beta, {y_desc, y_data},
        [activate = Activation(descriptor), x = Operand(x_desc, x_data)] {
          Values out = x.read();
          for (double& value : out) value = activate(value);
          return out;
        });
}

void activation_backward(Handle handle, cudnnActivationDescriptor_t descriptor, const void* alpha,
                         Tensor y_desc, const void* y_data, Tensor dy_desc, const void* dy_data,
                         Tensor x_desc, const void* x_data, const void* beta, Tensor dx_desc,
                         void* dx_data) {
  const Activation activation(descriptor);
  const Operand y(y_desc, y_data), dy(dy_desc, dy_data), x(x_desc, x_data);
  blend(handle, alpha, beta, {dx_desc, dx_data}, [=] {
    Values out = dy.read();
    const Values at = activation.mode == CUDNN_ACTIVATION_RELU ? x.read() : y.read();
    for (size_t i = 0; i < out.size(); ++i) out[i] *= activation.slope_at_output(at[i]);
    return out;
  });
}

// Real cuDNN divides by zero when it checks these calls without a device.
class Pooling {
 public:
  Pooling(cudnnPoolingDescriptor_t descriptor, Tensor x, Tensor y) : x_(x), y_(y) {
    cudnnNanPropagation_t nan{};
    real<fn::cudnnGetPoolingNdDescriptor>(descriptor, CUDNN_DIM_MAX - 2, &mode_, &nan,
                                          &window_.rank, window_.sizes.data(), window_.pads.data(),
                                          window_.strides.data());
    Dimensions expected = y_.sizes;
    real<fn::cudnnGetPoolingNdForwardOutputDim>(descriptor, x, y_.rank, expected.data());
    require(y_.sizes == expected && x_.type == y_.type, "the output has the wrong shape or type");
  }

  // Calls `visit` with each input that counts towards an output, and its share.
  void pair_up(const Values& x, const std::function<void(size_t, size_t, double)>& visit) const {
    const Taps taps(window_, x_, y_);
    for (size_t out = 0; out < y_.elements(); ++out) {
      std::vector<size_t> inputs;
      for (size_t tap = 0; tap < taps.count; ++tap) {
        const int source = taps.source(tap, out % taps.outputs);
        if (source != Taps::padding) inputs.push_back(out / taps.outputs * taps.inputs + source);
      }
      if (mode_ == CUDNN_POOLING_MAX || mode_ == CUDNN_POOLING_MAX_DETERMINISTIC) {
        visit(std::ranges::max(inputs, {}, [&](size_t in) { return x[in]; }), out, 1);
        continue;
      }
      const bool counts_padding = mode_ == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
      const double share = 1.0 / (counts_padding ? taps.count : inputs.size());
      for (const size_t in : inputs) visit(in, out, share);
    }
  }

 private:
  Layout x_, y_;
  Window window_;
  cudnnPoolingMode_t mode_{};
};

void pooling_forward(Handle handle, cudnnPoolingDescriptor_t descriptor, const void* alpha,
                     Tensor x_desc, const void* x_data, const void* beta, Tensor y_desc,
                     void* y_data) {
  const Pooling pooling(descriptor, x_desc, y_desc);
  const Operand x(x_desc, x_data), y(y_desc, y_data);
  blend(handle, alpha, beta, y, [=] {
    const Values input = x.read();
    Values sums(y.elements());
    pooling.pair_up(input,
                    [&](size_t in, size_t out, double share) { sums[out] += share * input[in]; });
    return sums;
  });
}

void pooling_backward(Handle handle, cudnnPoolingDescriptor_t descriptor, const void* alpha,
                      Tensor /*y_desc*/, const void* /*y*/, Tensor dy_desc, const void* dy_data,
                      Tensor x_desc, const void* x_data, const void* beta, Tensor dx_desc,
                      void* dx_data) {
  const Pooling pooling(descriptor, dx_desc, dy_desc);
  const Operand x(x_desc, x_data), dy(dy_desc, dy_data);
  blend(handle, alpha, beta, {dx_desc, dx_data}, [=] {
    const Values slopes = dy.read();
    Values sums(x.elements());
    pooling.pair_up(x.read(),
                    [&](size_t in, size_t out, double share) { sums[in] += share * slopes[out]; });
    return sums;
  });
}

// A batch, whose elements each belong to one element of the statistics.
struct Batch {
  Batch(const Operand& x, const Layout& statistics)
      : values(x.read()),
        owners(statistics.packed().places(x)),
        groups(statistics.elements()),
        members(static_cast<double>(values.size()) / groups) {}

  [[nodiscard]] Values sums(const std::function<double(size_t)>& term) const {
    Values totals(groups);
    for (size_t i = 0; i < values.size(); ++i) totals[owners[i]] += term(i);
    return totals;
  }

  // Returns the biased variance.
  Values measure(double epsilon) {
    mean = sums([&](size_t i) { return values[i] / members; });
    Values variance =
        sums([&](size_t i) { return std::pow(values[i] - mean[owners[i]], 2) / members; });
    set_variance(variance, epsilon);
    return variance;
  }

  void set_variance(const Values& variance, double epsilon) {
    inverse = variance;
    for (double& value : inverse) value = std::pow(value + epsilon, -0.5);
  }

  [[nodiscard]] double standard(size_t i) const {
    return (values[i] - mean[owners[i]]) * inverse[owners[i]];
  }

  [[nodiscard]] Values normalised(const Values& scale, const Values& bias) const {
    Values out(values.size());
    for (size_t i = 0; i < out.size(); ++i)
      out[i] = standard(i) * scale[owners[i]] + bias[owners[i]];
    return out;
  }

  Values values;
  std::vector<size_t> owners;
  size_t groups;
  double members;
  Values mean, inverse;
};

void batch_norm_training(Handle handle, cudnnBatchNormMode_t /*mode*/, const void* alpha,
                         const void* beta, Tensor x_desc, const void* x_data, Tensor y_desc,
                         void* y_data, Tensor statistics, const void* scale_data,
                         const void* bias_data, double factor, void* mean_data, void* variance_data,
                         double epsilon, void* saved_mean_data, void* saved_inverse_data) {
  const auto optional = Operand::optional;
  const Operand x(x_desc, x_data), scale(statistics, scale_data), bias(statistics, bias_data);
  const Operand mean(statistics, mean_data, optional),
      variance(statistics, variance_data, optional);
  const Operand saved_mean(statistics, saved_mean_data, optional);
  const Operand saved_inverse(statistics, saved_inverse_data, optional);
  blend(handle, alpha, beta, {y_desc, y_data}, [=] {
    Batch batch(x, scale);
    variance.write(batch.measure(epsilon), factor * batch.members / (batch.members - 1),
                   1 - factor);
    mean.write(batch.mean, factor, 1 - factor);
    saved_mean.write(batch.mean);
    saved_inverse.write(batch.inverse);
    return batch.normalised(scale.read(), bias.read());
  });
}

void batch_norm_inference(Handle handle, cudnnBatchNormMode_t /*mode*/, const void* alpha,
                          const void* beta, Tensor x_desc, const void* x_data, Tensor y_desc,
                          void* y_data, Tensor statistics, const void* scale_data,
                          const void* bias_data, const void* mean_data, const void* variance_data,
                          double epsilon) {
  const Operand x(x_desc, x_data), scale(statistics, scale_data), bias(statistics, bias_data);
  const Operand mean(statistics, mean_data), variance(statistics, variance_data);
  blend(handle, alpha, beta, {y_desc, y_data}, [=] {
    Batch batch(x, scale);
    batch.mean = mean.read();
    batch.set_variance(variance.read(), epsilon);
    return batch.normalised(scale.read(), bias.read());
  });
}

void batch_norm_backward(Handle handle, cudnnBatchNormMode_t /*mode*/, const void* alpha,
                         const void* beta, const void* parameter_alpha, const void* parameter_beta,
                         Tensor x_desc, const void* x_data, Tensor dy_desc, const void* dy_data,
                         Tensor dx_desc, void* dx_data, Tensor statistics, const void* scale_data,
                         void* dscale_data, void* dbias_data, double epsilon, const void* mean_data,
                         const void* inverse_data) {
  const Operand x(x_desc, x_data), dy(dy_desc, dy_data), scale(statistics, scale_data);
  const Operand dscale(statistics, dscale_data), dbias(statistics, dbias_data);
  const Operand mean(statistics, mean_data, Operand::optional);
  const Operand inverse(statistics, inverse_data, Operand::optional);
  const double fresh = x.scalar(parameter_alpha), kept = x.scalar(parameter_beta);
  blend(handle, alpha, beta, {dx_desc, dx_data}, [=] {
    Batch batch(x, scale);
    batch.mean = mean.read();
    batch.inverse = inverse.read();
    if (!mean) batch.measure(epsilon);
    Values out = dy.read();
    const Values scales = scale.read();
    const Values of_bias = batch.sums([&](size_t i) { return out[i]; });
    const Values of_scale = batch.sums([&](size_t i) { return out[i] * batch.standard(i); });
    dbias.write(of_bias, fresh, kept);
    dscale.write(of_scale, fresh, kept);
    for (size_t i = 0; i < out.size(); ++i) {
      const size_t k = batch.owners[i];
      out[i] -= (of_bias[k] + batch.standard(i) * of_scale[k]) / batch.members;
      out[i] *= scales[k] * batch.inverse[k];
    }
    return out;
  });
}

const ServeValidated<fn::cudnnSetTensor, set_tensor> serve_set_tensor;
const ServeValidated<fn::cudnnAddTensor, add_tensor> serve_add_tensor;
const ServeValidated<fn::cudnnOpTensor, op_tensor> serve_op_tensor;
const ServeValidated<fn::cudnnActivationForward, activation_forward> serve_activation_forward;
const ServeValidated<fn::cudnnActivationBackward, activation_backward> serve_activation_backward;
const Serve<fn::cudnnPoolingForward, pooling_forward> serve_pooling_forward;
const Serve<fn::cudnnPoolingBackward, pooling_backward> serve_pooling_backward;
const ServeValidated<fn::cudnnBatchNormalizationForwardTraining, batch_norm_training>
    serve_batch_norm_training;
const ServeValidated<fn::cudnnBatchNormalizationForwardInference, batch_norm_inference>
    serve_batch_norm_inference;
const ServeValidated<fn::cudnnBatchNormalizationBackward, batch_norm_backward>
    serve_batch_norm_backward;

}  // namespace
}  // namespace cudnnshim::cpu
