// Exports every function of cuDNN 9: the stand-in's own where it has one, and else the real one.
#include <dlfcn.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>

#include "tests/stand_ins/cpu_cudnn/calls.h"

namespace cudnnshim::cpu {
namespace {

std::map<std::string_view, Code>& own_functions() {
  static std::map<std::string_view, Code> functions;
  return functions;
}

// In a namespace of their own, or the next level that loads would adopt the real parts. The shim
// replaces our import of dlmopen, so it is looked up.
void* load_real_parts() {
  const auto open = reinterpret_cast<decltype(&dlmopen)>(dlsym(RTLD_DEFAULT, "dlmopen"));
  const std::string named = setting("CPU_CUDNN_REAL");
  const std::string folder = !named.empty() ? named : FETCHED_CUDNN;
  Lmid_t space = LM_ID_NEWLM;
  void* part = nullptr;
  for (const char* name : {"_graph", "_ops", "_cnn", "_adv", ""}) {
    part = open(space, (folder + "/libcudnn" + name + ".so.9").c_str(), RTLD_LAZY);
    if (part == nullptr) {
      std::fprintf(stderr, "The CPU stand-in needs real cuDNN 9 in CPU_CUDNN_REAL: %s\n",
                   dlerror());
      return nullptr;
    }
    dlinfo(part, RTLD_DI_LMID, &space);
  }
  return part;
}

// CPU_CUDNN_FAULT=cudnnPoolingForward:crashes, for the tests of what reports a faulty cuDNN.
Code planted_fault(const std::string& name) {
  static const std::string fault = setting("CPU_CUDNN_FAULT");
  int (*function)() = nullptr;
  if (fault == name + ":idles") function = [] { return 0; };
  if (fault == name + ":fails") function = []() -> int { return CUDNN_STATUS_INTERNAL_ERROR; };
  if (fault == name + ":crashes") function = []() -> int { __builtin_trap(); };
  if (fault == name + ":kills") function = [] { return std::raise(SIGKILL); };
  return reinterpret_cast<Code>(function);
}

size_t made_up_version() { return std::stoul(setting("CPU_CUDNN_VERSION")); }

}  // namespace

std::string setting(const char* name) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&own_functions), &library);
  std::string text;
  std::getline(std::ifstream(std::filesystem::path(library.dli_fname).replace_filename(name)),
               text);
  const char* variable = std::getenv(name);
  return text.empty() && variable != nullptr ? variable : text;
}

Code function_for(const char* name) {
  if (const Code fault = planted_fault(name)) return fault;
  if (std::string_view(name) == "cudnnGetVersion" && !setting("CPU_CUDNN_VERSION").empty())
    return reinterpret_cast<Code>(&made_up_version);
  const auto own = own_functions().find(name);
  return own != own_functions().end() ? own->second : real_function(name);
}

Code real_function(const char* name) {
  static void* const front = load_real_parts();
  return front != nullptr ? reinterpret_cast<Code>(dlsym(front, name)) : nullptr;
}

void serve_as(const char* name, Code function) { own_functions()[name] = function; }

Status answer(const char* name, const Refusal& refusal) {
  if (refusal.reason != nullptr) {
    std::fprintf(stderr, "The CPU stand-in refuses %s: %s\n", name, refusal.reason);
  }
  return refusal.status;
}

// dlsym calls the resolver, and gives its result.
#define FUNCTION(name)                                             \
  extern "C" Code resolve_##name() { return function_for(#name); } \
  extern "C" [[gnu::visibility("default"), gnu::ifunc("resolve_" #name)]] void name();
#include "functions_of_9.inc"
#undef FUNCTION

}  // namespace cudnnshim::cpu
