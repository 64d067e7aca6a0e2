// Times each adapted convolution and RNN call beside the native one, on the same memory.
#include <algorithm>

#include "loader/cli/selftest/checks/convolution.h"
#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/checks/rnn_data.h"
#include "loader/cli/selftest/events.h"
#include "loader/os/command.h"
#include "loader/os/text.h"

namespace cudnnshim::selftest {
namespace {

// Layers of a usual size. The CPU stand-in would take minutes over those.
struct Workload {
  ConvolutionShape convolution;
  int width, batch, steps;
  double round_microseconds;
};

Workload workload() {
  if (Device::get().is_stand_in)
    return {{{1, 8, 8, 8}, {8, 8, 3, 3}, {{1, 1}, {1, 1}}}, 16, 4, 5, 300};
  return {{{32, 64, 56, 56}, {64, 64, 3, 3}, {{1, 1}, {1, 1}}}, 512, 64, 20, 10'000};
}

// The two take turns, so that a change of the GPU's clock meets both, and the best round counts.
void time_pair(Suite& suite, const std::string& function, const Work& adapted,
               const std::string& native_function, const Work& native) {
  if (!suite.cudnn.adapts(function)) return;
  suite.check(function, Support::optional, [&] {
    constexpr int rounds = 9;
    adapted();
    native();
    const int repeats =
        1 + static_cast<int>(workload().round_microseconds / (1 + microseconds_each(native, 1)));
    double ours = HUGE_VAL, theirs = HUGE_VAL;
    for (int round = 0; round < rounds; ++round) {
      ours = std::min(ours, microseconds_each(adapted, repeats));
      theirs = std::min(theirs, microseconds_each(native, repeats));
    }
    tell(Event::timing, {function, native_function, exactly(ours), exactly(theirs)});
  });
}

void time_convolutions(Suite& suite, Cudnn& native_cudnn) {
  const ConvolutionOptions options{workload().convolution, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW,
                                   "cudnnSetConvolution2dDescriptor"};
  const ConvolutionData data(options);
  Convolution adapted(suite.cudnn, options), native(native_cudnn, options);
  // The same kernels as the adapted call gets.
  if (native_cudnn.level >= 8) native.set_math(CUDNN_FMA_MATH);
  const Blend blend(1, 0, options.type);
  const Buffer bias(random_values(options.shape.w[0]), options.type);
  for (const Pass& pass : passes) {
    const std::string function = std::string("cudnnConvolution") + pass.name;
    for (const std::string ending : {"", "_v2", "_v3"}) {
      const int algo = ending == "_v2" ? 0 : 1;
      const size_t size = native.workspace(pass, algo);
      const Buffer work(size), result(elements(data.sizes[pass.order[2]]), options.type);
      const Convolution::Launch launch{algo, work, size, blend, result};
      time_pair(
          suite, function + ending, [&] { adapted.run(pass, data, launch, ending); }, function,
          [&] { native.run(pass, data, launch); });
      if (&pass != &forward_pass || !ending.empty()) continue;
      const std::string fused = "cudnnConvolutionBiasActivationForward";
      time_pair(
          suite, fused, [&] { adapted.run_fused(data, launch, data.operands[2], bias); }, fused,
          [&] { native.run_fused(data, launch, data.operands[2], bias); });
    }
  }
}

void time_rnn(Suite& suite, Cudnn& native_cudnn, RnnCalls calls) {
  const Workload size = workload();
  const NetworkOptions options{.directions = 1,
                               .input = size.width,
                               .hidden = size.width,
                               .lengths = Sizes(size.batch, size.steps),
                               .calls = calls};
  Network adapted(suite.cudnn, options), native(native_cudnn, options);
  Suite::expect(
      adapted.work_size >= native.work_size && adapted.reserve_size >= native.reserve_size,
      "the adapted calls ask for less space than the native ones");
  const RnnData data(adapted, random_values(adapted.weight_count, 1.0 / size.width));
  const RnnMemory memory = data.memory();
  for (const RnnPass pass : rnn_passes) {
    time_pair(
        suite, adapted.function_for(pass), [&] { adapted.run(pass, memory); },
        native.function_for(pass), [&] { native.run(pass, memory); });
  }
}

}  // namespace

// The native calls go through the level of the backend's own major, which only forwards them.
void time_calls(Suite& suite) {
  const Cudnn& cudnn = suite.cudnn;
  const bool has_convolutions = cudnn.adapts("cudnnConvolutionForward");
  const bool has_rnns = cudnn.adapts("cudnnRNNForwardInference");
  if (!has_convolutions && !has_rnns) return;
  suite.check("setting up", [&] {
    os::set_variable("CUDNNSHIM_PATH", to_text(to_path(cudnn.backend.path).parent_path()));
    Cudnn native(cudnn.backend.major);
    Suite::expect(native.backend.version == cudnn.backend.version,
                  "the native calls would go to another cuDNN");
    native.call<fn::cudnnCreate>(&native.handle);
    if (has_convolutions) time_convolutions(suite, native);
    if (has_rnns) time_rnn(suite, native, RnnCalls::steps);
    if (cudnn.adapts("cudnnRNNForwardInferenceEx")) time_rnn(suite, native, RnnCalls::ex);
  });
}

}  // namespace cudnnshim::selftest
