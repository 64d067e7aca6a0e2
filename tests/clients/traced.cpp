// traced SCENE [ARGUMENTS]: makes calls for the trace to show.
#ifdef _WIN32
#include <windows.h>
#endif

#include <csignal>
#include <cstring>
#include <map>
#include <random>
#include <span>
#include <thread>

#include "tests/stand_ins/control.h"
#include "tests/support/cudnn.h"

namespace cudnnshim::test {
namespace {

std::span<char*> words;

// For the fake cuDNN 9. A function that is not answered succeeds, and does nothing.
void intercept(decltype(fake::Control::intercept) answer) {
  const char* part = os::is_windows ? "cudnn_graph64_9.dll" : "libcudnn_graph.so.9";
  fake::control_of(os::own_folder() / "fake9" / part).intercept = answer;
}

template <class Function>
bool is(const char* name) {
  return std::string_view(name) == Function::info.name;
}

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

// LEVEL: sets all that each kind of descriptor holds, and passes it to a function that reads it.
void settings() {
  Cudnn& cudnn = Cudnn::at(std::stoi(words[0]));
  cudnnHandle_t handle = stand_in_handle();
  const auto half = CUDNN_DATA_HALF;
  const auto tensor_math = CUDNN_TENSOR_OP_MATH;
  int number = 0;
  size_t size = 0;

  Convolution convolution = cudnn.convolution(3, 2);
  cudnn.cudnnSetConvolutionGroupCount(convolution, 37);
  cudnn.cudnnSetConvolutionMathType(convolution, tensor_math);
  cudnn.cudnnSetConvolutionReorderType(convolution, CUDNN_NO_REORDER);
  cudnn.cudnnGetConvolutionGroupCount(convolution, &number);

  auto* dropout = Cudnn::create<cudnnDropoutDescriptor_t>(cudnn.cudnnCreateDropoutDescriptor);
  cudnn.cudnnSetDropoutDescriptor(dropout, handle, 0.25, nullptr, 0, 1234);
  Rnn rnn = cudnn.rnn(handle, 12, 2, CUDNN_LSTM, CUDNN_BIDIRECTIONAL, half, dropout);
  cudnn.cudnnSetRNNMatrixMathType(rnn, tensor_math);
  cudnn.cudnnSetRNNBiasMode(rnn, CUDNN_RNN_SINGLE_REC_BIAS);
  cudnn.cudnnSetRNNProjectionLayers(handle, rnn, 11, 0);
  cudnn.cudnnRNNSetClip(handle, rnn, CUDNN_RNN_CLIP_MINMAX, CUDNN_PROPAGATE_NAN, -1.5, 2.5);
  cudnn.cudnnSetRNNPaddingMode(rnn, 1);
  std::array<unsigned, 2> padding{9, 0x7ABCDEF};
  cudnn.cudnnGetRNNPaddingMode(rnn, padding.data());
  cudnn.cudnnGetRNNProjectionLayers(handle, rnn, &number, &number);

  const uint16_t minus_two = 0xC000;
  auto* fill = const_cast<uint16_t*>(&minus_two);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  const Sizes lengths{5, 4, 2};
  auto* steps = Cudnn::create<cudnnRNNDataDescriptor_t>(cudnn.cudnnCreateRNNDataDescriptor);
  cudnn.cudnnSetRNNDataDescriptor(steps, half, {}, 5, 3, 7, lengths.data(), fill);
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  cudnn.cudnnGetRNNDataDescriptor(steps, &type, &layout, &number, &number, &number, 0, nullptr,
                                  nullptr);

  auto* sequences = Cudnn::create<cudnnSeqDataDescriptor_t>(cudnn.cudnnCreateSeqDataDescriptor);
  const Sizes sizes{5, 3, 1, 8};
  const std::array axes{CUDNN_SEQDATA_BATCH_DIM, CUDNN_SEQDATA_BEAM_DIM, CUDNN_SEQDATA_TIME_DIM,
                        CUDNN_SEQDATA_VECT_DIM};
  cudnn.cudnnSetSeqDataDescriptor(sequences, half, 4, sizes.data(), axes.data(), 3, lengths.data(),
                                  nullptr);
  auto* attention = Cudnn::create<cudnnAttnDescriptor_t>(cudnn.cudnnCreateAttnDescriptor);
  cudnn.cudnnSetAttnDescriptor(attention, 0, 2, 0.125, half, half, tensor_math, dropout, nullptr, 8,
                               8, 8, 4, 4, 4, 8, 5, 5, 3, 1);
  const Sizes low{0, 0, 1, 2, 3};
  const Sizes high{1, 2, 3, 4, 5};
  cudnn.cudnnMultiHeadAttnForward(nullptr, attention, -1, low.data(), high.data(), nullptr, nullptr,
                                  sequences, nullptr, nullptr, sequences, nullptr, sequences,
                                  nullptr, sequences, nullptr, 0, nullptr, 0, nullptr, 0, nullptr);
  cudnn.cudnnGetMultiHeadAttnBuffers(handle, attention, &size, &size, &size);

  auto* loss = Cudnn::create<cudnnCTCLossDescriptor_t>(cudnn.cudnnCreateCTCLossDescriptor);
  cudnn.cudnnSetCTCLossDescriptorEx(loss, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX, {});
  const Sizes labels{6, 5, 4, 99};
  const Sizes label_lengths{2, 1, 99};
  Tensor odds = cudnn.tensor({5, 2, 7});
  cudnn.cudnnGetCTCLossWorkspaceSize(handle, odds, odds, labels.data(), label_lengths.data(),
                                     lengths.data(), {}, loss, &size);

  auto* transform =
      Cudnn::create<cudnnTensorTransformDescriptor_t>(cudnn.cudnnCreateTensorTransformDescriptor);
  const Sizes before{0, 0, 1, 2};
  const Sizes after{0, 0, 3, 4};
  const std::array<uint32_t, 2> fold{2, 2};
  cudnn.cudnnSetTensorTransformDescriptor(transform, 4, CUDNN_TENSOR_NHWC, before.data(),
                                          after.data(), fold.data(), CUDNN_TRANSFORM_FOLD);
  cudnn.cudnnInitTransformDest(transform, cudnn.tensor({1, 3, 4, 4}), cudnn.tensor({1, 1, 1}),
                               &size);
  cudnn.cudnnSetTensor(nullptr, cudnn.tensor({1, 1, 1, 1}, half), nullptr, fill);
}

void modern_rnn() {
  Cudnn& cudnn = Cudnn::at(8);
  auto* rnn = Cudnn::create<Rnn>(cudnn.cudnnCreateRNNDescriptor);
  cudnn.cudnnSetRNNDescriptor_v8(rnn, {}, CUDNN_GRU, {}, {}, {}, {}, {}, {}, 5, 6, 6, 1, nullptr,
                                 0);
  size_t size = 0;
  cudnn.cudnnGetRNNWeightSpaceSize(stand_in_handle(), rnn, &size);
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

using GraphPart = cudnnBackendDescriptor_t;

// The fake has one engine for every graph: number 57, with one knob.
bool answer_about_graphs(const char* name, const Word* arguments, size_t /*count*/,
                         int* /*status*/) {
  static Word made = 0;
  if (is<fn::cudnnBackendCreateDescriptor>(name)) *from_bits<Word*>(arguments[1]) = made += 16;
  if (!is<fn::cudnnBackendGetAttribute>(name)) return false;
  *from_bits<int64_t*>(arguments[4]) = 1;
  const int attribute = from_bits<int>(arguments[1]);
  if (attribute == CUDNN_ATTR_ENGINE_GLOBAL_INDEX) *from_bits<int64_t*>(arguments[5]) = 57;
  if (attribute == CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE) *from_bits<int64_t*>(arguments[5]) = 3;
  if (attribute == CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE) {
    *from_bits<int*>(arguments[5]) = CUDNN_KNOB_TYPE_TILE_SIZE;
  }
  return true;
}

// As cudnn-frontend makes one: the heuristics choose, and the parts are gone before it runs.
GraphPart convolution_plan(int64_t batch) {
  Cudnn& cudnn = Cudnn::at(9);
  std::vector<GraphPart> parts;
  const auto start = [&](cudnnBackendDescriptorType_t type) {
    cudnn.cudnnBackendCreateDescriptor(type, &parts.emplace_back());
    return parts.back();
  };
  const auto set = [&](cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                       auto... values) {
    const std::array all{values...};
    cudnn.cudnnBackendSetAttribute(parts.back(), name, type, std::ssize(all), all.data());
  };
  const auto tensor = [&](int64_t n, int64_t c, int64_t size) {
    start(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_HALF);
    set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, n, c, size, size);
    set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, c * size * size, int64_t{1}, c * size, c);
    return parts.back();
  };
  const auto part = CUDNN_TYPE_BACKEND_DESCRIPTOR;
  const std::array tensors{tensor(batch, 3, 8), tensor(4, 3, 3), tensor(batch, 4, 8)};
  GraphPart window = start(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, int64_t{1}, int64_t{1});
  GraphPart operation = start(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
  set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, part, tensors[0]);
  set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, part, tensors[1]);
  set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, part, tensors[2]);
  set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, part, window);
  GraphPart operations = start(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  set(CUDNN_ATTR_OPERATIONGRAPH_OPS, part, operation);
  GraphPart heuristics = start(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, part, operations);
  GraphPart choice = start(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  int64_t count = 0;
  cudnn.cudnnBackendGetAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, part, 1, &count,
                                 static_cast<void*>(&choice));
  GraphPart plan = start(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, part, choice);
  parts.pop_back();
  for (GraphPart each : parts) cudnn.cudnnBackendDestroyDescriptor(each);
  return plan;
}

void plans() {
  intercept(&answer_about_graphs);
  for (const int64_t batch : {1, 2, 1}) {
    GraphPart plan = convolution_plan(batch);
    for (int i = 0; i < 2; ++i) Cudnn::at(9).cudnnBackendExecute(stand_in_handle(), plan, nullptr);
    Cudnn::at(9).cudnnBackendDestroyDescriptor(plan);
  }
}

void print_reason(const char* label) {
  std::array<char, 2000> reason{};
  Cudnn::at(9).cudnnGetLastErrorString(reason.data(), reason.size());
  std::printf("%s=%s\n", label,
              std::string(reason.data(), std::strcspn(reason.data(), "\n")).c_str());
}

// LEVEL: a failure that comes back, and another. Between the last and the question for its reason
// lies a call whose descriptor the trace cannot read.
void failures() {
  Cudnn& cudnn = Cudnn::at(std::stoi(words[0]));
  Tensor x = cudnn.tensor({8, 3, 224, 224});
  std::array<int, 4> sizes{};
  for (int i = 0; i < 5; ++i) {
    cudnn.cudnnGetConvolutionNdForwardOutputDim(cudnn.convolution(3, 2), x,
                                                cudnn.filter({64, 5, 7, 7}), 4, sizes.data());
  }
  if (cudnn.level == 9) print_reason("first");
  const Status status = cudnn.cudnnSetTensor4dDescriptor(x, {}, {}, -1, 1, 1, 1);
  std::printf("status=%d\n", status);
  cudnn.cudnnGetConvolutionGroupCount(
      Cudnn::create<Convolution>(cudnn.cudnnCreateConvolutionDescriptor), sizes.data());
  if (cudnn.level != 9) return;
  std::thread(print_reason, "other_thread").join();
  print_reason("second");
  print_reason("again");
}

// COUNT: that many failures, no two alike.
void new_failures() {
  Cudnn& cudnn = Cudnn::at(9);
  Tensor x = cudnn.tensor({1, 1, 1});
  for (int i = std::stoi(words[0]); i > 0; --i) {
    cudnn.cudnnSetTensor4dDescriptor(x, {}, {}, -i, 1, 1, 1);
  }
}

// DRIVER: two calls that compute on the stream 0x77 of the fake, and one that does not compute.
void computes() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);  // The driver may have another C runtime.
  os::load(words[0]);
  intercept([](const char* name, const Word* arguments, size_t /*count*/, int* /*status*/) {
    if (is<fn::cudnnGetStream>(name)) *from_bits<Word*>(arguments[1]) = 0x77;
    if (is<fn::cudnnBackendExecute>(name)) std::puts("compute");
    return false;
  });
  Cudnn& cudnn = Cudnn::at(8);
  for (int i = 0; i < 2; ++i) {
    std::printf("status %d\n", cudnn.cudnnBackendExecute(stand_in_handle(), nullptr, nullptr));
  }
  cudnn.cudnnSetStream(stand_in_handle(), nullptr);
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
  intercept([](const char* name, const Word* arguments, size_t /*count*/, int* /*status*/) {
    if (!is<fn::cudnnFindConvolutionForwardAlgorithm>(name)) return false;
    *from_bits<int*>(arguments[6]) = 2;
    auto* results = from_bits<Result*>(arguments[7]);
    results[0] = {CUDNN_CONVOLUTION_FWD_ALGO_FFT, {}, 0.5, 1024, {}, CUDNN_FMA_MATH, {}};
    results[1] = {CUDNN_CONVOLUTION_FWD_ALGO_GEMM, {}, 1.5, 0, {}, CUDNN_FMA_MATH, {}};
    return true;
  });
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

// COUNT: so many calls, and then an end that runs no handler.
void dies() {
  set_many(8, std::stoi(words[0]));
#ifdef _WIN32
  TerminateProcess(GetCurrentProcess(), 9);
#else
  std::raise(SIGKILL);
#endif
}

void threads() {
  Cudnn::at(8);
  Cudnn::at(9);
  std::vector<std::jthread> all(8);
  for (size_t i = 0; i < all.size(); ++i) all[i] = std::jthread(set_many, 8 + i % 2, 500);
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
  const std::map<std::string, void (*)()> scenes{{"descriptors", &descriptors},
                                                 {"graph", &graph},
                                                 {"adapted", &adapted},
                                                 {"shapes", &shapes},
                                                 {"threads", &threads},
                                                 {"dies", &dies},
                                                 {"modern_rnn", &modern_rnn},
                                                 {"settings", &settings},
                                                 {"plans", &plans},
                                                 {"failures", &failures},
                                                 {"new_failures", &new_failures},
                                                 {"computes", &computes},
                                                 {"hostile", &hostile},
                                                 {"search", &search}};
  words = {arguments + 2, arguments + count};
  scenes.at(arguments[1])();
}
