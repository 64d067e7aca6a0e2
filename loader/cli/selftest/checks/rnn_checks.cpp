// RNNs with ragged batches, forward and backward.
#include <algorithm>
#include <cmath>

#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/checks/rnn_data.h"
#include "loader/cli/selftest/checks/samples.h"

namespace cudnnshim::selftest {
namespace {

// The states that are passed as null.
using Absent = std::vector<void * RnnMemory::*>;

class RnnComparison {
 public:
  RnnComparison(Suite& suite, Network& network, const Values& weights, const Absent& absent = {})
      : suite_(suite), network_(network), data_(network, weights), memory_(data_.memory()) {
    for (const auto member : absent) memory_.*member = nullptr;
  }

  // Into outputs of its own, so that training finds nothing there.
  void compare_inference() {
    const Buffer y(network_.y_count(), data_.type), hy(network_.hidden_count(), data_.type);
    const Buffer cy(network_.cell_count(), data_.type);
    RnnMemory memory = memory_;
    memory.y = y;
    if (memory.hy != nullptr) memory.hy = hy;
    if (memory.cy != nullptr) memory.cy = cy;
    network_.run(RnnPass::inference, memory);
    expect_with({});
    compare_outputs(" of inference", y, hy, cy);
  }

  // Gives y.
  Values train() {
    network_.run(RnnPass::training, memory_);
    return data_.y.values();
  }

  void expect_with(const Values& dropout) {
    reference::RnnShape shape = network_.shape();
    shape.dropout = dropout;
    const auto given = [](const Buffer& state, void* passed) {
      return passed != nullptr ? state.given() : Values(state.given().size());
    };
    const RnnData& d = data_;
    expected_ =
        evaluate(reference::rnn(shape),
                 {d.x.given(), given(d.hx, memory_.hx), given(d.cx, memory_.cx), d.w.given()},
                 {d.dy.given(), given(d.dhy, memory_.dhy), given(d.dcy, memory_.dcy)});
  }

  void compare_training() {
    compare_outputs("", data_.y, data_.hy, data_.cy);
    // cuDNN does not say how a gradient passes a clipped cell.
    if (network_.options.clip > 0) return;
    network_.run(RnnPass::backward_data, memory_);
    network_.run(RnnPass::backward_weights, memory_);
    compare("dx", network_.with_zero_padding(data_.dx.values()), expected_.gradients[0]);
    if (memory_.dhx != nullptr) compare("dhx", data_.dhx.values(), expected_.gradients[1]);
    if (has_cell(memory_.dcx)) compare("dcx", data_.dcx.values(), expected_.gradients[2]);
    compare("dw", data_.dw.values(),
            Blend(1, 1, data_.type).of(expected_.gradients[3], data_.dw.given()));
  }

 private:
  [[nodiscard]] bool has_cell(void* state) const {
    return network_.options.cell == CUDNN_LSTM && state != nullptr;
  }

  void compare(const std::string& quantity, const Values& actual, const Values& expected) {
    suite_.compare(quantity, actual, expected, network_.limit());
  }

  void compare_outputs(const std::string& pass, const Buffer& y, const Buffer& hy,
                       const Buffer& cy) {
    compare("y" + pass, y.values(), expected_.outputs[0]);
    if (memory_.hy != nullptr) compare("hy" + pass, hy.values(), expected_.outputs[1]);
    if (has_cell(memory_.cy)) compare("cy" + pass, cy.values(), expected_.outputs[2]);
  }

  Suite& suite_;
  Network& network_;
  RnnData data_;
  RnnMemory memory_;
  reference::Outcome expected_;
};

Values random_weights(const Network& network) { return random_values(network.weight_count, 0.35); }

void compare_network(Suite& suite, Network& network, const Absent& absent = {}) {
  RnnComparison comparison(suite, network, random_weights(network), absent);
  comparison.compare_inference();
  comparison.train();
  comparison.compare_training();
}

void check_network(Suite& suite, const std::string& name, const NetworkOptions& options,
                   const Absent& absent = {}) {
  const bool is_optional =
      options.type == CUDNN_DATA_HALF || options.algo != CUDNN_RNN_ALGO_STANDARD;
  suite.check(name, is_optional ? Support::optional : Support::required, [&] {
    Network network(suite.cudnn, options);
    compare_network(suite, network, absent);
  });
}

// Nobody can predict the mask. So the second layer only passes its input through tanh, and then y
// is 0 just where the mask is.
void compare_dropout(Suite& suite) {
  constexpr double share = 0.25;
  Network network(suite.cudnn, {.cell = CUDNN_RNN_TANH,
                                .directions = 1,
                                .hidden = 32,
                                .dropout = share,
                                .lengths = {8, 8, 7, 5}});
  const reference::RnnShape shape = network.shape();
  Values weights = random_weights(network);
  for (const int id : {0, 1}) {
    std::fill_n(&weights[shape.offset(1, id, false)], shape.hidden * shape.hidden, 0);
    std::fill_n(&weights[shape.offset(1, id, true)], shape.hidden, 0);
  }
  for (ptrdiff_t i = 0; i < shape.hidden; ++i)
    weights[shape.offset(1, 0, false) + i * (shape.hidden + 1)] = 1;

  RnnComparison comparison(suite, network, weights);
  comparison.compare_inference();
  Values mask = comparison.train();
  const auto count = static_cast<double>(mask.size());
  const double dropped = static_cast<double>(std::ranges::count(mask, 0.0)) / count;
  Suite::expect(std::abs(dropped - share) < 6 * std::sqrt(share * (1 - share) / count),
                "dropout of 25% dropped " + std::to_string(std::lround(dropped * 100)) + "%");
  for (double& value : mask) value = value == 0 ? 0 : 1 / (1 - share);
  comparison.expect_with(mask);
  comparison.compare_training();
}

void check_cells(Suite& suite) {
  for (const auto cell : {CUDNN_RNN_RELU, CUDNN_RNN_TANH, CUDNN_LSTM, CUDNN_GRU}) {
    for (const int directions : {1, 2}) {
      for (const cudnnDataType_t type : all_types) {
        // Rounding can move a ReLU across its kink, and then its gradient is simply another.
        if (cell == CUDNN_RNN_RELU && type == CUDNN_DATA_HALF) continue;
        check_network(suite,
                      enum_info(cell).name(cell, 5) +
                          ((directions == 2 ? ", both directions, " : ", ") + name_of(type)),
                      {.cell = cell, .directions = directions, .type = type});
      }
    }
  }
}

void check_null_states(Suite& suite, RnnCalls calls, const std::string& ending) {
  using M = RnnMemory;
  const NetworkOptions options{.calls = calls};
  check_network(suite, "null first states" + ending, options, {&M::hx, &M::cx});
  check_network(suite, "null gradients of the last states" + ending, options, {&M::dhy, &M::dcy});
  check_network(suite, "null last states and first gradients" + ending, options,
                {&M::hy, &M::cy, &M::dhx, &M::dcx});
  check_network(suite, "null hx and dcy" + ending, options, {&M::hx, &M::dcy});
}

void check_options_of_7(Suite& suite) {
  check_network(suite, "projection", {.projection = 8});
  check_network(suite, "clipping", {.clip = 0.25});
  for (const auto bias :
       {CUDNN_RNN_NO_BIAS, CUDNN_RNN_SINGLE_INP_BIAS, CUDNN_RNN_SINGLE_REC_BIAS}) {
    check_network(suite, enum_info(bias).name(bias, 7), {.cell = CUDNN_GRU, .bias = bias});
  }
  const auto packed = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  for (const auto layout : {packed, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED,
                            CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED}) {
    const Sizes lengths = layout == packed ? Sizes{5, 3, 2, 1} : Sizes{2, 5, 1, 3};
    check_network(suite, enum_info(layout).name(layout, 7),
                  {.lengths = lengths, .calls = RnnCalls::ex, .layout = layout});
  }
}

NetworkOptions for_algorithm(cudnnRNNAlgo_t algo) {
  return {.directions = 1, .input = 32, .hidden = 32, .algo = algo, .lengths = {4, 4}};
}

// All algorithms give the same numbers. One is known to be in force by what it cannot do.
void expect_refusal(Suite& suite, const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const NotSupported&) {
    suite.cudnn.succeeded.clear();  // They computed nothing.
    return;
  }
  Suite::expect(false, "it ran, so the algorithm was ignored");
}

void check_persistent(Suite& suite) {
  const auto fixed = CUDNN_RNN_ALGO_PERSIST_STATIC, dynamic = CUDNN_RNN_ALGO_PERSIST_DYNAMIC;
  check_network(suite, "PERSIST_STATIC", for_algorithm(fixed));
  check_network(suite, "PERSIST_DYNAMIC", for_algorithm(dynamic));
  const auto check_refusal = [&](const char* name, const NetworkOptions& options) {
    suite.check(name, [&] {
      expect_refusal(suite, [&] {
        Network network(suite.cudnn, options);
        compare_network(suite, network);
      });
    });
  };
  // Real cuDNN 9 refuses the first. What it answers to the second is known only with a GPU.
  NetworkOptions of_doubles = for_algorithm(fixed), without_plan = for_algorithm(dynamic);
  of_doubles.type = CUDNN_DATA_DOUBLE;
  without_plan.has_plan = false;
  if (suite.cudnn.backend.major == 9) check_refusal("PERSIST_STATIC refuses double", of_doubles);
  if (Device::get().is_stand_in) check_refusal("PERSIST_DYNAMIC needs its plan", without_plan);
}

// The shim's search is a timed run, so its results are right too.
void compare_search(Suite& suite, cudnnRNNAlgo_t algo) {
  Cudnn& cudnn = suite.cudnn;
  NetworkOptions options = for_algorithm(algo);
  options.calls = RnnCalls::searches;
  Network searched(cudnn, options);
  compare_network(suite, searched);

  const auto compare_with_result = [&](cudnnDataType_t type) {
    NetworkOptions standard = for_algorithm(CUDNN_RNN_ALGO_STANDARD);
    standard.type = type;
    Network network(cudnn, standard);
    cudnn.call<fn::cudnnSetRNNAlgorithmDescriptor>(cudnn.handle, network.descriptor,
                                                   searched.found_algorithm);
    network.ask_for_spaces();
    compare_network(suite, network);
  };
  compare_with_result(CUDNN_DATA_FLOAT);
  if (algo == CUDNN_RNN_ALGO_PERSIST_STATIC)
    expect_refusal(suite, [&] { compare_with_result(CUDNN_DATA_DOUBLE); });
}

}  // namespace

void check_rnns(Suite& suite) {
  const int level = suite.cudnn.level;
  check_cells(suite);
  check_null_states(suite, RnnCalls::steps, "");
  suite.check("dropout", [&] { compare_dropout(suite); });
  // At level 8, TensorFlow gives the legacy calls a descriptor that _v8 has set.
  for (const char* setter :
       {"cudnnSetRNNDescriptor", "cudnnSetRNNDescriptor_v5", "cudnnSetRNNDescriptor_v8"}) {
    if (suite.cudnn.has(setter)) check_network(suite, setter, {.setter = setter});
  }
  if (level >= 7) check_options_of_7(suite);
  if (level == 7 || level == 8) check_null_states(suite, RnnCalls::ex, ", Ex calls");
  if (level == 8) check_network(suite, "_v8 calls", {.calls = RnnCalls::v8});
  if (level >= 8) check_network(suite, "default math", {.permits_tf32 = true});
}

void check_rnn_algorithms(Suite& suite) {
  check_persistent(suite);
  if (!suite.cudnn.adapts("cudnnFindRNNForwardInferenceAlgorithmEx")) return;
  suite.check("search", [&] { compare_search(suite, CUDNN_RNN_ALGO_STANDARD); });
  suite.check("search with PERSIST_STATIC", Support::optional,
              [&] { compare_search(suite, CUDNN_RNN_ALGO_PERSIST_STATIC); });
}

void compare_sample_rnn(Suite& suite) {
  Network network(suite.cudnn, {});
  compare_network(suite, network);
}

}  // namespace cudnnshim::selftest
