// A library and its module are one object here, and so are a kernel and its function.
#pragma once

#include <map>

#include "tests/stand_ins/mock_gpu/device.h"
#include "tests/stand_ins/mock_gpu/image.h"

namespace mock {

struct Module;

struct Kernel {
  std::string name;
  Module* module = nullptr;
  int most_dynamic_shared = default_shared_memory;
};

struct Module {
  Image image;
  std::map<std::string, Kernel> kernels = {};
  std::map<std::string, char*> globals = {};
};

std::optional<std::vector<size_t>> parameters_of(const Kernel& kernel);

FAKE_EXPORT Result cuModuleLoadData(Module** module, const void* image);

}  // namespace mock
