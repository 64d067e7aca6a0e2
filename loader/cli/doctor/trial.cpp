#include "loader/cli/doctor/trial.h"

#include <iostream>
#include <stdexcept>
#include <utility>

#include "loader/cli/selftest/checks/cudnn.h"
#include "loader/cli/target/own_files.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/scoped_variables.h"
#include "loader/os/text.h"
#include "loader/os/watch.h"

namespace cudnnshim::cli {
namespace {

void load_parts(selftest::Cudnn& cudnn, bool is_jit_edition) {
  if (!is_jit_edition)
    cudnn.call("cudnnDestroyTensorDescriptor", cudnn.create<selftest::Tensor>("Tensor"));
  if (cudnn.level == 8) {
    cudnn.call("cudnnCnnTrainVersionCheck");
    cudnn.call("cudnnAdvTrainVersionCheck");
  }
  if (cudnn.level != 9) return;
  if (!is_jit_edition) {
    cudnn.call("cudnnCnnVersionCheck");
    cudnn.call("cudnnAdvVersionCheck");
  }
  // cuDNN 9 loads its engines, and only then finds the tensor empty.
  void* tensor = nullptr;
  cudnn.call("cudnnBackendCreateDescriptor", CUDNN_BACKEND_TENSOR_DESCRIPTOR, &tensor);
  if (const int status = cudnn.status_of("cudnnBackendFinalize", tensor);
      status != CUDNN_STATUS_BAD_PARAM) {
    throw std::runtime_error("loading the engines gave status " + std::to_string(status));
  }
}

// With nothing of cuDNN's, so that cuDNN is not blamed for the driver.
bool does_a_kernel_compute() {
  constexpr const char* ptx = R"(.version 4.0
.target sm_30
.address_size 64
.visible .entry one(.param .u64 result) {
  .reg .u64 %place;
  .reg .u32 %value;
  ld.param.u64 %place, [result];
  mov.u32 %value, 1;
  st.u32 [%place], %value;
  ret;
})";
  const selftest::Device& device = selftest::Device::get();
  const selftest::Buffer result(selftest::Values(1), CUDNN_DATA_INT32);
  void* module = nullptr;
  void* kernel = nullptr;
  void* place = result;
  void* argument = &place;
  const bool is_launched = device.succeeds("cuModuleLoadData", &module, ptx) &&
                           device.succeeds("cuModuleGetFunction", &kernel, module, "one") &&
                           device.succeeds("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U,
                                           device.stream, &argument, nullptr);
  return !is_launched || result.values()[0] != 0;
}

// Small whole numbers, so that the result is exact under any math type.
void convolve(selftest::Cudnn& cudnn) {
  using selftest::Buffer, selftest::Values;
  constexpr auto type = CUDNN_DATA_FLOAT;
  constexpr size_t workspace_size = 1 << 20;
  const Buffer x(Values{1, 2, 3, 4, 5, 6, 7, 8, 9}, type), w(Values{1, 2, 3, 4}, type);
  const Buffer y(Values(4), type), workspace(workspace_size);
  const selftest::Blend blend(1, 0, type);
  cudnn.call<fn::cudnnCreate>(&cudnn.handle);
  auto* convolution = cudnn.create<cudnnConvolutionDescriptor_t>("Convolution");
  cudnn.call("cudnnSetConvolution2dDescriptor", convolution, 0, 0, 1, 1, 1, 1,
             CUDNN_CROSS_CORRELATION, type);
  cudnn.call<fn::cudnnConvolutionForward>(
      cudnn.handle, blend.alpha(), cudnn.tensor({1, 1, 3, 3}, type), x,
      cudnn.filter({1, 1, 2, 2}, type), w, convolution, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
      workspace, workspace_size, blend.beta(), cudnn.tensor({1, 1, 2, 2}, type), y);
  if (y.values() == Values{37, 47, 67, 77}) return;
  if (y.values() != Values(4) || does_a_kernel_compute())
    throw std::runtime_error("a convolution gave wrong numbers");
  std::cout << computes_nothing << '\n';
}

}  // namespace

os::Finished try_in_child(const loader::Installation& cudnn, const os::Path& cublas, bool on_gpu,
                          std::chrono::seconds limit) {
  std::vector<std::string> arguments{"confirm", "--level", std::to_string(cudnn.major)};
  if (on_gpu) arguments.emplace_back("--gpu");
  if (cudnn.is_jit_edition) arguments.emplace_back("--jit");
  std::vector<os::Path> links;
  // A list in a variable has no way to hold its separator.
  const auto entry = [&](const os::Path& folder, const os::Path& name = {}) {
    const bool is_listable = to_text(folder).find(os::list_separator) == std::string::npos;
    const os::Path plain = is_listable ? folder : links.emplace_back(os::plainly_named(folder));
    return to_text(name.empty() ? plain : plain / name);
  };
  std::vector<std::string> places{
      entry(cudnn.folder(), loader::is_one_file(cudnn.major) ? cudnn.base.filename() : "")};
  for (const auto& [part, file] : cudnn.parts_elsewhere)
    places.push_back(entry(file.parent_path()));
  // The child is no Python, and would not find the cuBLAS of its wheels.
  const os::ScopedVariables variables({{"CUDNNSHIM_PATH", joined(places, os::list_separator)},
                                       {"CUDNN_PATH", entry(cublas.parent_path())},
                                       {"CUDNNSHIM_LOG", "warn"},
                                       {"CUDNNSHIM_LOG_FILE", ""},
                                       {"CUDNNSHIM_TRACE", "off"}});
  os::Finished child = os::run_self(arguments, limit);
  for (const os::Path& link : links) {
    remove(link);
    remove(link.parent_path());
  }
  return child;
}

std::optional<loader::Request> fatal_request_of(const Loading& today, std::chrono::seconds limit) {
  const os::Path& front = today.cudnn->front;
  std::vector<std::string> path{os::environment(os::search_variable).value_or("")};
  for (const os::Path& file : today.libraries) add_once(path, to_text(file.parent_path()));
  std::erase(path, "");
  const os::ScopedVariables variables({{os::search_variable, joined(path, os::list_separator)}});
  std::vector<std::string> arguments{"confirm-front"};
  for (const os::Path& file : today.before_parts) arguments.push_back(to_text(file));
  arguments.push_back(to_text(front));
  const os::Watched child =
      os::watch_captured(os::loaded_libraries().front().file, arguments, shim_root(), limit);
  if (child.finished.ending.empty() || child.processes.empty()) return std::nullopt;
  std::optional<loader::Request> last;
  for (const auto& [name, asker, file] : child.processes.back().requests) {
    // It may be the cuBLAS that a part has brought.
    if (file.empty() && loader::is_nvidias(to_text(asker.filename())))
      last = {{name}, loader::is_file_of_cudnn(asker) ? asker : front};
  }
  return last;
}

void confirm_front(const std::vector<std::string>& files) {
  os::Module last;
  for (const std::string& file : files) last = os::load(to_path(file));
  const loader::Driver cudnn(last);
  void* descriptor = nullptr;
  cudnn.status_of("cudnnCreateTensorDescriptor", &descriptor);
  cudnn.status_of("cudnnCreateConvolutionDescriptor", &descriptor);
  cudnn.status_of("cudnnCnnTrainVersionCheck");
}

void confirm(int level, bool is_jit_edition, bool on_gpu) {
  selftest::Cudnn cudnn(level);
  load_parts(cudnn, is_jit_edition);
  if (on_gpu) convolve(cudnn);
}

}  // namespace cudnnshim::cli
