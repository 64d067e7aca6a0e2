/* convolution_loop LIBRARY CALLS THREADS: each thread calls cudnnConvolutionForward on float that
 * often, with two descriptors in turn. Prints the nanoseconds of processor time and the allocations
 * per call, and the peak of resident megabytes. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { most_threads = 64 };

static void* library;
static atomic_long allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own, which these count. */
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

void* calloc(size_t count, size_t size) {
  ++allocations;
  return __libc_calloc(count, size);
}

static void* loop(void* calls) {
  int (*create_tensor)(void**) = dlsym(library, "cudnnCreateTensorDescriptor");
  int (*create)(void**) = dlsym(library, "cudnnCreateConvolutionDescriptor");
  int (*set_tensor)(void*, int, int, int, int, int, int) =
      dlsym(library, "cudnnSetTensor4dDescriptor");
  int (*set)(void*, int, int, int, int, int, int, int, int) =
      dlsym(library, "cudnnSetConvolution2dDescriptor");
  int (*forward)(void*, void*, void*, void*, void*, void*, void*, int, void*, size_t, void*, void*,
                 void*) = dlsym(library, "cudnnConvolutionForward");

  void* x = NULL;
  void* convolutions[2];
  int status = create_tensor(&x) || set_tensor(x, 0, 0, 8, 3, 224, 224);
  for (int i = 0; i < 2; ++i) {
    status |= create(&convolutions[i]) || set(convolutions[i], i, i, 1, 1, 1, 1, 1, 0);
  }
  for (long i = *(long*)calls; i > 0; --i) {
    status |=
        forward(NULL, NULL, x, NULL, NULL, NULL, convolutions[i % 2], 0, NULL, 0, NULL, x, NULL);
  }
  if (status != 0) exit(1);
  return NULL;
}

int main(int count, char** arguments) {
  if (count != 4 || atoi(arguments[3]) > most_threads) return 2;
  library = dlopen(arguments[1], RTLD_NOW);
  long warm_up = 100;
  long calls = atol(arguments[2]);
  const int thread_count = atoi(arguments[3]);
  loop(&warm_up);

  pthread_t threads[most_threads];
  const clock_t start = clock();
  allocations = 0;
  for (int i = 0; i < thread_count; ++i) pthread_create(&threads[i], NULL, loop, &calls);
  for (int i = 0; i < thread_count; ++i) pthread_join(threads[i], NULL);
  const double all = (double)calls * thread_count;
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%f %f %f\n", (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / all,
         (double)allocations / all, (double)usage.ru_maxrss / 1024);
  return 0;
}
