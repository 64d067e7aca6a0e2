/* Tiny libraries that load each other, and fail, as NVIDIA's do. A macro says which this one is. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUOTED(x) #x
#define TEXT(x) QUOTED(x)
#define JOINED(a, b, c) a##b##c
#define NAME(a, b, c) JOINED(a, b, c)

#ifdef _WIN32
__declspec(dllimport) void* LoadLibraryA(const char*);
__declspec(dllimport) void* LoadLibraryW(const wchar_t*);
__declspec(dllimport) void* GetProcAddress(void*, const char*);
#define OPEN LoadLibraryA
#define FIND GetProcAddress
#define LIBRARY(stem, major) stem "64_" TEXT(major) ".dll"
#define DRIVER_NAME "nvcuda.dll"
#else
#include <dlfcn.h>
#define OPEN(name) dlopen(name, RTLD_NOW)
#define FIND dlsym
#define LIBRARY(stem, major) "lib" stem ".so." TEXT(major)
#define DRIVER_NAME "libcuda.so.1"
#endif
#define CALL(library, name, ...) ((long (*)())FIND(library, name))(__VA_ARGS__)

static void* need(void* library, const char* name) {
  if (library == NULL) exit(fprintf(stderr, "cannot load %s\n", name) != 0);
  return library;
}
#define NEED(name) need(OPEN(name), name)

/* With no driver, or no GPU to be seen, there is nothing that could misfit. */
static int misfits(int cuda, int oldest_gpu) {
  void* driver = getenv("FAKE_GPUS") != NULL ? OPEN(DRIVER_NAME) : NULL;
  int version = 0, count = 0, major = 0, minor = 0, fits = 0;
  if (driver == NULL) return 0;
  const int status = (int)CALL(driver, "cuInit", 0);
  if (status != 0 && status != 100) return 1;
  CALL(driver, "cuDriverGetVersion", &version);
  CALL(driver, "cuDeviceGetCount", &count);
  for (int i = 0; i < count; ++i) {
    CALL(driver, "cuDeviceGetAttribute", &major, 75, i);
    CALL(driver, "cuDeviceGetAttribute", &minor, 76, i);
    fits |= major * 10 + minor >= oldest_gpu;
  }
  return cuda > version / 1000 || (count != 0 && !fits);
}

#define DRIVER(name) ((int (*)())FIND(NEED(DRIVER_NAME), #name))

/* What the client calls besides cudnnCreate. The first three are in parts that a convolution would
 * leave alone. */
#define FOR_EACH_SETTER(DO)             \
  DO(cudnnCreateRNNDescriptor);         \
  DO(cudnnCreateCTCLossDescriptor);     \
  DO(cudnnCreateFusedOpsPlan);          \
  DO(cudnnCreateTensorDescriptor);      \
  DO(cudnnSetTensor4dDescriptor);       \
  DO(cudnnCreateFilterDescriptor);      \
  DO(cudnnSetFilter4dDescriptor);       \
  DO(cudnnCreateConvolutionDescriptor); \
  DO(cudnnSetConvolution2dDescriptor)
#define SUCCEEDS(name) \
  int name() { return 0; }

/* A driver that does not start, or one for Windows, where there is no mock. */
#ifdef DRIVER_STATUS /* That of cuInit. The GPUs are those of the stand-in for NVML. */
static int gpus(int* capabilities) {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  int count = 0, index = 0;
  for (const char* gpu = getenv("FAKE_GPUS"); gpu != NULL; gpu = strchr(gpu, ','), ++index) {
    gpu += *gpu == ',';
    if (visible == NULL || atoi(visible) == index) capabilities[count++] = atoi(gpu);
  }
  return count;
}
static int all[8];
int cuInit(void) { return DRIVER_STATUS != 0 ? DRIVER_STATUS : gpus(all) == 0 ? 100 : 0; }
int cuDriverGetVersion(int* version) { return (*version = atoi(getenv("FAKE_CUDA"))) == 0; }
int cuDeviceGetCount(int* count) { return (*count = DRIVER_STATUS != 0 ? 0 : gpus(all)) == 0; }
int cuDeviceGet(int* device, int index) { return (*device = index) < 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "Fake GPU") == NULL; }
int cuDeviceGetAttribute(int* value, int which, int device) {
  *value = which == 75 ? all[device] / 10 : all[device] % 10;
  return 0;
}
#endif

#ifdef COMPANION
int NAME(COMPANION, _, fails)(void) {
  return misfits(CUDA, CUDA == 13 ? 75 : CUDA == 12 ? 50 : 35);
}
#endif

#ifdef CUBLAS /* As much as a convolution of real cuDNN asks for. */
long cublasLtGetVersion(void) { return CUDA * 10000 + 900; }
SUCCEEDS(cublasLtCreate)
SUCCEEDS(cublasCreate_v2)
#endif

#if defined(FRONT) || defined(PART)
#define RELEASE (MAJOR << 16 | MINOR << 8)
#if MAJOR == 8
#define BASE_PART "ops_infer"
static const char* parts[] = {"ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train", 0};
static const char* engines[] = {0};
#else
#define BASE_PART "graph"
static const char* parts[] = {"ops", "cnn", "adv", 0};
static const char* engines[] = {"heuristic", "engines_precompiled", "engines_runtime_compiled", 0};
#endif

static void* part(const char* name) {
  char file[99];
#ifdef _WIN32
  const char* forms[] = {"cudnn_%s64_%d.dll", 0};
#elif MAJOR == 8
  const char* forms[] = {"libcudnn_%s.so.%d", 0};
#else
  const char* forms[] = {"libcudnn_%s.so.%d.%d.0", "libcudnn_%s.so.%d.%d", "libcudnn_%s.so.%d",
                         "libcudnn_%s.so", 0};
#endif
  void* library = NULL;
  for (const char** form = forms; *form != NULL && library == NULL; ++form) {
    sprintf(file, *form, name, MAJOR, MINOR);
    library = OPEN(file);
  }
  return need(library, name);
}

static int any_is_not(const char** names, int release) {
  for (; *names != NULL; ++names) {
    if ((int)CALL(part(*names), "release") != release) return 1;
  }
  return 0;
}
#endif

#ifdef FRONT
long cudnnGetVersion(void) { return CALL(part(BASE_PART), "cudnnGetVersion"); }
int cudnnCreate(void** handle) {
  void* base = part(BASE_PART);
  if (FIND(base, "release") == NULL) return (int)CALL(base, "cudnnCreate", handle); /* The shim. */
  return any_is_not(parts, (int)CALL(base, "release")) || (int)CALL(base, "start", handle);
}
#define FORWARDS(name)                                                                             \
  int name(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, \
           long l, long m) {                                                                       \
    return (int)CALL(part(BASE_PART), #name, a, b, c, d, e, f, g, h, i, j, k, l, m);               \
  }
FOR_EACH_SETTER(FORWARDS);
FORWARDS(cudnnConvolutionForward)
#endif

#ifdef PART
const int NAME(cudnn_, PART, _version) = RELEASE;
int release(void) { return RELEASE; }
#ifdef NEEDS_ZLIB
int inflate(void);
int unpack(void) { return inflate(); }
#endif
#endif

#ifdef BASE
/* Machine code from OLDEST_GPU on, and PTX of that CUDA, as empty entries of a fat binary. */
#define ENTRY(kind, gpu) kind, 64, 0, 0, 0, 0, (CUDA - 4) << 16, gpu, 0, 0, 0, 0, 0, 0, 0, 0
__attribute__((used, section(".nv_fatbin"))) static const unsigned code[] = {
    0xBA55ED50,   16 << 16,    4 * 64, 0, ENTRY(2, OLDEST_GPU), ENTRY(2, OLDEST_GPU < 60 ? 60 : 75),
    ENTRY(2, 80), ENTRY(1, 90)};

long cudnnGetVersion(void) { return MAJOR * (MAJOR == 9 ? 10000 : 1000) + MINOR * 100; }
int start(void** handle) {
  *handle = NEED(LIBRARY("cublasLt", CUDA));
  if (MAJOR == 8) NEED(LIBRARY("cublas", CUDA));
  return any_is_not(engines, RELEASE) || misfits(CUDA, OLDEST_GPU);
}
/* The shim comes here, and not to the front. The program is taken to use every part. */
int cudnnCreate(void** handle) { return any_is_not(parts, RELEASE) || start(handle); }

FOR_EACH_SETTER(SUCCEEDS);
int cudnnConvolutionForward(void) {
  void *module = NULL, *kernel = NULL;
  return DRIVER(cuModuleLoadData)(&module, code) ||
         DRIVER(cuModuleGetFunction)(&kernel, module, "convolve") ||
         DRIVER(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}

/* For the doctor's trial. */
int cudnnDestroyTensorDescriptor(void) { return 0; }
int cudnnCnnTrainVersionCheck(void) { return 0; }
int cudnnAdvTrainVersionCheck(void) { return 0; }
int cudnnCnnVersionCheck(void) { return 0; }
int cudnnAdvVersionCheck(void) { return 0; }
int cudnnBackendCreateDescriptor(void) { return 0; }
int cudnnBackendFinalize(void) { return 2000; }
#endif

#if (defined(FRONT) || defined(BASE)) && MAJOR == 9 && MINOR >= 5
int cudnnBackendPopulateCudaGraph(void) { return 0; }
#endif

#ifdef ZLIB
int inflate(void) { return 0; }
#endif

#ifdef CLIENT /* Its level. */
int cudnnCreate(void**), cudart_fails(void), cufft_fails(void), cudnnBackendPopulateCudaGraph();
int cudnnCreateRNNDescriptor(), cudnnCreateCTCLossDescriptor(), cudnnCreateFusedOpsPlan();
int cudnnGetVersion(void);

#if defined(OPENS) || defined(WIDE) || defined(COMPOSED)
static void* cudnn;
#define CUDNN(name) ((int (*)())need(FIND(cudnn, #name), #name))
#else
#define CUDNN(name) name
#endif
#include "../../../clients/convolve.h"

/* Only Linux has a driver on which kernels are launched. */
static int fails_on_gpu(void* handle) {
#ifndef _WIN32
  void* made = NULL;
  if (getenv("FAKE_GPUS") != NULL) {
    return CUDNN(cudnnCreateRNNDescriptor)(&made) || CUDNN(cudnnCreateCTCLossDescriptor)(&made) ||
           CUDNN(cudnnCreateFusedOpsPlan)(&made, 0) || convolve(handle);
  }
#endif
  return 0;
}

int work(void) {
  void* handle = NULL;
#if defined(WIDE)
  cudnn = need(LoadLibraryW(L"" LIBRARY("cudnn", CLIENT)), "cuDNN");
#elif defined(COMPOSED)
  char name[99];
  volatile int level = CLIENT;
  sprintf(name, COMPOSED, level);
  cudnn = NEED(name);
#elif defined(OPENS)
  cudnn = NEED(OPENS);
#endif
  const int version = CUDNN(cudnnGetVersion)();
  if (CUDNN(cudnnCreate)(&handle) != 0 || fails_on_gpu(handle)) return 1;
#ifdef NEWER_FUNCTION
  if (cudnnBackendPopulateCudaGraph(handle, handle, handle, handle) != 0) return 1;
#endif
#ifdef OPENS_COMPANION
  if ((int)CALL(NEED(OPENS_COMPANION), "cufft_fails") != 0) return 1;
#endif
  return version < OLDEST || cudart_fails();
}
#endif

#ifdef MAIN
int work(void);
int main(void) { return work(); }
#endif
