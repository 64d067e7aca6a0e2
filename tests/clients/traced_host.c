/* traced_host LIBRARY SCENE [ARGUMENT]: a Linux program with files, signals and threads of its own,
 * which the trace and the log must leave alone. It exits with 0 when they have. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALL(name, ...) ((int (*)())dlsym(library, #name))(__VA_ARGS__)

static void* library;
static const char* argument;
static void* tensor;
static int (*set_tensor)(void*, int, int, int, int, int, int);
static sigjmp_buf way_out;

static int succeed(int times) {
  int status = 0;
  while (times-- > 0) status |= set_tensor(tensor, 0, 0, 1, 2, 3, 4);
  return status;
}

static int fail(int size) { return set_tensor(tensor, 0, 0, -size, 2, 3, 4); }

/* It is refused, which the log tells of. */
static int be_refused(void) { return CALL(cudnnGetBackdoor, NULL, NULL); }

/* Every number that was ours becomes the file `data`. */
static int reuses_descriptors(void) {
  int was_open[1024];
  for (int i = 3; i < 1024; ++i) was_open[i] = close(i) == 0;
  if (argument != NULL) unlink(argument);
  const int data = open("data", O_RDWR | O_CREAT, 0644);
  for (int i = 3; i < 1024; ++i) {
    if (was_open[i]) dup2(data, i);
  }
  if (write(data, "[1,2,3]\n", 8) != 8) return 2;
  be_refused();
  return succeed(3) || !fail(1);
}

static int keeps_its_floats(void) {
  void* activation = NULL;
  const float scale = __builtin_nansf("");
  CALL(cudnnCreateActivationDescriptor, &activation);
  int (*set)(void*, int, int, double) = dlsym(library, "cudnnSetActivationDescriptor");
  fesetround(FE_UPWARD);
  feclearexcept(FE_ALL_EXCEPT);
  if (argument != NULL) feenableexcept(FE_ALL_EXCEPT);
  const int traps = fegetexcept();
  set(activation, 1, 0, __builtin_nans(""));
  CALL(cudnnActivationForward, NULL, activation, &scale, tensor, NULL, &scale, tensor, NULL);
  return fetestexcept(FE_ALL_EXCEPT) || fegetround() != FE_UPWARD || fegetexcept() != traps;
}

static int keeps_errno(void) {
  fail(1);
  closefrom(3);
  errno = EDOM;
  succeed(500);
  fail(2);
  return errno != EDOM;
}

static void* call_while_cancelled(void* has_returned) {
  pthread_cancel(pthread_self());
  succeed(500);
  fail(1);
  *(int*)has_returned = 1;
  pthread_testcancel();
  return NULL;
}

static int is_cancelled(void) {
  pthread_t thread = 0;
  int has_returned = 0;
  void* result = NULL;
  pthread_create(&thread, NULL, call_while_cancelled, &has_returned);
  pthread_join(thread, &result);
  return !has_returned || result != PTHREAD_CANCELED || succeed(1); /* NOLINT(performance-*) */
}

static void* keep_calling(void* unused) {
  while (succeed(1) == 0) be_refused();
  return unused;
}

/* For the fake cuDNN: the real one has locks of its own, which a child can find held. */
static int forks_while_busy(void) {
  pthread_t thread = 0;
  be_refused();
  for (int i = 0; i < 2; ++i) pthread_create(&thread, NULL, keep_calling, NULL);
  for (int i = 0; i < 20; ++i) {
    if (fork() == 0) {
      alarm(20);
      _exit(succeed(1) || !be_refused());
    }
    int status = 0;
    wait(&status);
    if (status != 0) _exit(1);
  }
  _exit(0);
}

/* With the argument _exit, the child ends as a worker of Python's multiprocessing does. */
static int forks(void) {
  succeed(3);
  if (fork() == 0) {
    succeed(6);
    strcmp(argument, "_exit") == 0 ? _exit(0) : exit(0);
  }
  wait(NULL);
  return succeed(1);
}

/* By then the file is mapped. They write in turn, and then both at once. */
static int forks_late(void) {
  int status = succeed(2000);
  for (int i = 0; i < 2; ++i) {
    if (fork() == 0) _exit(succeed(i == 0 ? 5 : 3000));
    if (i == 0) wait(NULL);
    status |= succeed(3000);
  }
  wait(NULL);
  return status;
}

/* As a user does with a trace that has grown long. With an argument, it takes no signals. */
static int empties_the_trace(void) {
  sigset_t all;
  sigfillset(&all);
  if (argument != NULL) sigprocmask(SIG_BLOCK, &all, NULL);
  int status = 0;
  for (int i = 0; i < 200; ++i) status |= succeed(600) || truncate("trace", 0);
  return status || succeed(5);
}

static void jump_out(int signal) { siglongjmp(way_out, signal); }

/* Afterwards the stack is overwritten, and an adapter is called. */
static int leaves_a_call(void) {
  signal(SIGSEGV, jump_out);
  if (sigsetjmp(way_out, 1) == 0) CALL(cudnnGetTensorSizeInBytes, tensor, 16);
  signal(SIGSEGV, SIG_DFL);
  memset(__builtin_alloca(1 << 16), 0x41, 1 << 16); /* NOLINT(clang-analyzer-security.*) */
  return succeed(1);
}

/* A handler jumps out of whatever is running, many times. */
static int is_interrupted(void) {
  static volatile int jumps;
  timer_t timer = NULL;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGINT};
  const struct itimerspec shortly = {{0, 0}, {0, 200000}};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  alarm(20);
  signal(SIGINT, jump_out);
  sigsetjmp(way_out, 1);
  if (++jumps < 200) {
    timer_settime(timer, 0, &shortly, NULL);
    succeed(1 << 30);
  }
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancellation);
  return cancellation != PTHREAD_CANCEL_ENABLE || set_tensor(tensor, 0, 0, 77, 2, 3, 4);
}

static int repeats(void) { return succeed(atoi(argument)); }

#define SCENE(name) \
  if (strcmp(arguments[2], #name) == 0) return name()

int main(int count, char** arguments) {
  argument = count > 3 ? arguments[3] : NULL;
  library = dlopen(arguments[1], RTLD_NOW);
  set_tensor = dlsym(library, "cudnnSetTensor4dDescriptor");
  if (CALL(cudnnCreateTensorDescriptor, &tensor) || succeed(1)) return 2;
  SCENE(reuses_descriptors);
  SCENE(keeps_its_floats);
  SCENE(keeps_errno);
  SCENE(is_cancelled);
  SCENE(forks_while_busy);
  SCENE(forks);
  SCENE(forks_late);
  SCENE(empties_the_trace);
  SCENE(leaves_a_call);
  SCENE(is_interrupted);
  SCENE(repeats);
  return 2;
}
