#include "tests/stand_ins/mock_gpu/modules.h"

#include <mutex>

#include "tests/stand_ins/mock_gpu/memory.h"

namespace mock {
namespace {

std::mutex modules_mutex;

// Symbols are not read, so every name is found, and every variable is this large.
constexpr size_t size_of_a_global = 1 << 20;

Result status_of(const Module& module) {
  const Result status = module.image.status();
  return status == success ? success : refuse(status, "a module, with", status);
}

}  // namespace

std::optional<std::vector<size_t>> parameters_of(const Kernel& kernel) {
  const std::lock_guard lock(modules_mutex);
  return kernel.module->image.parameters_of(kernel.name);
}

// As in a real driver, a library is judged only when something is taken from it.
FAKE_EXPORT Result cuLibraryLoadData(Module** library, const void* image) {
  *library = new Module{Image(image)};
  return success;
}

FAKE_EXPORT Result cuLibraryGetModule(Module** module, Module* library) {
  const Result status = status_of(*library);
  return status == success ? answer(module, library) : status;
}

FAKE_EXPORT Result cuModuleLoadData(Module** module, const void* image) {
  Module loaded{Image(image)};
  const Result status = status_of(loaded);
  if (status == success) *module = new Module(std::move(loaded));
  return status;
}

FAKE_EXPORT Result cuModuleLoadDataEx(Module** module, const void* image) {
  return cuModuleLoadData(module, image);
}

FAKE_EXPORT Result cuModuleLoadFatBinary(Module** module, const void* image) {
  return cuModuleLoadData(module, image);
}

FAKE_EXPORT Result cuModuleUnload(Module* module) {
  delete module;
  return success;
}

FAKE_EXPORT Result cuLibraryUnload(Module* library) { return cuModuleUnload(library); }

FAKE_EXPORT Result cuModuleGetLoadingMode(int* mode) {
  constexpr int lazy = 2;
  return answer(mode, lazy);
}

FAKE_EXPORT Result cuModuleGetFunction(Kernel** kernel, Module* module, const char* name) {
  if (const Result status = status_of(*module); status != success) return status;
  const std::lock_guard lock(modules_mutex);
  return answer(kernel, &module->kernels.try_emplace(name, Kernel{name, module}).first->second);
}

FAKE_EXPORT Result cuLibraryGetKernel(Kernel** kernel, Module* library, const char* name) {
  return cuModuleGetFunction(kernel, library, name);
}

FAKE_EXPORT Result cuModuleGetGlobal(char** start, size_t* size, Module* module, const char* name) {
  if (const Result status = status_of(*module); status != success) return status;
  const std::lock_guard lock(modules_mutex);
  char*& global = module->globals[name];
  if (global == nullptr) global = allocate_for_module(size_of_a_global);
  answer(size, size_of_a_global);
  return answer(start, global);
}

FAKE_EXPORT Result cuLibraryGetGlobal(char** start, size_t* size, Module* library,
                                      const char* name) {
  return cuModuleGetGlobal(start, size, library, name);
}

// Linking gives back its first input, which is enough to judge the result by.
struct Linker {
  std::string image;
};

FAKE_EXPORT Result cuLinkCreate(unsigned /*count*/, int* /*options*/, void** /*values*/,
                                Linker** linker) {
  *linker = new Linker;
  return success;
}

FAKE_EXPORT Result cuLinkAddData(Linker* linker, int /*type*/, const char* data, size_t size) {
  if (linker->image.empty()) linker->image.assign(data, size);
  return success;
}

FAKE_EXPORT Result cuLinkComplete(Linker* linker, char** image, size_t* size) {
  answer(size, linker->image.size() + 1);
  return answer(image, linker->image.data());
}

FAKE_EXPORT Result cuLinkDestroy(Linker* linker) {
  delete linker;
  return success;
}

}  // namespace mock
