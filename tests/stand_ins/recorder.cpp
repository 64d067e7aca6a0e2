#include "tests/stand_ins/recorder.h"

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "loader/load/load.h"
#include "loader/os/text.h"

namespace cudnnshim::test {
namespace {

Recorder* current = nullptr;

// The shims must have chosen the fake before the real parts are in the process, or they adopt
// those.
const loader::Backend& real_cudnn() {
  static const loader::Backend* const backend = [] {
    for (int level = 4; level <= 9; ++level) Cudnn::at(level).cudnnGetVersion();
    Cudnn(shim_file("extended"), 9).cudnnGetVersion();
    const loader::Host host = loader::Host::of_this_process(9);
    loader::Survey survey(9, {REAL_CUDNN_9}, host);
    return load_backend(survey, host);
  }();
  return *backend;
}

template <class Function>
auto* real() {
  return reinterpret_cast<typename Function::Type*>(real_cudnn().find(Function::info.name));
}

bool computes(std::string_view name) {
  constexpr std::array families{"cudnnConvolution", "cudnnActivation",  "cudnnBatchNormalization",
                                "cudnnRNNForward",  "cudnnRNNBackward", "cudnnBuild",
                                "cudnnIm2Col"};
  constexpr std::array others{"cudnnAddTensor", "cudnnOpTensor", "cudnnSetTensor", "cudnnDestroy"};
  return std::ranges::any_of(families,
                             [&](const char* start) { return name.starts_with(start); }) ||
         std::ranges::count(others, name) != 0;
}

std::string list(const int* values, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += (i == 0 ? "" : ",") + std::to_string(values[i]);
  return "[" + text + "]";
}

std::string type_name(cudnnDataType_t type) {
  return std::array{"f32", "f64", "f16", "i8", "i32", "i8x4"}.at(type);
}

using Row = std::array<int, 8>;

void show(std::ostream& text, Tensor tensor) {
  cudnnDataType_t type{};
  Row sizes{};
  Row strides{};
  int rank = 0;
  real<fn::cudnnGetTensorNdDescriptor>()(tensor, 8, &type, &rank, sizes.data(), strides.data());
  text << type_name(type) << list(sizes.data(), rank);
}

void show(std::ostream& text, Filter filter) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  Row sizes{};
  int rank = 0;
  real<fn::cudnnGetFilterNdDescriptor>()(filter, 8, &type, &format, &rank, sizes.data());
  text << "w:" << type_name(type) << list(sizes.data(), rank);
}

void show(std::ostream& text, Convolution convolution) {
  Row pads{};
  Row strides{};
  Row dilations{};
  int rank = 0;
  int groups = 0;
  cudnnConvolutionMode_t mode{};
  cudnnDataType_t type{};
  cudnnMathType_t math{};
  real<fn::cudnnGetConvolutionNdDescriptor>()(convolution, 6, &rank, pads.data(), strides.data(),
                                              dilations.data(), &mode, &type);
  real<fn::cudnnGetConvolutionMathType>()(convolution, &math);
  real<fn::cudnnGetConvolutionGroupCount>()(convolution, &groups);
  text << "conv" << list(pads.data(), rank) << list(strides.data(), rank)
       << list(dilations.data(), rank) << ":mode" << mode << ":groups" << groups << ':'
       << type_name(type) << ":math" << math;
}

void show(std::ostream& text, cudnnActivationDescriptor_t activation) {
  cudnnActivationMode_t mode{};
  cudnnNanPropagation_t nan{};
  double coefficient = 0;
  real<fn::cudnnGetActivationDescriptor>()(activation, &mode, &nan, &coefficient);
  text << "activation" << mode << ":nan" << nan;
}

void show(std::ostream& text, cudnnOpTensorDescriptor_t operation) {
  cudnnOpTensorOp_t op{};
  cudnnDataType_t type{};
  cudnnNanPropagation_t nan{};
  real<fn::cudnnGetOpTensorDescriptor>()(operation, &op, &type, &nan);
  text << "op" << op << ':' << type_name(type);
}

// In the order of cudnnSetRNNDescriptor_v8, without the dropout; then the upper clip.
void show(std::ostream& text, Rnn rnn) {
  std::array<int, 13> v{};
  cudnnDropoutDescriptor_t dropout = nullptr;
  double low = 0;
  double high = 0;
  using Loose = int (*)(Rnn, ...);
  reinterpret_cast<Loose>(real_cudnn().find("cudnnGetRNNDescriptor_v8"))(
      rnn, v.data(), &v[1], &v[2], &v[3], &v[4], &v[5], &v[6], &v[7], &v[8], &v[9], &v[10], &v[11],
      &dropout, &v[12]);
  cudnnRNNClipMode_t mode{};
  real<fn::cudnnRNNGetClip_v9>()(rnn, &mode, &low, &high);
  text << "rnn" << list(v.data(), 13) << (dropout != nullptr ? ":dropout" : "") << ":clip" << high;
}

void show(std::ostream& text, cudnnRNNDataDescriptor_t data) {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  Row lengths{};
  int longest = 0;
  int batch = 0;
  int width = 0;
  double fill = 0;
  real<fn::cudnnGetRNNDataDescriptor>()(data, &type, &layout, &longest, &batch, &width, 8,
                                        lengths.data(), &fill);
  text << "layout" << layout << ':' << type_name(type) << 'x' << width
       << list(lengths.data(), batch);
}

void show(std::ostream& text, cudnnHandle_t handle) {
  text << (handle == stand_in_handle() ? "handle" : "?");
}

template <class Value>
void show(std::ostream& text, Value value) {
  const uint64_t bits = to_bits(value);
  if constexpr (std::is_arithmetic_v<Value> || std::is_enum_v<Value>) {
    text << value;
  } else if (bits < 0x10000) {
    text << '@' << bits;
  } else if constexpr (std::is_same_v<Value, const void*>) {
    text << '&' << *static_cast<const float*>(value);
  } else {
    text << "out";
  }
}

template <class Result, class... Parameters>
void show_all(std::ostream& text, [[maybe_unused]] const uint64_t* bits,
              Result (* /*type*/)(Parameters...)) {
  ((text << ' ', show(text, from_bits<Parameters>(*bits++))), ...);
}

template <class Function>
void show_call(std::ostream& text, const uint64_t* bits) {
  show_all(text, bits, static_cast<typename Function::Type*>(nullptr));
}

const os::Module& driver() {
  static const os::Module module = os::load(FAKE_DRIVER);
  return module;
}

}  // namespace

Recorder::Recorder() {
  real_cudnn();
  driver();
  current = this;
  const os::Path folder = to_path(os::environment("CUDNNSHIM_PATH").value());
  fake::control_of(folder / "libcudnn_graph.so.9") = {
      &intercept, [](const char* name) { return real_cudnn().find(name); }};
}

Recorder::~Recorder() { current = nullptr; }

std::string Recorder::calls() { return std::exchange(calls_, {}); }

bool Recorder::intercept(const char* name, const uint64_t* arguments, size_t count, int* status) {
  static const std::map<std::string, void (*)(std::ostream&, const uint64_t*)> shows{
#define ENTRY(entry) {#entry, &show_call<fn::entry>},
#include "testing/entries.inc"
#undef ENTRY
  };
  const auto answer = current->answers.find(name);
  if (answer == current->answers.end() && !computes(name)) return false;

  std::ostringstream text;
  shows.at(name)(text, arguments);
  current->calls_ += (current->calls_.empty() ? "" : "\n") + (name + text.str());
  if (answer != current->answers.end()) *status = answer->second({arguments, count});
  return true;
}

int driver_count(const char* counter) {
  return reinterpret_cast<int (*)()>(os::symbol(driver(), counter))();
}

}  // namespace cudnnshim::test
