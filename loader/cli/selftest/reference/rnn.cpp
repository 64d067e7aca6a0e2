#include <algorithm>

#include "loader/cli/selftest/reference/layers.h"

namespace cudnnshim::reference {
namespace {

Numbers slice(const Numbers& all, size_t index, int width) {
  const auto first = all.begin() + static_cast<ptrdiff_t>(index) * width;
  return {first, first + width};
}

void place(Numbers& all, size_t index, const Numbers& part) {
  std::ranges::copy(part, all.begin() + static_cast<ptrdiff_t>(index * part.size()));
}

// One direction of one layer.
struct Cell {
  const RnnShape& shape;
  const Numbers& weights;
  int pseudo_layer;

  [[nodiscard]] Numbers linear(int id, const Numbers& x, int rows) const {
    constexpr int projection_id = 8;
    const ptrdiff_t bias = id == projection_id ? -1 : shape.offset(pseudo_layer, id, true);
    ptrdiff_t at = shape.offset(pseudo_layer, id, false);
    Numbers y(rows);
    for (int r = 0; r < rows; ++r) {
      if (bias >= 0) y[r] = weights[bias + r];
      for (const Number& element : x) y[r] = y[r] + weights[at++] * element;
    }
    return y;
  }

  void step(const Numbers& x, Numbers& h, Numbers& c) const {
    std::vector<Numbers> input;
    std::vector<Numbers> recurrent;
    for (int gate = 0; gate < shape.gates(); ++gate) {
      input.push_back(linear(gate, x, shape.hidden));
      recurrent.push_back(linear(shape.gates() + gate, h, shape.hidden));
    }
    Numbers next(shape.hidden);
    for (int i = 0; i < shape.hidden; ++i) {
      const auto sum = [&](int gate) { return input[gate][i] + recurrent[gate][i]; };
      if (shape.cell == CUDNN_LSTM) {
        c[i] = sigmoid(sum(1)) * c[i] + sigmoid(sum(0)) * tanh(sum(2));
        if (shape.clip > 0) c[i] = smaller(larger(c[i], -shape.clip), shape.clip);
        next[i] = sigmoid(sum(3)) * tanh(c[i]);
      } else if (shape.cell == CUDNN_GRU) {
        const Number keep = sigmoid(sum(1));
        next[i] = (1 - keep) * tanh(input[2][i] + sigmoid(sum(0)) * recurrent[2][i]) + keep * h[i];
      } else {
        next[i] = shape.cell == CUDNN_RNN_TANH ? tanh(sum(0)) : larger(sum(0), 0);
      }
    }
    h = shape.projection == shape.hidden ? next : linear(8, next, shape.projection);
  }
};

}  // namespace

Model rnn(const RnnShape& shape) {
  return [shape](const std::vector<Numbers>& in) {
    const size_t batch = shape.lengths.size();
    Numbers x = in[0];
    Numbers hy = in[1];
    Numbers cy = in[2];
    for (int layer = 0, width = shape.input; layer < shape.layers; ++layer) {
      Numbers y(shape.rows * shape.directions * shape.projection);
      for (size_t run = 0; run < shape.directions * batch; ++run) {
        const int direction = static_cast<int>(run / batch);
        const int sequence = static_cast<int>(run % batch);
        const Cell cell{shape, in[3], layer * shape.directions + direction};
        const size_t state = cell.pseudo_layer * batch + sequence;
        Numbers h = slice(hy, state, shape.projection);
        Numbers c = slice(cy, state, shape.hidden);
        for (int i = 0, length = shape.lengths[sequence]; i < length; ++i) {
          const size_t row = shape.row(direction == 0 ? i : length - 1 - i, sequence);
          cell.step(slice(x, row, width), h, c);
          place(y, row * shape.directions + direction, h);
        }
        place(hy, state, h);
        place(cy, state, c);
      }
      x = y;
      for (size_t i = 0; layer == 0 && i < shape.dropout.size(); ++i)
        x[i] = x[i] * shape.dropout[i];
      width = shape.directions * shape.projection;
    }
    return std::vector{x, hy, cy};
  };
}

}  // namespace cudnnshim::reference
