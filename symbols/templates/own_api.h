/* The cuDNN major that this library imitates. It does not load cuDNN. */
int cudnnshimGetLevel(void);

/* The real cuDNN behind the shim. Later releases may add members at the end. */
struct cudnnshimBackend {
  int usable;              /* 1 when it loads, is complete, has its cuBLAS and fits the GPU. */
  int major, minor, patch; /* Its own version, not the level's. All 0 when there is none. */
  int cudaMajor;           /* The CUDA that it was built for, or 0 when that is not known. */
  const char* path;        /* Its main file, in UTF-8. Empty when there is none. */
  const char* problem;     /* Why it is not usable, and what to do. Empty when it is. */
};

/* Loads the backend as a first call would, but prints nothing and does not initialise CUDA. A
 * machine without a GPU is no problem to it. The result is never null, and stays valid. */
const struct cudnnshimBackend* cudnnshimProbe(void);

/* The message about the crash that the guard has contained in this process, or null. */
const char* cudnnshimGetCrashReport(void);
