"""Clients that lack a library, for the tests of `run` and activate()."""

import shutil

from harness import BUILD, PACKAGES, ROOT, library, link_copy, real, venv

NEW = real("9.20") / "lib"
MAPS = "print(open('/proc/self/maps').read())"
SHOWS_MEMORY = """FILE* maps = fopen("/proc/self/maps", "r");
    for (char line[999]; fgets(line, sizeof line, maps);)
      if (strchr(line, '/')) printf("mapped=%s", strchr(line, '/'));"""


def source(body, before=""):
    headers = "".join(f"#include <{name}.h>\n" for name in ("dlfcn", "stdio", "string"))
    return f"{headers}{before}\nint main(void) {{ {body}; {SHOWS_MEMORY} return 0; }}"


def opens(*names):
    tries = " && ".join(f'!dlopen("{name}", RTLD_NOW)' for name in names)
    return f"if ({tries}) return 1"


def calling(file):
    return ["-c", f"import ctypes, sys; sys.exit(ctypes.CDLL({str(file)!r}).main())"]


def older_glibc(folder):
    """For LD_PRELOAD."""
    code = 'const char* gnu_get_libc_version(void) { return "2.31"; }'
    return library(folder / "libolder.so", code)


def put_python_package(folder):
    """Laid out as in the wheel."""
    package = shutil.copytree(ROOT / "loader/python/cudnnshim", folder / "cudnnshim")
    (package / "lib").symlink_to(BUILD / "linux/stage/lib")


def cublas_in(folder, major=12):
    """As in a toolkit, where it has no path to the library that it needs."""
    lt = library(folder / f"libcublasLt.so.{major}")
    return {library(folder / f"libcublas.so.{major}", "", "-Wl,--no-as-needed", lt), lt}


def paddle_in(root):
    """Built for CUDA 11 and cuDNN 8, it opens bare names. It exits with 0 on level 8."""
    python, packages = venv(root), root / PACKAGES
    link_copy(NEW, packages / "nvidia/cudnn/lib")
    cublas_in(packages / "nvidia/cublas/lib", 12)
    version = '((long (*)())dlsym(dlopen("libcudnn.so", RTLD_NOW), "cudnnGetVersion"))()'
    body = f"{opens('libcublas.so')}; if ({version} != 8907) return 2"
    client = library(packages / "paddle/libs/libphi.so", source(body))
    (packages / "paddle/version").mkdir()
    facts = "cuda_version = '11.8'\ncudnn_version = '8.6.0'\n"
    (packages / "paddle/version/__init__.py").write_text(facts)
    return python, client, cublas_in(packages / "nvidia/cublas/lib", 11)
