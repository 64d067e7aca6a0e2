#include <array>

#include "tests/shim/adapters/differential/transcript.h"

namespace cudnnshim::test {
namespace {

Sizes random_sizes(Transcript& t, int count, int low, int high) {
  Sizes sizes(count);
  for (int& size : sizes) size = t.mostly(low, high);
  return sizes;
}

void tensors_and_filters(Transcript& t) {
  Cudnn& n = t.cudnn;
  const auto type = t.mostly<cudnnDataType_t>(0, t.between(0, 1) == 0 ? 2 : 15);
  // With two faults in one call, releases differ in which they report.
  const bool plain_type = type >= CUDNN_DATA_FLOAT && type <= CUDNN_DATA_HALF;
  const auto format = plain_type ? t.mostly<cudnnTensorFormat_t>(0, 1) : CUDNN_TENSOR_NCHW;
  const int rank = t.between(0, plain_type && format >= 0 && format <= 1 ? 9 : 8);
  const Sizes s = random_sizes(t, 9, 1, 4);
  const Sizes strides = random_sizes(t, 9, 1, 50);
  Tensor tensor = n.tensor({1, 1, 1});
  const auto shown = [&](bool was_set) {
    cudnnDataType_t held{};
    Sizes got(17);
    if (!was_set) return;
    Transcript::show(n.cudnnGetTensorNdDescriptor(tensor, 8, &held, got.data(), &got[1], &got[9]));
    Transcript::show(held, got);
  };
  shown(t.call("tensor4d",
               n.cudnnSetTensor4dDescriptor(tensor, format, type, s[0], s[1], s[2], s[3]), format,
               type, s));
  shown(t.call("tensor4dEx",
               n.cudnnSetTensor4dDescriptorEx(tensor, type, s[0], s[1], s[2], s[3], strides[0],
                                              strides[1], strides[2], strides[3]),
               type, s, strides));
  shown(t.call("tensorNd",
               n.cudnnSetTensorNdDescriptor(tensor, type, rank, s.data(), strides.data()), type,
               rank, s, strides));
  shown(t.call("tensorNdEx", n.cudnnSetTensorNdDescriptorEx(tensor, format, type, rank, s.data()),
               format, type, rank, s));

  Filter filter = n.filter({1, 1, 1});
  if (t.call("filter4d", n.cudnnSetFilter4dDescriptor(filter, type, format, s[0], s[1], s[2], s[3]),
             format, type, s))
    t.show_filter(filter);
  if (t.call("filterNd", n.cudnnSetFilterNdDescriptor(filter, type, format, rank, s.data()), format,
             type, rank, s))
    t.show_filter(filter);
}

void convolution_and_pooling(Transcript& t) {
  Cudnn& n = t.cudnn;
  Convolution conv = n.convolution(0, 1);
  const Sizes pad = random_sizes(t, 2, 0, 2);
  const Sizes step = random_sizes(t, 4, 1, 3);
  const auto mode = t.mostly<cudnnConvolutionMode_t>(0, 1);
  const auto compute = t.mostly<cudnnDataType_t>(0, 4);
  const auto math = t.mostly<cudnnMathType_t>(0, 3);
  const int groups = t.mostly(1, 2);
  const int side = t.between(1, 9);
  Tensor x = n.tensor({2, 4, side, side + 1});
  Filter w = n.filter({6, t.between(1, 2) * 2, 3, 2});
  Sizes out(4);
  t.call("conv math", n.cudnnSetConvolutionMathType(conv, math), math);
  t.call("conv groups", n.cudnnSetConvolutionGroupCount(conv, groups), groups);
  if (t.call("conv2d",
             n.cudnnSetConvolution2dDescriptor(conv, pad[0], pad[1], step[0], step[1], step[2],
                                               step[3], mode, compute),
             pad, step, mode, compute)) {
    cudnnMathType_t held{};
    n.cudnnGetConvolutionMathType(conv, &held);
    Transcript::show(held);
    if (t.call("conv output", n.cudnnGetConvolutionNdForwardOutputDim(conv, x, w, 4, out.data()),
               side))
      Transcript::show(out);
  }

  auto* pool = Cudnn::create<cudnnPoolingDescriptor_t>(n.cudnnCreatePoolingDescriptor);
  const auto kind = t.mostly<cudnnPoolingMode_t>(0, 3);
  if (t.call("pooling",
             n.cudnnSetPooling2dDescriptor(pool, kind, {}, step[2], step[3], pad[0], pad[1],
                                           step[0], step[1]),
             kind, pad, step) &&
      t.call("pooling output", n.cudnnGetPoolingNdForwardOutputDim(pool, x, 4, out.data()), side)) {
    Transcript::show(out);
  }

  auto* activation = Cudnn::create<cudnnActivationDescriptor_t>(n.cudnnCreateActivationDescriptor);
  const auto function = t.mostly<cudnnActivationMode_t>(0, 6);
  t.call("activation", n.cudnnSetActivationDescriptor(activation, function, {}, 1), function);
}

void attention(Transcript& t) {
  auto* descriptor = Cudnn::create<cudnnAttnDescriptor_t>(t.cudnn.cudnnCreateAttnDescriptor);
  auto math = t.mostly<cudnnMathType_t>(0, 3);
  auto type = t.mostly<cudnnDataType_t>(0, 2);
  if (!t.call("attention",
              t.cudnn.cudnnSetAttnDescriptor(descriptor, 0, 2, 1, type, type, math, nullptr,
                                             nullptr, 8, 8, 8, 4, 4, 4, 8, 5, 6, 3, 1),
              type, math))
    return;
  unsigned mode = 0;
  double scale = 0;
  cudnnDropoutDescriptor_t dropout = nullptr;
  Sizes got(12);
  int* g = got.data();
  t.cudnn.cudnnGetAttnDescriptor(descriptor, &mode, g, &scale, &type, &type, &math, &dropout,
                                 &dropout, g + 1, g + 2, g + 3, g + 4, g + 5, g + 6, g + 7, g + 8,
                                 g + 9, g + 10, g + 11);
  Transcript::show(math, got, t.cudnn.cudnnDestroyAttnDescriptor(descriptor));
}

void listen(cudnnSeverity_t /*severity*/, void* data, const cudnnDebug_t* debug,
            const char* /*text*/) {
  Sizes& heard = *static_cast<Sizes*>(data);
  heard[0] = static_cast<int>(debug->cudnn_version);
  heard[1] = std::max<int>(heard[1], debug->cudnnStatus);
}

}  // namespace

void Transcript::show_filter(Filter filter) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int rank = 0;
  Sizes sizes(8);
  cudnn.cudnnGetFilterNdDescriptor(filter, 8, &type, &format, &rank, sizes.data());
  sizes.resize(rank);
  show("filter", type, format, sizes);
}

void descriptor_calls(Transcript& t) {
  tensors_and_filters(t);
  convolution_and_pooling(t);
  attention(t);
}

void diagnostic_calls(Transcript& t) {
  Cudnn& n = t.cudnn;
  std::cout << "\nversion " << n.cudnnGetVersion();
  for (int property = 0; property < 4; ++property) {
    int value = -1;
    if (t.call("property", n.cudnnGetProperty(static_cast<libraryPropertyType>(property), &value)))
      Transcript::show(value);
  }
  for (int status = -1; status < 2001; ++status) {
    std::cout << "\nstring " << status << ' ' << n.cudnnGetErrorString(static_cast<Status>(status));
  }

  Sizes heard(2);
  Tensor tensor = n.tensor({1, 1, 1});
  t.call("set callback",
         n.cudnnSetCallback(CUDNN_SEV_ERROR_EN | CUDNN_SEV_INFO_EN, &heard, &listen));
  t.call("bad call", n.cudnnSetTensor4dDescriptor(tensor, {}, {}, 0, 1, 1, 1));
  unsigned mask = 0;
  void* data = nullptr;
  cudnnCallback_t function = nullptr;
  t.call("get callback", n.cudnnGetCallback(&mask, &data, &function));
  // 7.6 tells its callback of no errors.
  Transcript::show(data == &heard, function == &listen, heard[0], n.level == 8 ? heard[1] : 0);
  n.cudnnSetCallback(0, nullptr, [](cudnnSeverity_t, void*, const cudnnDebug_t*, const char*) {});
}

void algorithm_object_calls(Transcript& t) {
  Cudnn& n = t.cudnn;
  using Algorithm = cudnnAlgorithmDescriptor_t;
  auto* first = Cudnn::create<Algorithm>(n.cudnnCreateAlgorithmDescriptor);
  auto* second = Cudnn::create<Algorithm>(n.cudnnCreateAlgorithmDescriptor);
  cudnnAlgorithm_t algorithm{};
  algorithm.algo.convFwdAlgo = t.mostly<cudnnConvolutionFwdAlgo_t>(0, 7);
  t.call("set algorithm", n.cudnnSetAlgorithmDescriptor(first, algorithm));
  if (t.between(0, 1) == 0) {
    t.call("copy algorithm", n.cudnnCopyAlgorithmDescriptor(first, second));
  } else {
    std::array<char, 256> blob{};
    size_t size = 0;
    t.call("blob size", n.cudnnGetAlgorithmSpaceSize(stand_in_handle(), first, &size));
    t.call("save short", n.cudnnSaveAlgorithm(stand_in_handle(), first, blob.data(), size - 1));
    t.call("save", n.cudnnSaveAlgorithm(stand_in_handle(), first, blob.data(), size));
    t.call("restore short", n.cudnnRestoreAlgorithm(stand_in_handle(), blob.data(), 1, second));
    t.call("restore", n.cudnnRestoreAlgorithm(stand_in_handle(), blob.data(), size, second));
  }

  std::array<cudnnAlgorithmPerformance_t, 2> results{};
  auto status = t.mostly<Status>(0, 9);
  float time = 0;
  size_t memory = 0;
  t.call("create results", n.cudnnCreateAlgorithmPerformance(results.data(), 2));
  t.call("set result", n.cudnnSetAlgorithmPerformance(results[1], second, status, 1.5, 7));
  Algorithm held = nullptr;
  t.call("get result", n.cudnnGetAlgorithmPerformance(results[1], &held, &status, &time, &memory));
  algorithm = {};
  n.cudnnGetAlgorithmDescriptor(held, &algorithm);
  Transcript::show(held == second, status, time, memory, algorithm.algo.convFwdAlgo);
  t.call("destroy algorithm", n.cudnnDestroyAlgorithmDescriptor(first));
}

}  // namespace cudnnshim::test
