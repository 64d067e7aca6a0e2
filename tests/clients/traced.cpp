// traced SCENE [ARGUMENTS]: makes calls for the trace to show.
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <random>
#include <span>
#include <thread>

#include "tests/stand_ins/control.h"
#include "tests/support/cudnn.h"

namespace cudnnshim::test {
namespace {

std::span<char*> words;

void convolve(Cudnn& cudnn, int batch, cudnnDataType_t type, cudnnConvolutionFwdAlgo_t algo) {
  const float half = 0.5;
  const double third = 1.0 / 3;
  const void* scale = type == CUDNN_DATA_DOUBLE ? static_cast<const void*>(&third) : &half;
  cudnn.cudnnConvolutionForward(nullptr, scale, cudnn.tensor({batch, 3, 224, 224}, type), nullptr,
                                cudnn.filter({64, 3, 7, 7}, type), nullptr,
                                cudnn.convolution(3, 2, type), algo, nullptr, 0, scale,
                                cudnn.tensor({batch, 64, 112, 112}, type), nullptr);
}

void descriptors() {
  Cudnn& cudnn = Cudnn::at(8);
  Tensor x = cudnn.tensor({8, 3, 224, 224});
  std::array<int, 4> sizes{};
  cudnn.cudnnGetConvolutionNdForwardOutputDim(cudnn.convolution(3, 2), x,
                                              cudnn.filter({64, 3, 7, 7}), 4, sizes.data());
  size_t size = 0;
  cudnn.cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 3, 4, 5);
  cudnn.cudnnGetTensorSizeInBytes(x, &size);
  cudnn.cudnnDeriveBNTensorDescriptor(cudnn.tensor({1, 1, 1}), x, CUDNN_BATCHNORM_SPATIAL);
  convolve(cudnn, 8, CUDNN_DATA_FLOAT, {});
  convolve(cudnn, 8, CUDNN_DATA_DOUBLE, {});

  auto* steps = Cudnn::create<cudnnRNNDataDescriptor_t>(cudnn.cudnnCreateRNNDataDescriptor);
  const Sizes lengths(20, 9);
  cudnn.cudnnSetRNNDataDescriptor(steps, CUDNN_DATA_FLOAT, {}, 9, 20, 5, lengths.data(), nullptr);
  cudnn.cudnnGetRNNTempSpaceSizes(nullptr, nullptr, {}, steps, &size, &size);
}

void graph() {
  Cudnn& cudnn = Cudnn::at(9);
  cudnnBackendDescriptor_t tensor = nullptr;
  cudnn.cudnnBackendCreateDescriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR, &tensor);
  const std::array<int64_t, 3> sizes{8, 3, 5'000'000'000};
  const cudnnDataType_t type = CUDNN_DATA_HALF;
  const bool is_virtual = true;
  cudnn.cudnnBackendSetAttribute(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 3, &sizes);
  cudnn.cudnnBackendSetAttribute(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1,
                                 &type);
  cudnn.cudnnBackendSetAttribute(tensor, CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1,
                                 &is_virtual);
  const std::string_view text = "a \"b\" {c}\n\\ é \xFF";
  cudnn.cudnnBackendSetAttribute(tensor, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                                 CUDNN_TYPE_CHAR, std::ssize(text), text.data());
}

void adapted() {
  Cudnn& cudnn = Cudnn::at(7);
  Rnn rnn = cudnn.rnn(stand_in_handle(), 4, 1, CUDNN_LSTM, CUDNN_UNIDIRECTIONAL);
  size_t size = 0;
  cudnn.cudnnGetRNNParamsSize(stand_in_handle(), rnn, cudnn.tensor({1, 3, 1}), &size,
                              CUDNN_DATA_FLOAT);
}

// On the fake backend, since a real search needs a GPU.
void search() {
  using Result = cudnnConvolutionFwdAlgoPerf_t;
  fake::control_of(os::own_folder() / "fake9/libcudnn_graph.so.9").intercept =
      [](const char* name, const Word* arguments, size_t /*count*/, int* /*status*/) {
        if (std::string_view(name) != "cudnnFindConvolutionForwardAlgorithm") return false;
        *from_bits<int*>(arguments[6]) = 2;
        auto* results = from_bits<Result*>(arguments[7]);
        results[0] = {CUDNN_CONVOLUTION_FWD_ALGO_FFT, {}, 0.5, 1024, {}, CUDNN_FMA_MATH, {}};
        results[1] = {CUDNN_CONVOLUTION_FWD_ALGO_GEMM, {}, 1.5, 0, {}, CUDNN_FMA_MATH, {}};
        return true;
      };
  std::array<Result, 3> results{};
  int count = 0;
  const auto any = to_bits(stand_in_handle());
  Cudnn::at(std::stoi(words[0]))
      .cudnnFindConvolutionForwardAlgorithm(stand_in_handle(), from_bits<Tensor>(any),
                                            from_bits<Filter>(any), from_bits<Convolution>(any),
                                            from_bits<Tensor>(any), 3, &count, results.data());
}

void shapes() {
  const int count = std::stoi(words[0]);
  for (int i = 0; i < count; ++i) convolve(Cudnn::at(8), 1 + i, CUDNN_DATA_FLOAT, {});
  convolve(Cudnn::at(8), 1, CUDNN_DATA_FLOAT, {});
  convolve(Cudnn::at(8), 1, CUDNN_DATA_FLOAT, CUDNN_CONVOLUTION_FWD_ALGO_FFT);
}

void set_many(int level, int count) {
  const Cudnn& cudnn = Cudnn::at(level);
  const auto call = [&]<class Function>(Function, auto... arguments) {
    reinterpret_cast<typename Function::Type*>(cudnn.address(Function::info.name))(arguments...);
  };
  Tensor tensor = nullptr;
  call(fn::cudnnCreateTensorDescriptor{}, &tensor);
  for (int n = 1; n <= count; ++n) {
    call(fn::cudnnSetTensor4dDescriptor{}, tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, n, level, 1,
         1);
  }
}

void threads() {
  Cudnn::at(8);
  Cudnn::at(9);
  std::vector<std::jthread> all(8);
  for (size_t i = 0; i < all.size(); ++i) all[i] = std::jthread(set_many, 8 + i % 2, 2000);
}

// The child ends as a worker of Python's multiprocessing does.
void forked() {
  set_many(8, 3);
  if (fork() == 0) {
    set_many(8, 5);
    std::string_view(words[0]) == "_exit" ? _exit(0) : std::exit(0);
  }
  wait(nullptr);
  set_many(8, 1);
}

// LEVEL FUNCTION...: calls each with a null handle, and with every other pointer unusable.
void hostile() {
  const Cudnn& cudnn = Cudnn::at(std::stoi(words[0]));
  std::mt19937 random(1);
  std::vector<uint32_t> noise(4096);
  for (int round = 0; round < 60; ++round) {
    // Small numbers pass for ranks and enumerators, and large ones for pointers.
    for (uint32_t& value : noise) value = random() >> (round % 3 * 14);
    Tensor destroyed = Cudnn::at(cudnn.level).tensor({1, 2, 3});
    Cudnn::at(cudnn.level).cudnnDestroyTensorDescriptor(destroyed);
    const std::array<Word, 5> odd{0, 16, ~Word{7}, Word{1} << 60, to_bits(destroyed)};
    const Word pointer = round < 5 ? odd[round] : to_bits(noise.data());
    for (const char* name : words.subspan(1)) {
      const auto call = [&]<size_t... I>(std::index_sequence<I...>) {
        return reinterpret_cast<int (*)(void*, decltype(I)...)>(cudnn.address(name))(
            nullptr, (static_cast<void>(I), pointer)...);
      };
      std::printf("%s=%d\n", name, call(std::make_index_sequence<32>{}));
    }
  }
}

}  // namespace
}  // namespace cudnnshim::test

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  using namespace cudnnshim::test;
  const std::map<std::string, void (*)()> scenes{
      {"descriptors", &descriptors}, {"graph", &graph},     {"adapted", &adapted},
      {"shapes", &shapes},           {"threads", &threads}, {"forked", &forked},
      {"hostile", &hostile},         {"search", &search}};
  words = {arguments + 2, arguments + count};
  scenes.at(arguments[1])();
}
