#include "tests/support/cudnn.h"

#include <map>

#include "loader/formats/names.h"

namespace cudnnshim::test {
namespace {

void expect_success(Status status) {
  if (status != CUDNN_STATUS_SUCCESS) {
    throw std::runtime_error("setting up a descriptor gave status " + std::to_string(status));
  }
}

int rank_of(const Sizes& sizes) { return static_cast<int>(sizes.size()); }

}  // namespace

os::Path shim_file(const std::string& key) {
  const os::Path stage = absolute(os::own_folder()) / ".." / "stage";
  if (key == "extended")
    return stage / (os::is_windows ? "bin/cudnnshim.dll" : "lib/libcudnnshim.so");
  return loader::drop_in(stage / "lib/cudnnshim", std::stoi(key.substr(1)));
}

Cudnn::Cudnn(const os::Path& file, int major)
    : level(major), module_(os::load(file.lexically_normal())) {
  if (module_.handle == nullptr) throw std::runtime_error(file.string() + ": " + module_.error);
}

Cudnn& Cudnn::at(int level) {
  static std::map<int, Cudnn> loaded;
  return loaded.try_emplace(level, shim_file("v" + std::to_string(level)), level).first->second;
}

os::Code Cudnn::address(const char* name) const {
  const os::Code code = os::symbol(module_, name);
  if (code == nullptr) throw std::runtime_error(std::string("not exported: ") + name);
  return code;
}

Tensor Cudnn::tensor(const Sizes& sizes, cudnnDataType_t type) {
  Sizes strides(sizes.size(), 1);
  for (size_t i = sizes.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * sizes[i];
  auto* made = create<Tensor>(cudnnCreateTensorDescriptor);
  expect_success(
      cudnnSetTensorNdDescriptor(made, type, rank_of(sizes), sizes.data(), strides.data()));
  return made;
}

Filter Cudnn::filter(const Sizes& sizes, cudnnDataType_t type) {
  auto* made = create<Filter>(cudnnCreateFilterDescriptor);
  const auto nchw = CUDNN_TENSOR_NCHW;
  expect_success(
      level == 4   ? cudnnSetFilterNdDescriptor_L4(made, type, rank_of(sizes), sizes.data())
      : level == 5 ? cudnnSetFilterNdDescriptor_v4(made, type, nchw, rank_of(sizes), sizes.data())
                   : cudnnSetFilterNdDescriptor(made, type, nchw, rank_of(sizes), sizes.data()));
  return made;
}

Convolution Cudnn::convolution(int pad, int stride, cudnnDataType_t compute) {
  auto* made = create<Convolution>(cudnnCreateConvolutionDescriptor);
  const auto mode = CUDNN_CROSS_CORRELATION;
  expect_success(
      level <= 5
          ? cudnnSetConvolution2dDescriptor_L5(made, pad, pad, stride, stride, 1, 1, mode)
          : cudnnSetConvolution2dDescriptor(made, pad, pad, stride, stride, 1, 1, mode, compute));
  return made;
}

Rnn Cudnn::rnn(cudnnHandle_t handle, int hidden, int layers, cudnnRNNMode_t cell,
               cudnnDirectionMode_t direction, cudnnDataType_t precision,
               cudnnDropoutDescriptor_t dropout, cudnnRNNAlgo_t algo, cudnnRNNInputMode_t input) {
  auto* made = create<Rnn>(cudnnCreateRNNDescriptor);
  expect_success(level == 5 ? cudnnSetRNNDescriptor_L6(made, hidden, layers, dropout, input,
                                                       direction, cell, precision)
                            : cudnnSetRNNDescriptor_v6(handle, made, hidden, layers, dropout, input,
                                                       direction, cell, algo, precision));
  return made;
}

cudnnHandle_t stand_in_handle() {
  static std::vector<char> zeros(1 << 20);
  return reinterpret_cast<cudnnHandle_t>(zeros.data());
}

}  // namespace cudnnshim::test
