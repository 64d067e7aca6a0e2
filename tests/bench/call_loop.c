/* call_loop LIBRARY CALLS THREADS: each thread calls cudnnSetTensor4dDescriptor that often. Prints
 * the nanoseconds of processor time per call, and the peak of resident megabytes. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { most_threads = 64 };

static int (*create)(void**);
static int (*set)(void*, int, int, int, int, int, int);

static void* loop(void* calls) {
  void* tensor = NULL;
  int status = create(&tensor);
  for (long i = *(long*)calls; i > 0; --i) status |= set(tensor, 0, 0, 8, 3, 224, 224);
  if (status != 0) exit(1);
  return NULL;
}

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int count, char** arguments) {
  if (count != 4 || atoi(arguments[3]) > most_threads) return 2;
  void* library = dlopen(arguments[1], RTLD_NOW);
  create = dlsym(library, "cudnnCreateTensorDescriptor");
  set = dlsym(library, "cudnnSetTensor4dDescriptor");
  long warm_up = 100;
  long calls = atol(arguments[2]);
  const int thread_count = atoi(arguments[3]);
  loop(&warm_up);

  pthread_t threads[most_threads];
  const double start = nanoseconds();
  for (int i = 0; i < thread_count; ++i) pthread_create(&threads[i], NULL, loop, &calls);
  for (int i = 0; i < thread_count; ++i) pthread_join(threads[i], NULL);
  const double each = (nanoseconds() - start) / (double)calls / thread_count;
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%f %f\n", each, (double)usage.ru_maxrss / 1024);
  return 0;
}
