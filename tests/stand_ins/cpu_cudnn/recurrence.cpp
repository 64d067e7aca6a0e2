#include "tests/stand_ins/cpu_cudnn/recurrence.h"

#include <utility>

#include "tests/stand_ins/cpu_cudnn/activation.h"

namespace cudnnshim::cpu {
namespace {

constexpr Activation logistic = CUDNN_ACTIVATION_SIGMOID;
constexpr Activation squash = CUDNN_ACTIVATION_TANH;

// A matrix of zeros that owns its memory.
struct Sheet : Matrix {
  Sheet(size_t rows, size_t columns) : Matrix{nullptr, rows, columns}, memory(rows * columns) {
    data = memory.data();
  }
  Sheet(const Sheet&) = delete;
  Sheet& operator=(const Sheet&) = delete;

  Values memory;
};

void copy_row(Matrix from, size_t source, Matrix to, size_t target) {
  std::copy_n(&from(source, 0), from.columns, &to(target, 0));
}

// What each layer keeps in the reserve: its output, its dropout mask, and what each direction does.
class Kept {
 public:
  Kept(const Network& n, double* reserve, size_t layer)
      : n_(n), start_(reserve + layer * n.rows() * width(n)) {}

  static size_t width(const Network& n) { return n.directions * width_of_direction(n); }

  [[nodiscard]] Matrix output() const { return part(0, n_.directions * n_.projection); }
  [[nodiscard]] Matrix mask() const { return part(output().columns, output().columns); }
  // The gates' values, and after backward_data the gradients of their sums.
  [[nodiscard]] Matrix gates(size_t direction) const {
    const size_t own = width_of_direction(n_) - 2 * n_.projection;
    return part(2 * output().columns + direction * own, n_.gates() * n_.hidden);
  }
  // An LSTM's cell state. Of a GRU, the recurrent part of the last gate, and then its gradient.
  [[nodiscard]] Matrix inner(size_t direction) const { return after(gates(direction), n_.hidden); }
  // With a projection: its input, and the gradient of its output.
  [[nodiscard]] Matrix unprojected(size_t direction) const {
    return after(inner(direction), n_.hidden);
  }
  [[nodiscard]] Matrix projected_slope(size_t direction) const {
    return after(unprojected(direction), n_.projection);
  }

  // The next layer's input.
  [[nodiscard]] Values passed_on() const {
    Values values(n_.rows() * output().columns);
    std::transform(output().data, mask().data, mask().data, values.data(), std::multiplies());
    return values;
  }

 private:
  static size_t width_of_direction(const Network& n) {
    const size_t for_projection = n.projection != n.hidden ? n.hidden + n.projection : 0;
    return 2 * n.projection + (n.gates() + 1) * n.hidden + for_projection;
  }
  [[nodiscard]] Matrix part(size_t before, size_t columns) const {
    return {start_ + before * n_.rows(), n_.rows(), columns};
  }
  static Matrix after(Matrix m, size_t columns) { return {&m(m.rows, 0), m.rows, columns}; }

  const Network& n_;
  double* start_;
};

// One direction of one layer.
class Sweep {
 public:
  Sweep(const Network& n, double* reserve, size_t layer, size_t direction, Values& weights)
      : n_(n),
        kept_(n, reserve, layer),
        direction_(direction),
        index_(layer * n.directions + direction),
        places_(n.places[index_]),
        weights_(weights.data()),
        gates_(kept_.gates(direction)),
        inner_(kept_.inner(direction)),
        input_weights_{weights_ + places_.input, gates_.columns,
                       layer == 0 ? n.input : n.directions * n.projection},
        recurrent_weights_{weights_ + places_.recurrent, gates_.columns, n.projection},
        projection_weights_{weights_ + places_.projection.value_or(0),
                            places_.projection ? n.projection : 0, n.hidden} {}

  void forward(Values& x, States& states) const {
    const Matrix h = own(states.hidden, n_.projection), c = own(states.cell, n_.hidden);
    const Matrix y = own_columns(kept_.output().data);
    start_with_bias(gates_, places_.input_bias);
    factor(input_weights_.transposed()).add_product(as_input(x), gates_);
    const Factor recurrent = factor(recurrent_weights_.transposed());
    const Factor projection = factor(projection_weights_.transposed());
    for (const auto& [first, count] : steps(false)) {
      const Sheet before(count, n_.projection), sums(count, gates_.columns);
      const Matrix out =
          (places_.projection ? kept_.unprojected(direction_) : y).some_rows(first, count);
      for (size_t i = 0; i < count; ++i) copy_row(h, sequence(first + i), before, i);
      start_with_bias(sums, places_.recurrent_bias);
      recurrent.add_product(before, sums);
      for (size_t i = 0; i < count; ++i) {
        advance(first + i, &sums(i, 0), &before(i, 0), &c(sequence(first + i), 0), &out(i, 0));
      }
      if (places_.projection) {
        start_with_bias(y.some_rows(first, count), std::nullopt);
        projection.add_product(out, y.some_rows(first, count));
      }
      for (size_t row = first; row < first + count; ++row) copy_row(y, row, h, sequence(row));
    }
  }

  void backward_data(double* output, Values& dy, States& first_states, States& slopes,
                     Values& dx) const {
    const Matrix y = own_columns(output), y_slope = own_columns(dy.data());
    const Matrix dh = own(slopes.hidden, n_.projection), dc = own(slopes.cell, n_.hidden);
    const Sheet h_before(n_.rows(), n_.projection), c_before(n_.rows(), n_.hidden);
    shift(own(first_states.hidden, n_.projection), y, h_before);
    if (n_.cell == CUDNN_LSTM) shift(own(first_states.cell, n_.hidden), inner_, c_before);
    const Factor recurrent = factor(recurrent_weights_), projection = factor(projection_weights_);
    for (const auto& [first, count] : steps(true)) {
      const Sheet slope(count, n_.hidden), earlier(count, n_.projection),
          sums(count, gates_.columns);
      const Matrix total = places_.projection
                               ? kept_.projected_slope(direction_).some_rows(first, count)
                               : Matrix(slope);
      for (size_t i = 0; i < count; ++i) {
        const double* carried = &dh(sequence(first + i), 0);
        std::transform(carried, carried + dh.columns, &y_slope(first + i, 0), &total(i, 0),
                       std::plus());
      }
      if (places_.projection) projection.add_product(total, slope);
      for (size_t i = 0, row = first; i < count; ++i, ++row) {
        if (n_.cell == CUDNN_LSTM) {
          retreat_lstm(row, &slope(i, 0), &c_before(row, 0), &dc(sequence(row), 0));
        } else if (n_.cell == CUDNN_GRU) {
          retreat_gru(row, &slope(i, 0), &h_before(row, 0), &earlier(i, 0));
        } else {
          for (size_t u = 0; u < n_.hidden; ++u)
            gates_(row, u) = slope(i, u) * plain().slope_at_output(y(row, u));
        }
      }
      recurrent_slopes(first, sums);
      recurrent.add_product(sums, earlier);
      for (size_t i = 0; i < count; ++i) copy_row(earlier, i, dh, sequence(first + i));
    }
    factor(input_weights_).add_product(gates_, as_input(dx));
  }

  // Here the weights are their gradients.
  void backward_weights(Values& x, double* output, Values& hx) const {
    const Sheet h_before(n_.rows(), n_.projection), sums(n_.rows(), gates_.columns);
    shift(own(hx, n_.projection), own_columns(output), h_before);
    recurrent_slopes(0, sums);
    factor(as_input(x)).add_product(gates_.transposed(), input_weights_);
    factor(h_before).add_product(sums.transposed(), recurrent_weights_);
    add_to_bias(gates_, places_.input_bias);
    add_to_bias(sums, places_.recurrent_bias);
    if (!places_.projection) return;
    factor(kept_.unprojected(direction_))
        .add_product(kept_.projected_slope(direction_).transposed(), projection_weights_);
  }

 private:
  void advance(size_t row, const double* recurrent, const double* h, double* c, double* out) const {
    const size_t w = n_.hidden;
    for (size_t u = 0; u < w; ++u) {
      double* gate = &gates_(row, u);
      const auto open = [&](size_t k, Activation activate, double share = 1) {
        return gate[k * w] = activate(gate[k * w] + share * recurrent[k * w + u]);
      };
      if (n_.cell == CUDNN_LSTM) {
        const double next = open(0, logistic) * open(2, squash) + open(1, logistic) * c[u];
        inner_(row, u) = c[u] = std::clamp(next, n_.clip_low, n_.clip_high);
        out[u] = open(3, logistic) * squash(c[u]);
      } else if (n_.cell == CUDNN_GRU) {
        inner_(row, u) = recurrent[2 * w + u];
        const double candidate = open(2, squash, open(0, logistic));
        out[u] = candidate + open(1, logistic) * (h[u] - candidate);
      } else {
        out[u] = open(0, plain());
      }
    }
  }

  void retreat_lstm(size_t row, const double* dh, const double* c_before, double* dc) const {
    const size_t w = n_.hidden;
    for (size_t u = 0; u < w; ++u) {
      double* gate = &gates_(row, u);
      const double in = gate[0], forget = gate[w], candidate = gate[2 * w], out = gate[3 * w];
      const double c = inner_(row, u), shown = squash(c);
      const bool is_clipped = c == n_.clip_low || c == n_.clip_high;
      const double slope = is_clipped ? 0 : dc[u] + dh[u] * out * squash.slope_at_output(shown);
      gate[0] = slope * candidate * logistic.slope_at_output(in);
      gate[w] = slope * c_before[u] * logistic.slope_at_output(forget);
      gate[2 * w] = slope * in * squash.slope_at_output(candidate);
      gate[3 * w] = dh[u] * shown * logistic.slope_at_output(out);
      dc[u] = slope * forget;
    }
  }

  void retreat_gru(size_t row, const double* dh, const double* h_before, double* earlier) const {
    const size_t w = n_.hidden;
    for (size_t u = 0; u < w; ++u) {
      double* gate = &gates_(row, u);
      const double reset = gate[0], update = gate[w], candidate = gate[2 * w];
      gate[2 * w] = dh[u] * (1 - update) * squash.slope_at_output(candidate);
      gate[w] = dh[u] * (h_before[u] - candidate) * logistic.slope_at_output(update);
      gate[0] = gate[2 * w] * inner_(row, u) * logistic.slope_at_output(reset);
      inner_(row, u) = gate[2 * w] * reset;
      earlier[u] = dh[u] * update;
    }
  }

  // The gradients of the recurrent sums, from row `first` on.
  void recurrent_slopes(size_t first, Matrix out) const {
    for (size_t i = 0; i < out.rows; ++i) {
      copy_row(gates_, first + i, out, i);
      if (n_.cell == CUDNN_GRU)
        copy_row(inner_, first + i, out.some_columns(2 * n_.hidden, n_.hidden), i);
    }
  }

  // Gives each row the state that it started from.
  void shift(Matrix first_states, Matrix after, Matrix before) const {
    std::vector<const double*> latest(n_.batch);
    for (size_t b = 0; b < n_.batch; ++b) latest[b] = &first_states(b, 0);
    for (const auto& [first, count] : steps(false)) {
      for (size_t row = first; row < first + count; ++row) {
        std::copy_n(std::exchange(latest[sequence(row)], &after(row, 0)), before.columns,
                    &before(row, 0));
      }
    }
  }

  // The first row and the number of rows of each.
  [[nodiscard]] std::vector<std::pair<size_t, size_t>> steps(bool is_backward) const {
    const std::vector<size_t>& firsts = n_.first_row_of_step;
    std::vector<std::pair<size_t, size_t>> all(firsts.size() - 1);
    for (size_t t = 0; t < all.size(); ++t) all[t] = {firsts[t], firsts[t + 1] - firsts[t]};
    if (is_backward != (direction_ == 1)) std::reverse(all.begin(), all.end());
    return all;
  }

  void start_with_bias(Matrix sums, std::optional<size_t> bias) const {
    for (size_t row = 0; row < sums.rows; ++row) {
      if (bias) std::copy_n(weights_ + *bias, sums.columns, &sums(row, 0));
      if (!bias) std::fill_n(&sums(row, 0), sums.columns, 0);
    }
  }

  void add_to_bias(Matrix slopes, std::optional<size_t> bias) const {
    for (size_t row = 0; bias && row < slopes.rows; ++row) {
      for (size_t u = 0; u < slopes.columns; ++u) weights_[*bias + u] += slopes(row, u);
    }
  }

  [[nodiscard]] Activation plain() const {
    return n_.cell == CUDNN_RNN_TANH ? CUDNN_ACTIVATION_TANH : CUDNN_ACTIVATION_RELU;
  }
  [[nodiscard]] size_t sequence(size_t row) const { return n_.sequence_of_row[row]; }
  [[nodiscard]] Factor factor(Matrix right) const { return {right, n_.precision}; }
  [[nodiscard]] Matrix as_input(Values& x) const {
    return {x.data(), n_.rows(), input_weights_.columns};
  }
  [[nodiscard]] Matrix own(Values& states, size_t width) const {
    return {&states[index_ * n_.batch * width], n_.batch, width};
  }
  [[nodiscard]] Matrix own_columns(double* y) const {
    return {y + direction_ * n_.projection, n_.rows(), n_.projection,
            n_.directions * n_.projection};
  }

  const Network& n_;
  Kept kept_;
  size_t direction_, index_;
  const WeightPlaces& places_;
  double* weights_;
  Matrix gates_, inner_, input_weights_, recurrent_weights_, projection_weights_;
};

// In [0, 1), from a linear congruential generator.
double draw(uint64_t& state) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return std::ldexp(static_cast<double>(state >> 11), -53);
}

}  // namespace

size_t Network::reserve_elements() const { return layers * rows() * Kept::width(*this); }

Values Network::forward(Values x, Values w, States& states, double* reserve) const {
  for (size_t layer = 0; layer < layers; ++layer) {
    for (size_t d = 0; d < directions; ++d) Sweep(*this, reserve, layer, d, w).forward(x, states);
    const Kept kept(*this, reserve, layer);
    const bool drops = dropout > 0 && layer + 1 < layers;
    std::generate_n(kept.mask().data, rows() * kept.mask().columns, [&] {
      return !drops ? 1 : draw(*generator) < dropout ? 0 : 1 / (1 - dropout);
    });
    x = kept.passed_on();
  }
  // The backward passes must be given y.
  std::fill_n(Kept(*this, reserve, layers - 1).output().data, x.size(), NAN);
  return x;
}

Values Network::backward_data(Values y, Values dy, Values w, States first, States& slopes,
                              double* reserve) const {
  for (size_t layer = layers; layer-- > 0;) {
    const Kept kept(*this, reserve, layer);
    std::transform(dy.begin(), dy.end(), kept.mask().data, dy.begin(), std::multiplies());
    double* output = layer + 1 == layers ? y.data() : kept.output().data;
    Values dx(layer == 0 ? rows() * input : dy.size());
    for (size_t d = 0; d < directions; ++d) {
      Sweep(*this, reserve, layer, d, w).backward_data(output, dy, first, slopes, dx);
    }
    dy = std::move(dx);
  }
  return dy;
}

void Network::backward_weights(Values x, Values y, Values hx, Values& dw, double* reserve) const {
  for (size_t layer = 0; layer < layers; ++layer) {
    const Kept kept(*this, reserve, layer);
    double* output = layer + 1 == layers ? y.data() : kept.output().data;
    for (size_t d = 0; d < directions; ++d) {
      Sweep(*this, reserve, layer, d, dw).backward_weights(x, output, hx);
    }
    x = kept.passed_on();
  }
}

}  // namespace cudnnshim::cpu
