#include "loader/cli/selftest/checks/cudnn.h"

#include <algorithm>

#include "loader/cli/target/own_files.h"

extern "C" {
#include "symbols/templates/own_api.h"
}

namespace cudnnshim::selftest {

Cudnn::Cudnn(int level) : level(level), module_(os::load(cli::shim_file(level))) {
  if (module_.handle == nullptr) throw std::runtime_error(module_.error);
  const cudnnshimBackend* found =
      reinterpret_cast<decltype(&cudnnshimProbe)>(address("cudnnshimProbe"))();
  const std::string version = std::to_string(found->major) + '.' + std::to_string(found->minor) +
                              '.' + std::to_string(found->patch);
  backend = {found->major, found->cudaMajor, version, found->path, found->problem};
}

bool Cudnn::has(const std::string& function) const {
  return os::symbol(module_, function.c_str()) != nullptr;
}

bool Cudnn::adapts(const std::string& function) const {
  return std::ranges::any_of(plan(), [&](const PlanRow& row) {
    return row.backend == backend.major && row.level == level && !row.is_extended &&
           all_signatures()[row.entry].name == function && row.treatment == Treatment::adapt;
  });
}

std::string Cudnn::crash_report() const {
  const char* report =
      reinterpret_cast<decltype(&cudnnshimGetCrashReport)>(address("cudnnshimGetCrashReport"))();
  return report != nullptr ? report : "";
}

Tensor Cudnn::tensor(const Sizes& sizes, cudnnDataType_t type, cudnnTensorFormat_t format) {
  if (sizes.size() != 4) return tensor(sizes, strides_of(sizes, format), type);
  auto* made = create<Tensor>("Tensor");
  call<fn::cudnnSetTensor4dDescriptor>(made, format, type, sizes[0], sizes[1], sizes[2], sizes[3]);
  return made;
}

Tensor Cudnn::tensor(const Sizes& sizes, const Sizes& strides, cudnnDataType_t type) {
  auto* made = create<Tensor>("Tensor");
  call<fn::cudnnSetTensorNdDescriptor>(made, type, static_cast<int>(sizes.size()), sizes.data(),
                                       strides.data());
  return made;
}

Filter Cudnn::filter(const Sizes& sizes, cudnnDataType_t type, cudnnTensorFormat_t format) {
  auto* made = create<Filter>("Filter");
  const int rank = static_cast<int>(sizes.size());
  const auto set = [&](const std::string& ending, auto... its_format) {
    if (rank == 4) {
      call("cudnnSetFilter4dDescriptor" + ending, made, type, its_format..., sizes[0], sizes[1],
           sizes[2], sizes[3]);
    } else {
      call("cudnnSetFilterNdDescriptor" + ending, made, type, its_format..., rank, sizes.data());
    }
  };
  if (level <= 5 && format == CUDNN_TENSOR_NCHW) {
    set(level == 5 ? "_v3" : "");
  } else {
    set(level <= 5 ? "_v4" : "", format);
  }
  return made;
}

os::Code Cudnn::address(const std::string& function) const {
  const os::Code code = os::symbol(module_, function.c_str());
  if (code == nullptr) throw std::runtime_error("the shim has no " + function);
  return code;
}

void Cudnn::expect_success(const std::string& function, int status) {
  if (status == CUDNN_STATUS_SUCCESS) {
    succeeded.insert(function);
    return;
  }
  // Its name means the same at every level, and its number does not.
  const std::string name =
      reinterpret_cast<const char* (*)(int)>(address("cudnnGetErrorString"))(status);
  const std::string text = function + " returned " + name;
  if (is_refusal(name)) throw NotSupported(text);
  throw std::runtime_error(text);
}

bool is_refusal(std::string_view status) {
  return std::ranges::any_of(
      std::array{"NOT_SUPPORTED", "ARCH_MISMATCH", "PREREQUISITE_MISSING"},
      [&](const char* word) { return status.find(word) != std::string_view::npos; });
}

Sizes strides_of(const Sizes& sizes, cudnnTensorFormat_t format) {
  const bool has_channels_last = format == CUDNN_TENSOR_NHWC;
  Sizes strides(sizes.size());
  for (size_t d = 0; d < sizes.size(); ++d) {
    strides[d] =
        static_cast<int>(elements(sizes, d + 1)) * (has_channels_last && d >= 2 ? sizes[1] : 1);
  }
  if (has_channels_last) strides[1] = 1;
  return strides;
}

}  // namespace cudnnshim::selftest
