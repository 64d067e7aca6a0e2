#include "loader/cli/selftest/reference/layers.h"

namespace cudnnshim::reference {
namespace {

template <class Visit>
void for_each_pixel(Images images, Visit visit) {
  for (int n = 0; n < images.count; ++n) {
    for (int c = 0; c < images.channels; ++c) {
      for (int i = 0; i < images.side * images.side; ++i)
        visit(n, c, i / images.side, i % images.side);
    }
  }
}

}  // namespace

Model convolution(Images x, Images w, Images y, int pad, int stride) {
  return [=](const std::vector<Numbers>& in) {
    Numbers out(y.elements());
    for_each_pixel(y, [&](int n, int k, int row, int column) {
      Number& sum = out[y.at(n, k, row, column)];
      for_each_pixel({1, w.channels, w.side}, [&](int, int c, int r, int s) {
        const int down = row * stride + r - pad;
        const int across = column * stride + s - pad;
        if (down < 0 || across < 0 || down >= x.side || across >= x.side) return;
        sum = sum + in[0][x.at(n, c, down, across)] * in[1][w.at(k, c, r, s)];
      });
    });
    return std::vector<Numbers>{out};
  };
}

Model pooling(Images x, cudnnPoolingMode_t mode) {
  return [=](const std::vector<Numbers>& in) {
    Numbers out;
    for_each_pixel({x.count, x.channels, x.side / 2}, [&](int n, int c, int row, int column) {
      const auto at = [&](int r, int s) { return in[0][x.at(n, c, 2 * row + r, 2 * column + s)]; };
      out.push_back(mode == CUDNN_POOLING_MAX
                        ? larger(larger(at(0, 0), at(0, 1)), larger(at(1, 0), at(1, 1)))
                        : (at(0, 0) + at(0, 1) + at(1, 0) + at(1, 1)) * 0.25);
    });
    return std::vector<Numbers>{out};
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

Model batch_norm(Images x, double epsilon) {
  return [=](const std::vector<Numbers>& in) {
    const double count = x.count * x.side * x.side;
    Numbers mean(x.channels);
    Numbers squares(x.channels);
    for_each_pixel(x, [&](int n, int c, int r, int s) {
      mean[c] = mean[c] + in[0][x.at(n, c, r, s)] * (1 / count);
    });
    for_each_pixel(x, [&](int n, int c, int r, int s) {
      const Number centred = in[0][x.at(n, c, r, s)] - mean[c];
      squares[c] = squares[c] + centred * centred;
    });
    Numbers inverse;
    Numbers unbiased;
    for (const Number& sum : squares) {
      inverse.push_back(inverse_root(sum * (1 / count) + epsilon));
      unbiased.push_back(sum * (1 / (count - 1)));
    }
    Numbers y;
    for_each_pixel(x, [&](int n, int c, int r, int s) {
      y.push_back((in[0][x.at(n, c, r, s)] - mean[c]) * inverse[c] * in[1][c] + in[2][c]);
    });
    return std::vector{y, mean, inverse, unbiased};
  };
}

}  // namespace cudnnshim::reference
