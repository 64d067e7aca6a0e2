// The sums that NVIDIA published with the RNN sample of cuDNN 7, which come from a GPU and owe
// nothing to our reference.
#include <numeric>

#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/checks/rnn_data.h"

namespace cudnnshim::selftest {
namespace {

struct PublishedSums {
  cudnnRNNMode_t cell;
  double y, hy, dx, dhx, dw, cy = 0, dcx = 0;
};

constexpr double published_tolerance = 1e-3;
constexpr std::array published_sums{
    PublishedSums{CUDNN_RNN_RELU, 1.315793e6, 1.315212e5, 66.76003, 64.25050, 1.453750e9},
    PublishedSums{CUDNN_RNN_TANH, 6.319591e5, 6.319605e4, 4.501830, 4.489543, 5.012598e7},
    PublishedSums{CUDNN_LSTM, 5.749536e5, 5.774818e4, 384.2206, 11.82562, 4.313461e8, 4.365091e5,
                  9323.785},
    PublishedSums{CUDNN_GRU, 6.358978e5, 6.281680e4, 6.296622, 2.289960e5, 5.397419e7},
};

// Each element of a matrix is 1 over its count, and everything else is 1.
void compare_sums(Suite& suite, const PublishedSums& sums) {
  constexpr int width = 512;
  constexpr int matrix = width * width;
  Network network(suite.cudnn, {.cell = sums.cell,
                                .directions = 1,
                                .input = width,
                                .hidden = width,
                                .lengths = Sizes(64, 20)});
  const reference::RnnShape shape = network.shape();
  Values weights(network.weight_count, 1);
  for (int layer = 0; layer < shape.layers; ++layer) {
    for (int id = 0; id < 2 * shape.gates(); ++id)
      std::fill_n(&weights[shape.offset(layer, id, false)], matrix, 1.0 / matrix);
  }
  const RnnData data(
      network, [](size_t count) { return Values(count, 1); }, weights, 0);
  for (const RnnPass pass : std::span(rnn_passes).subspan(1)) network.run(pass, data.memory());

  const auto compare = [&](const char* name, const Buffer& result, double expected) {
    if (expected == 0) return;
    const Values values = result.values();
    suite.compare(std::string("the sum of ") + name,
                  {std::accumulate(values.begin(), values.end(), 0.0)}, {expected},
                  published_tolerance);
  };
  compare("y", data.y, sums.y);
  compare("hy", data.hy, sums.hy);
  compare("cy", data.cy, sums.cy);
  compare("dx", data.dx, sums.dx);
  compare("dhx", data.dhx, sums.dhx);
  compare("dcx", data.dcx, sums.dcx);
  compare("dw", data.dw, sums.dw);
}

}  // namespace

void check_published_sums(Suite& suite) {
  for (const PublishedSums& sums : published_sums) {
    suite.check(enum_info(sums.cell).name(sums.cell, 5), [&] { compare_sums(suite, sums); });
  }
}

}  // namespace cudnnshim::selftest
