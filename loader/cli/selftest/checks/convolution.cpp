#include "loader/cli/selftest/checks/convolution.h"

#include <cstddef>
#include <cstring>

namespace cudnnshim::selftest {
namespace {

Sizes one_for_each_filter(const ConvolutionShape& shape) {
  Sizes sizes(shape.x.size(), 1);
  sizes[1] = shape.w[0];
  return sizes;
}

Convolution::Parts parts_for(Cudnn& cudnn, const ConvolutionOptions& o) {
  Tensor y = cudnn.tensor(o.shape.y(), o.type, o.format);
  return {cudnn.tensor(o.shape.x, o.type, o.format),
          cudnn.filter(o.shape.w, o.type, o.format),
          y,
          wide(o.type),
          y,
          cudnn.tensor(one_for_each_filter(o.shape), o.type)};
}

}  // namespace

EnumInfo algorithms_of(const Pass& pass) {
  return &pass == passes.data() ? enum_info(cudnnConvolutionFwdAlgo_t{})
         : &pass == &passes[1]  ? enum_info(cudnnConvolutionBwdDataAlgo_t{})
                                : enum_info(cudnnConvolutionBwdFilterAlgo_t{});
}

ConvolutionData::ConvolutionData(const ConvolutionOptions& options)
    : options(options),
      sizes{options.shape.x, options.shape.w, options.shape.y()},
      operands{Buffer(random_values(elements(sizes[0])), options.type),
               Buffer(random_values(elements(sizes[1])), options.type),
               Buffer(random_values(elements(sizes[2])), options.type)} {}

Values ConvolutionData::in_nchw(size_t operand, const Values& values) const {
  if (options.format == CUDNN_TENSOR_NCHW) return values;
  const size_t channels = sizes[operand][1], pixels = elements(sizes[operand], 2);
  Values ordered(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t image = i / channels / pixels;
    ordered[(image * channels + i % channels) * pixels + i / channels % pixels] = values[i];
  }
  return ordered;
}

const Values& ConvolutionData::expected(const Pass& pass) {
  const size_t result = pass.order[2];
  if (expected_[result].empty()) {
    const auto given = [&](size_t i) { return in_nchw(i, operands[i].given()); };
    const bool is_forward = &pass == &forward_pass;
    const auto outcome =
        reference::convolve(options.shape, given(0), given(1), is_forward ? Values() : given(2));
    expected_[2] = outcome.outputs[0];
    if (!is_forward) std::ranges::copy(outcome.gradients, expected_.begin());
  }
  return expected_[result];
}

Convolution::Convolution(Cudnn& cudnn, const ConvolutionOptions& o)
    : Convolution(cudnn, o, parts_for(cudnn, o)) {}

Convolution::Convolution(Cudnn& cudnn, const ConvolutionOptions& o, const Parts& parts)
    : cudnn_(cudnn),
      parts_(parts),
      descriptor_(cudnn.create<cudnnConvolutionDescriptor_t>("Convolution")),
      activation_(cudnn.create<cudnnActivationDescriptor_t>("Activation")) {
  cudnn.call<fn::cudnnSetActivationDescriptor>(activation_, parts.activation, parts.nans, 0.0);
  // The oldest spellings end before the compute type, and a C function ignores what is left over.
  const auto& [pads, strides, dilations] = o.shape.sliding;
  if (o.setter.find("2d") != std::string::npos) {
    cudnn.call(o.setter, descriptor_, pads[0], pads[1], strides[0], strides[1], dilations[0],
               dilations[1], o.shape.mode, parts.compute_type);
  } else {
    cudnn.call(o.setter, descriptor_, static_cast<int>(pads.size()), pads.data(), strides.data(),
               dilations.data(), o.shape.mode, parts.compute_type);
  }
  if (o.shape.groups != 1)
    cudnn.call<fn::cudnnSetConvolutionGroupCount>(descriptor_, o.shape.groups);
}

void Convolution::set_math(cudnnMathType_t wanted) {
  cudnn_.call<fn::cudnnSetConvolutionMathType>(descriptor_, wanted);
  math = wanted;
}

template <class... Rest>
void Convolution::ask(const std::string& function, const Pass& pass, Rest... rest) {
  const auto [a, b, c] = pass.order;
  cudnn_.call(function, cudnn_.handle, operands_[a], operands_[b], descriptor_, operands_[c],
              rest...);
}

size_t Convolution::workspace(const Pass& pass, int algo) {
  size_t size = 0;
  ask(std::string("cudnnGetConvolution") + pass.name + "WorkspaceSize", pass, algo, &size);
  return size;
}

int Convolution::fastest(const Pass& pass) {
  if (cudnn_.level <= 7) return by_preference(pass, CUDNN_CONVOLUTION_FWD_PREFER_FASTEST, 0);
  // A result may be for other math, and then says nothing of ours.
  for (const Performance& result : ranked(pass)) {
    if (result.status == CUDNN_STATUS_SUCCESS && result.mathType == math) return result.algo;
  }
  return 0;
}

int Convolution::by_preference(const Pass& pass, cudnnConvolutionFwdPreference_t preference,
                               size_t limit) {
  int algo = -1;
  ask(std::string("cudnnGetConvolution") + pass.name + "Algorithm", pass, preference, limit, &algo);
  return algo;
}

std::vector<Performance> Convolution::listed(
    const std::function<void(int, int*, void*)>& search) const {
  constexpr int capacity = 16;
  const size_t stride =
      cudnn_.level <= 5 ? offsetof(Performance, determinism) : sizeof(Performance);
  std::array<Performance, capacity> memory{};
  int count = 0;
  search(capacity, &count, memory.data());
  Suite::expect(count > 0 && count <= capacity,
                "a search gave " + std::to_string(count) + " results");
  std::vector<Performance> results(count);
  for (size_t i = 0; i < results.size(); ++i) {
    std::memcpy(&results[i], reinterpret_cast<char*>(memory.data()) + i * stride, stride);
  }
  return results;
}

std::vector<Performance> Convolution::ranked(const Pass& pass) {
  return listed([&](int capacity, int* count, void* results) {
    ask(std::string("cudnnGetConvolution") + pass.name + "Algorithm_v7", pass, capacity, count,
        results);
  });
}

std::vector<Performance> Convolution::found(const Pass& pass) {
  return listed([&](int capacity, int* count, void* results) {
    ask(std::string("cudnnFindConvolution") + pass.name + "Algorithm", pass, capacity, count,
        results);
  });
}

std::vector<Performance> Convolution::found_on(const Pass& pass, const ConvolutionData& data,
                                               size_t space) {
  const Buffer result(elements(data.sizes[pass.order[2]]), data.options.type);
  const Buffer work(space);
  const Operands memory = data;
  return listed([&](int capacity, int* count, void* results) {
    const auto [a, b, c] = pass.order;
    cudnn_.call(std::string("cudnnFindConvolution") + pass.name + "AlgorithmEx", cudnn_.handle,
                operands_[a], memory[a], operands_[b], memory[b], descriptor_, operands_[c],
                static_cast<void*>(result), capacity, count, results, static_cast<void*>(work),
                space);
  });
}

void Convolution::run(const Pass& pass, const Operands& data, const Launch& launch,
                      const std::string& ending) {
  const auto with = [&](auto... algorithm) {
    const auto [a, b, c] = pass.order;
    cudnn_.call("cudnnConvolution" + (pass.name + ending), cudnn_.handle, launch.blend.alpha(),
                operands_[a], data[a], operands_[b], data[b], descriptor_, algorithm...,
                launch.blend.beta(), operands_[c], launch.result);
  };
  if (ending == "_v2") return with();
  with(launch.algo, launch.work, launch.work_size);
}

void Convolution::run_fused(const Operands& data, const Launch& launch, void* z, void* bias) {
  cudnn_.call<fn::cudnnConvolutionBiasActivationForward>(
      cudnn_.handle, launch.blend.alpha(), parts_.x, data[0], parts_.w, data[1], descriptor_,
      static_cast<cudnnConvolutionFwdAlgo_t>(launch.algo), launch.work, launch.work_size,
      launch.blend.beta(), parts_.z, z, parts_.bias, bias, activation_, parts_.y, launch.result);
}

void Convolution::im2col(const ConvolutionData& data, void* columns) {
  cudnn_.call<fn::cudnnIm2Col>(cudnn_.handle, parts_.x, data.operands[0], parts_.w, descriptor_,
                               columns);
}

void Convolution::compare(Suite& suite, const Pass& pass, ConvolutionData& data, int algo,
                          size_t work_size, const Blend& blend, const std::string& ending) {
  const size_t written = pass.order[2];
  const Buffer result = blend.output(elements(data.sizes[written]));
  const Buffer work(work_size);
  run(pass, data, {algo, work, work_size, blend, result}, ending);
  suite.compare(pass.result + (" by algorithm " + std::to_string(algo)),
                data.in_nchw(written, result.values()),
                blend.of(data.expected(pass), data.in_nchw(written, result.given())),
                limit_for(data.options.type, cudnn_.level, math));
}

}  // namespace cudnnshim::selftest
