/* What the auditor of `cudnnshim run`, which is C, has in common with the command and the shim. */
#pragma once

/* With a level after it: a path that no file can have. When a program has opened a cuDNN by its
 * full path and has got the shim, opening this loads the one that it meant. */
#define CUDNNSHIM_MEANT_CUDNN "/dev/null/cudnnshim/meant-"

/* glibc's room for static TLS, and what is added for the libraries that most programs start with.
 */
#define CUDNNSHIM_TLS_TUNABLE "glibc.rtld.optional_static_tls="
enum { CUDNNSHIM_USUAL_TLS = 512, CUDNNSHIM_SPARE_TLS = 1024 };
