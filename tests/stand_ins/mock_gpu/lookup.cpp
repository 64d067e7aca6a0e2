// Finding a function by its name, and the names of errors.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "tests/stand_ins/mock_gpu/driver.h"

namespace mock {
namespace {

struct Unwritten {
  std::mutex mutex;
  std::vector<std::string> names;
};

[[gnu::noinline]] Result refuse_unwritten(const char* name) {
  log("unwritten", name);
  return not_supported;
}

[[gnu::noinline]] Result refuse_unwritten(size_t index) {
  const std::lock_guard lock(lasting<Unwritten>().mutex);
  return refuse_unwritten(lasting<Unwritten>().names.at(index).c_str());
}

template <size_t index>
Result unwritten_function() {
  return refuse_unwritten(index);
}

template <size_t... indices>
constexpr auto functions_for(std::index_sequence<indices...> /*indices*/) {
  return std::array<Result (*)(), sizeof...(indices)>{&unwritten_function<indices>...};
}

// The first version whose function of that name has other parameters.
int first_with_second_form(const std::string& name) {
  return name == "cuGetProcAddress" ? 12000 : name == "cuStreamGetCtx" ? 12050 : INT32_MAX;
}

}  // namespace

void* unwritten(const std::string& name) {
  static constexpr auto functions = functions_for(std::make_index_sequence<400>());
  auto& [mutex, names] = lasting<Unwritten>();
  const std::lock_guard lock(mutex);
  const auto index = std::ranges::find(names, name) - names.begin();
  if (index == std::ssize(names)) names.push_back(name);
  return reinterpret_cast<void*>(functions.at(index));
}

#define UNWRITTEN(name) \
  FAKE_EXPORT Result name() { return refuse_unwritten(#name); }
#include "unwritten.inc"

FAKE_EXPORT Result cuGetProcAddress(const char* name, void** function, int version) {
  static void* const self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  const std::string spelling =
      name + std::string(version >= first_with_second_form(name) ? "_v2" : "");
  void* written = dlsym(self, spelling.c_str());
  dlerror();  // A client's next look at it must not find ours.
  return answer(function, written != nullptr ? written : unwritten(name));
}

FAKE_EXPORT Result cuGetProcAddress_v2(const char* name, void** function, int version,
                                       uint64_t /*flags*/, int* search_status) {
  answer(search_status, 0);
  return cuGetProcAddress(name, function, version);
}

FAKE_EXPORT Result cuGetErrorName(Result error, const char** name) {
  static constexpr std::array<std::pair<Result, const char*>, 6> names{{
      {success, "CUDA_SUCCESS"},
      {invalid_value, "CUDA_ERROR_INVALID_VALUE"},
      {out_of_memory, "CUDA_ERROR_OUT_OF_MEMORY"},
      {no_device, "CUDA_ERROR_NO_DEVICE"},
      {no_binary_for_gpu, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
      {not_supported, "CUDA_ERROR_NOT_SUPPORTED"},
  }};
  const auto* found = std::ranges::find(names, error, &std::pair<Result, const char*>::first);
  return answer(name, found != names.end() ? found->second : "CUDA_ERROR_UNKNOWN");
}

FAKE_EXPORT Result cuGetErrorString(Result error, const char** text) {
  return cuGetErrorName(error, text);
}

}  // namespace mock
