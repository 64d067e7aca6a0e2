#include "loader/cli/doctor/trial.h"

#include <array>
#include <stdexcept>
#include <utility>

#include "loader/choose/gpus.h"
#include "loader/cli/target/own_files.h"
#include "loader/formats/names.h"
#include "loader/os/libraries.h"
#include "loader/os/text.h"
#include "registry/api.h"

namespace cudnnshim::cli {
namespace {

class Library {
 public:
  explicit Library(const os::Path& file) : module_(os::load(file)) {
    if (module_.handle == nullptr) throw std::runtime_error(to_text(file) + ": " + module_.error);
  }

  // The arguments must have the function's own types.
  template <class... Arguments>
  int status_of(const char* function, Arguments... arguments) const {
    const os::Code code = os::symbol(module_, function);
    if (code == nullptr) throw std::runtime_error(std::string(function) + " is missing");
    return reinterpret_cast<int (*)(Arguments...)>(code)(arguments...);
  }

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    if (const int status = status_of(function, arguments...)) {
      throw std::runtime_error(function + (" returned " + std::to_string(status)));
    }
  }

  [[nodiscard]] void* create(const char* function) const {
    void* made = nullptr;
    call(function, &made);
    return made;
  }

 private:
  os::Module module_;
};

void load_parts(const Library& cudnn, int level, bool is_jit_edition) {
  if (!is_jit_edition)
    cudnn.call("cudnnDestroyTensorDescriptor", cudnn.create("cudnnCreateTensorDescriptor"));
  if (level == 8) {
    cudnn.call("cudnnCnnTrainVersionCheck");
    cudnn.call("cudnnAdvTrainVersionCheck");
  }
  if (level != 9) return;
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

// Device memory for a few numbers, in the first GPU's primary context.
class Gpu {
 public:
  Gpu() : driver_(driver_file()) {
    void* context = nullptr;
    driver_.call("cuInit", 0U);
    driver_.call("cuDevicePrimaryCtxRetain", &context, 0);
    driver_.call("cuCtxPushCurrent_v2", context);
  }

  [[nodiscard]] void* allocate(size_t size) const {
    void* memory = nullptr;
    driver_.call("cuMemAlloc_v2", &memory, size);
    return memory;
  }

  template <class Values>
  [[nodiscard]] void* upload(const Values& values) const {
    void* memory = allocate(sizeof values);
    driver_.call("cuMemcpyHtoD_v2", memory, values.data(), sizeof values);
    return memory;
  }

  template <class Values>
  void download(void* memory, Values& values) const {
    driver_.call("cuMemcpyDtoH_v2", values.data(), memory, sizeof values);
  }

 private:
  static os::Path driver_file() {
    const std::string name = loader::driver_name;
    const auto file = loader::driver_library(name);
    if (!file) throw std::runtime_error("the driver's " + name + " was not found");
    return *file;
  }

  Library driver_;
};

// Small whole numbers, so that the result is exact under any math type.
void convolve(const Library& cudnn) {
  const Gpu gpu;
  void* handle = cudnn.create("cudnnCreate");
  const auto tensor = [&](int side) {
    void* made = cudnn.create("cudnnCreateTensorDescriptor");
    cudnn.call("cudnnSetTensor4dDescriptor", made, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, side,
               side);
    return made;
  };
  void* filter = cudnn.create("cudnnCreateFilterDescriptor");
  cudnn.call("cudnnSetFilter4dDescriptor", filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 2, 2);
  void* convolution = cudnn.create("cudnnCreateConvolutionDescriptor");
  cudnn.call("cudnnSetConvolution2dDescriptor", convolution, 0, 0, 1, 1, 1, 1,
             CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);

  const std::array<float, 9> input{1, 2, 3, 4, 5, 6, 7, 8, 9};
  const std::array<float, 4> weights{1, 2, 3, 4};
  constexpr size_t workspace_size = 1 << 20;
  std::array<float, 4> output{};
  void* y = gpu.upload(output);
  const float one = 1;
  const float zero = 0;
  cudnn.call("cudnnConvolutionForward", handle, &one, tensor(3), gpu.upload(input), filter,
             gpu.upload(weights), convolution, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
             gpu.allocate(workspace_size), workspace_size, &zero, tensor(2), y);
  gpu.download(y, output);
  if (output != std::array<float, 4>{37, 47, 67, 77}) {
    throw std::runtime_error("a convolution gave wrong numbers");
  }
}

// The doctor gets its own back, because it may have another level to survey.
os::Finished run_self_with(const std::vector<std::string>& arguments,
                           std::vector<std::pair<const char*, std::string>> variables,
                           std::chrono::seconds limit) {
  const auto swap_all = [&] {
    for (auto& [name, value] : variables) {
      os::set_variable(name, std::exchange(value, os::environment(name).value_or("")));
    }
  };
  swap_all();
  os::Finished finished = os::run_self(arguments, limit);
  swap_all();
  return finished;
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
    const bool is_listable = os::is_windows || to_text(folder).find(':') == std::string::npos;
    const os::Path plain = is_listable ? folder : links.emplace_back(os::plainly_named(folder));
    return to_text(name.empty() ? plain : plain / name);
  };
  std::vector<std::string> places{
      entry(cudnn.folder(), loader::is_one_file(cudnn.major) ? cudnn.base.filename() : "")};
  for (const auto& [part, file] : cudnn.parts_elsewhere)
    places.push_back(entry(file.parent_path()));
  // The child is no Python, and would not find the cuBLAS of its wheels.
  os::Finished child =
      run_self_with(arguments,
                    {{"CUDNNSHIM_PATH", joined(places, os::is_windows ? ";" : ":")},
                     {"CUDNN_PATH", entry(cublas.parent_path())},
                     {"CUDNNSHIM_LOG", "warn"},
                     {"CUDNNSHIM_LOG_FILE", ""},
                     {"CUDNNSHIM_TRACE", "off"}},
                    limit);
  for (const os::Path& link : links) {
    remove(link);
    remove(link.parent_path());
  }
  return child;
}

void confirm(int level, bool is_jit_edition, bool on_gpu) {
  const Library cudnn(shim_file(level));
  load_parts(cudnn, level, is_jit_edition);
  if (on_gpu) convolve(cudnn);
}

}  // namespace cudnnshim::cli
