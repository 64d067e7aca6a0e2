/* call_steps LIBRARY, on Windows: prints how many instructions a cudnnSetTensor4dDescriptor takes,
 * on average. The processor traps after each one. */
#include <intrin.h>
#include <stdio.h>
#include <windows.h>

enum { calls = 20, trap_flag = 0x100 };

static volatile long steps;
static volatile int is_counting;

static LONG WINAPI on_step(EXCEPTION_POINTERS* step) {
  if (step->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) {
    return EXCEPTION_CONTINUE_SEARCH;
  }
  ++steps;
  if (is_counting) step->ContextRecord->EFlags |= trap_flag;
  return EXCEPTION_CONTINUE_EXECUTION;
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  HMODULE library = LoadLibraryA(arguments[1]);
  int (*create)(void**) = (void*)GetProcAddress(library, "cudnnCreateTensorDescriptor");
  int (*set)(void*, int, int, int, int, int, int) =
      (void*)GetProcAddress(library, "cudnnSetTensor4dDescriptor");
  void* tensor = NULL;
  int status = create(&tensor);
  for (int i = 0; i < 100; ++i) status |= set(tensor, 0, 0, 8, 3, 224, 224);

  AddVectoredExceptionHandler(1, on_step);
  is_counting = 1;
  __writeeflags(__readeflags() | trap_flag);
  for (int i = 0; i < calls; ++i) status |= set(tensor, 0, 0, 8, 3, 224, 224);
  is_counting = 0;
  printf("%f\n", (double)steps / calls);
  return status;
}
