// crash LIBRARY SCENE [WAY [LIBRARY]]: makes cuDNN crash, and prints NAME=RESULT for what follows.
// The ways are those of stand_ins/faulty.cpp.
#include <array>
#include <atomic>
#include <cfenv>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "registry/api.h"
#include "system.h"

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

using namespace cudnnshim;

namespace {

void* cudnn = nullptr;
const char* way = "";
const char* second_library = nullptr;

#define CALL(name) (reinterpret_cast<fn::name::Type*>(find_symbol(cudnn, #name)))

void show(const char* name, long long value) { std::printf("%s=%lld\n", name, value); }

int set_tensor(const char* how, int together = 1) {
  auto* descriptor = reinterpret_cast<cudnnTensorDescriptor_t>(const_cast<char*>(how));
  return CALL(cudnnSetTensor4dDescriptor)(descriptor, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, together,
                                          3, 5, 7);
}

int ask_fake(const char* question) {
#ifdef _WIN32
  void* fake = open_library("cudnn_graph64_9.dll");
#else
  void* fake = open_library("libcudnn_graph.so.9");
#endif
  return reinterpret_cast<int (*)()>(find_symbol(fake, question))();
}

void show_aftermath() {
  const int entries = ask_fake("fakeEntries");
  cudnnTensorDescriptor_t tensor = nullptr;
  show("again", set_tensor(""));
  std::thread([&] { show("other_thread", CALL(cudnnCreateTensorDescriptor)(&tensor)); }).join();
  show("destroy", CALL(cudnnDestroyTensorDescriptor)(tensor));
  show("version", static_cast<long long>(CALL(cudnnGetVersion)()));
  show("cudart", static_cast<long long>(CALL(cudnnGetCudartVersion)()));
  std::printf("text=%s\n", CALL(cudnnGetErrorString)(CUDNN_STATUS_SUCCESS));
  show("entered", ask_fake("fakeEntries") - entries);
  const auto report =
      reinterpret_cast<const char* (*)()>(find_symbol(cudnn, "cudnnshimGetCrashReport"));
  std::printf("report=%s\n", report());
  if (const auto last_error = CALL(cudnnGetLastErrorString)) {
    std::array<char, 4096> text{};
    last_error(text.data(), text.size());
    std::printf("last_error=%s\n", text.data());
  }
}

// Optimised, so that these values are in the registers that a call must preserve.
[[gnu::optimize("O2"), gnu::noinline]] bool keeps_values(int& status) {  // NOLINT: GCC's attribute.
  volatile long seed = 10;
  const long a = seed + 1, b = seed + 2, c = seed + 3, d = seed + 4, e = seed + 5;
  status = set_tensor(way);
  return a == 11 && b == 12 && c == 13 && d == 14 && e == 15;
}

void warm() {
  set_tensor("");
  std::fesetround(FE_UPWARD);
  int status = 0;
  const bool has_values = keeps_values(status);
  show("status", status);
  volatile float one = 1;
  show("intact", has_values && one + 1e-10F > 1 && std::uncaught_exceptions() == 0);
  show_aftermath();
}

void first_call() { show("status", set_tensor(way)); }

// The adapter throws, past destructors. Only its first call goes the general way.
void bad_argument() {
  for (const char* name : {"first", "second", "third"}) {
    cudnnConvolutionFwdAlgo_t algorithm{};
    show(name, CALL(cudnnGetConvolutionForwardAlgorithm)(
                   nullptr, nullptr, nullptr, nullptr, nullptr,
                   CUDNN_CONVOLUTION_FWD_PREFER_FASTEST, 0, &algorithm));
  }
  show("later", set_tensor(""));
}

void floats() {
  for (const char* how : {"", way}) {
    auto* descriptor = reinterpret_cast<cudnnLRNDescriptor_t>(const_cast<char*>(how));
    show("status", CALL(cudnnSetLRNDescriptor)(descriptor, 5, 0.25, 0.75, 2));
  }
}

// Four of sixteen fail at the same moment, and the others call until they are refused.
void threads() {
  std::atomic<int> refused{0};
  std::vector<std::jthread> all(16);
  for (size_t i = 0; i < all.size(); ++i) {
    all[i] = std::jthread([&, i] {
      int status = set_tensor("");
      while (status == 0) status = set_tensor(i < 4 ? way : "", 4);
      refused += status == 4 || status == 4000 ? 1 : 0;
    });
  }
  all.clear();
  show("refused", refused);
}

void two_levels() {
  void* first = cudnn;
  void* second = open_library(second_library);
  for (void* library : {first, second}) {
    cudnn = library;
    set_tensor("");
  }
  cudnn = first;
  show("status", set_tensor(way));
  cudnn = second;
  show_aftermath();
}

void at_exit() {
  static cudnnHandle_t handle = nullptr;
  std::atexit([] {
    show("destroy", CALL(cudnnDestroy)(handle));
    show("status", set_tensor(way));
  });
  CALL(cudnnCreate)(&handle);
  const int entries = ask_fake("fakeEntries");
  CALL(cudnnDestroy)(handle);
  show("entered", ask_fake("fakeEntries") - entries);
}

void outside() {
  set_tensor("");
  set_tensor("");
  if (std::string_view(way) == "abort") std::abort();
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;
}

// The crashes of real cuDNN.
void wild_dimensions() {
  cudnnFilterDescriptor_t filter = nullptr;
  CALL(cudnnCreateFilterDescriptor)(&filter);
  const std::array sizes{1, 1, 1, 1};
  for (const int* given : {sizes.data(), reinterpret_cast<const int*>(16)}) {
    show("status",
         CALL(cudnnSetFilterNdDescriptor)(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 4, given));
  }
}

void zero_stride() {
  cudnnPoolingDescriptor_t pooling = nullptr;
  cudnnTensorDescriptor_t x = nullptr;
  CALL(cudnnCreatePoolingDescriptor)(&pooling);
  CALL(cudnnCreateTensorDescriptor)(&x);
  CALL(cudnnSetTensor4dDescriptor)(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 8, 8);
  CALL(cudnnSetPooling2dDescriptor)(pooling, CUDNN_POOLING_MAX, {}, 2, 2, 0, 0, 0, 0);
  int size = 0;
  show("status", CALL(cudnnGetPooling2dForwardOutputDim)(pooling, x, &size, &size, &size, &size));
}

// cuDNN 8 aborts when it finds no cuBLAS. It looks only on a GPU, so this calls the part's own
// function for that, which `way` names, from the debug callback inside another call. The callback
// is set behind the shim's back, so that it passes for cuDNN's code.
void no_cublas() {
  cudnnTensorDescriptor_t loads_the_part = nullptr;
  CALL(cudnnCreateTensorDescriptor)(&loads_the_part);
  const auto set_callback = reinterpret_cast<fn::cudnnSetCallback::Type*>(
      find_symbol(open_library(second_library), "cudnnSetCallback"));
  const auto callback = [](cudnnSeverity_t, void*, const cudnnDebug_t*, const char* message) {
    if (std::strstr(message, "cudnnCreateLRNDescriptor") == nullptr) return;
    int version = 0;
    reinterpret_cast<int (*)(void*, int*)>(find_symbol(open_library(second_library), way))(
        nullptr, &version);
  };
  set_callback(~0U, nullptr, callback);
  cudnnLRNDescriptor_t descriptor = nullptr;
  show("status", CALL(cudnnCreateLRNDescriptor)(&descriptor));
}

#ifdef _WIN32
// On Windows a guard page moves down as the stack grows, and stops at the thread's reserve. Wine
// starts it at the very end, which leaves no room for any handler.
void place_guard_page() {
  MEMORY_BASIC_INFORMATION stack{};
  VirtualQuery(&stack, &stack, sizeof stack);
  DWORD before = 0;
  VirtualProtect(static_cast<char*>(stack.AllocationBase) + (128 << 10), 1,
                 PAGE_READWRITE | PAGE_GUARD, &before);
}
#else
void handle_signals() {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
    show("host_signal", signal);
    show("was_sent", info->si_code <= 0);
    _exit(42);
  };
  for (const int signal : {SIGSEGV, SIGABRT}) sigaction(signal, &action, nullptr);
}

template <class Disturb>
void while_in_call(Disturb disturb) {
  set_tensor("");
  std::thread caller([] { show("status", set_tensor("wait")); });
  while (ask_fake("fakeWaiting") == 0) std::this_thread::yield();
  disturb(caller.native_handle());
  caller.join();
}

void sent() {
  while_in_call([](pthread_t thread) { pthread_kill(thread, std::atoi(way)); });
}

void cancelled() {
  while_in_call(&pthread_cancel);
  show("again", set_tensor(""));
}

void forked() {
  set_tensor("");
  if (fork() == 0) {
    show("status", set_tensor(way));
    _exit(0);
  }
  int status = 0;
  wait(&status);
  show("child", status);
  show("parent", set_tensor(""));
}

void heap() {
  set_tensor("");
  _exit(set_tensor("heap"));
}
#endif

const std::map<std::string, void (*)()> scenes{
    {"warm", &warm},
    {"first_call", &first_call},
    {"bad_argument", &bad_argument},
    {"floats", &floats},
    {"threads", &threads},
    {"two_levels", &two_levels},
    {"at_exit", &at_exit},
    {"outside", &outside},
    {"wild_dimensions", &wild_dimensions},
    {"zero_stride", &zero_stride},
    {"no_cublas", &no_cublas},
#ifndef _WIN32
    {"sent", &sent},
    {"cancelled", &cancelled},
    {"forked", &forked},
    {"heap", &heap},
#endif
};

}  // namespace

int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
#ifdef _WIN32
  place_guard_page();
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) -> LONG { ExitProcess(42); });
#else
  if (std::getenv("HOST_HANDLER") != nullptr) handle_signals();
#endif
  cudnn = open_library(arguments[1]);
  if (count > 3) way = arguments[3];
  if (count > 4) second_library = arguments[4];
  scenes.find(arguments[2])->second();
}
