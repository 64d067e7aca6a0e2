#include "loader/cli/selftest/reference/layers.h"

namespace cudnnshim::reference {
namespace {

// A tap of the window that lies on a pixel of the input, for one pixel of the output.
struct Meeting {
  size_t output, tap, input;
};

std::vector<Meeting> meetings(const Sizes& x, const Sizes& window, const Sliding& sliding) {
  const Sizes y = sliding.output(x, window);
  std::vector<Meeting> all;
  for (size_t output = 0; output < elements(y, 2); ++output) {
    for (size_t tap = 0; tap < elements(window); ++tap) {
      size_t input = 0;
      bool is_inside = true;
      for (size_t d = 0; d < window.size(); ++d) {
        const auto place = static_cast<int>(output / elements(y, d + 3) % y[d + 2]);
        const auto reach = static_cast<int>(tap / elements(window, d + 1) % window[d]);
        const int at = place * sliding.strides[d] + reach * sliding.dilations[d] - sliding.pads[d];
        is_inside = is_inside && at >= 0 && at < x[d + 2];
        input = input * x[d + 2] + at;
      }
      if (is_inside) all.push_back({output, tap, input});
    }
  }
  return all;
}

}  // namespace

size_t elements(const Sizes& sizes, size_t first) {
  size_t count = 1;
  for (size_t i = first; i < sizes.size(); ++i) count *= sizes[i];
  return count;
}

Sizes Sliding::output(const Sizes& x, const Sizes& window) const {
  Sizes y = x;
  for (size_t d = 0; d < window.size(); ++d) {
    y[d + 2] = (x[d + 2] + 2 * pads[d] - (window[d] - 1) * dilations[d] - 1) / strides[d] + 1;
  }
  return y;
}

Sizes ConvolutionShape::y() const {
  Sizes sizes = sliding.output(x, window());
  sizes[1] = w[0];
  return sizes;
}

Outcome convolve(const ConvolutionShape& shape, const Values& x, const Values& w,
                 const Values& dy) {
  const size_t pixels = elements(shape.x, 2), taps = elements(shape.w, 2),
               places = elements(shape.y(), 2);
  const size_t filters = shape.w[0], depth = shape.w[1];
  std::vector<Meeting> terms = meetings(shape.x, shape.window(), shape.sliding);
  if (shape.mode == CUDNN_CONVOLUTION) {
    for (Meeting& term : terms) term.tap = taps - 1 - term.tap;
  }
  Values y(elements(shape.y())), dx(x.size()), dw(w.size());
  for (size_t plane = 0; plane < y.size() / places; ++plane) {
    const size_t filter = plane % filters;
    const size_t first_channel =
        plane / filters * shape.x[1] + filter / (filters / shape.groups) * depth;
    for (size_t c = 0; c < depth; ++c) {
      const size_t at_x = (first_channel + c) * pixels, at_w = (filter * depth + c) * taps,
                   at_y = plane * places;
      const double* image = &x[at_x];
      const double* weights = &w[at_w];
      double* sums = &y[at_y];
      for (const Meeting& m : terms) sums[m.output] += image[m.input] * weights[m.tap];
      if (dy.empty()) continue;
      for (const Meeting& m : terms) {
        dx[at_x + m.input] += dy[at_y + m.output] * weights[m.tap];
        dw[at_w + m.tap] += dy[at_y + m.output] * image[m.input];
      }
    }
  }
  return {{y}, {dx, dw}};
}

Values patches(const ConvolutionShape& shape, const Values& x) {
  const size_t pixels = elements(shape.x, 2);
  Values all;
  for (const Meeting& m : meetings(shape.x, shape.window(), shape.sliding)) {
    for (size_t at = m.input; at < x.size(); at += pixels) all.push_back(x[at]);
  }
  all.resize(x.size() / pixels * elements(shape.w, 2) * elements(shape.y(), 2));
  return all;
}

Model pooling(const Sizes& x, const Sizes& window, const Sliding& sliding,
              cudnnPoolingMode_t mode) {
  return [=](const std::vector<Numbers>& in) {
    const size_t pixels = elements(x, 2), places = elements(sliding.output(x, window), 2);
    Numbers y(in[0].size() / pixels * places);
    Values seen(y.size());
    for (const Meeting& m : meetings(x, window, sliding)) {
      for (size_t plane = 0; plane * places < y.size(); ++plane) {
        const Number value = in[0][plane * pixels + m.input];
        const size_t at = plane * places + m.output;
        y[at] = seen[at]++ == 0             ? value
                : mode == CUDNN_POOLING_MAX ? larger(y[at], value)
                                            : y[at] + value;
      }
    }
    if (mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING)
      seen.assign(y.size(), static_cast<double>(elements(window)));
    for (size_t i = 0; mode != CUDNN_POOLING_MAX && i < y.size(); ++i) y[i] = y[i] * (1 / seen[i]);
    return std::vector<Numbers>{y};
  };
}

Model activation(cudnnActivationMode_t mode) {
  return [=](const std::vector<Numbers>& in) {
    Numbers out;
    for (const Number& x : in[0]) {
      out.push_back(mode == CUDNN_ACTIVATION_RELU   ? larger(x, 0)
                    : mode == CUDNN_ACTIVATION_TANH ? tanh(x)
                                                    : sigmoid(x));
    }
    return std::vector<Numbers>{out};
  };
}

size_t repeated_at(size_t index, const Sizes& whole, const Sizes& part) {
  size_t place = 0;
  for (size_t d = 0; d < whole.size(); ++d) {
    place = place * part[d] + index / elements(whole, d + 1) % part[d];
  }
  return place;
}

Model batch_norm(const Sizes& x, const Sizes& statistics, double epsilon) {
  return [=](const std::vector<Numbers>& in) {
    Numbers y = in[0];
    Numbers mean(elements(statistics));
    Numbers squares(mean.size());
    const double count = static_cast<double>(y.size()) / static_cast<double>(mean.size());
    const auto for_each = [&](const std::function<void(Number&, size_t)>& visit) {
      for (size_t i = 0; i < y.size(); ++i) visit(y[i], repeated_at(i, x, statistics));
    };
    for_each([&](Number& value, size_t k) { mean[k] = mean[k] + value * (1 / count); });
    for_each([&](Number& value, size_t k) {
      value = value - mean[k];
      squares[k] = squares[k] + value * value;
    });
    Numbers inverse;
    Numbers unbiased;
    for (const Number& sum : squares) {
      inverse.push_back(inverse_root(sum * (1 / count) + epsilon));
      unbiased.push_back(sum * (1 / (count - 1)));
    }
    for_each([&](Number& value, size_t k) { value = value * inverse[k] * in[1][k] + in[2][k]; });
    return std::vector{y, mean, inverse, unbiased};
  };
}

}  // namespace cudnnshim::reference
