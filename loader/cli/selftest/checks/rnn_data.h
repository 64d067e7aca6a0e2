// All the memory that an RNN's four passes take.
#pragma once

#include "loader/cli/selftest/checks/network.h"

namespace cudnnshim::selftest {

struct RnnData {
  // `fill` makes the inputs, and `dw` starts with `first_dw` everywhere. Outputs are NaN.
  RnnData(const Network& n, const std::function<Values(size_t)>& fill, const Values& weights,
          double first_dw)
      : type(n.options.type),
        x(n.with_zero_padding(fill(n.x_count())), type),
        hx(fill(n.hidden_count()), type),
        cx(fill(n.cell_count()), type),
        w(weights, type),
        y(n.y_count(), type),
        hy(n.hidden_count(), type),
        cy(n.cell_count(), type),
        dy(n.with_zero_padding(fill(n.y_count())), type),
        dhy(fill(n.hidden_count()), type),
        dcy(fill(n.cell_count()), type),
        dx(n.x_count(), type),
        dhx(n.hidden_count(), type),
        dcx(n.cell_count(), type),
        dw(Values(n.weight_count, first_dw), type),
        work(n.work_size),
        reserve(n.reserve_size) {}

  // Random inputs.
  RnnData(const Network& n, const Values& weights)
      : RnnData(
            n, [](size_t count) { return random_values(count); }, weights, 1) {}

  [[nodiscard]] RnnMemory memory() const {
    return {x, hx, cx, w, y, hy, cy, dy, dhy, dcy, dx, dhx, dcx, dw, work, reserve};
  }

  cudnnDataType_t type;
  Buffer x, hx, cx, w, y, hy, cy, dy, dhy, dcy, dx, dhx, dcx, dw, work, reserve;
};

}  // namespace cudnnshim::selftest
