"""zlib, cuBLAS, NVRTC and the driver are found for cuDNN.

Real cuDNN opens most of them only on a GPU, so a stand-in part does the asking.
"""

import pytest
from harness import answers, calls, library, link_copy, mapped, real, shim

pytestmark = pytest.mark.releases
ASKING = """#include <dlfcn.h>
#include <stdlib.h>
int cudnnSubquadraticOpsVersionCheck(void) { return dlopen(getenv("WANTED"), RTLD_NOW) == NULL; }
"""


@pytest.fixture
def wheels(tmp_path):
    install = link_copy(real("9.2") / "lib", tmp_path / "nvidia/cudnn/lib")
    library(install / "libcudnn_ext.so.9", ASKING, "-Wl,-rpath,$ORIGIN/own")
    return tmp_path / "nvidia"


def opened(wheels, name, word, *preloaded, **options):
    call = "cudnnSubquadraticOpsVersionCheck"
    done = calls(*preloaded, shim(9), call, CUDNNSHIM_PATH=wheels / "cudnn", WANTED=name, **options)
    assert answers(done) == {call: "0"}
    return mapped(done, word)


def test_cublas_and_its_own_need_come_from_the_wheel_beside_cudnn(wheels):
    lt = library(wheels / "cublas/lib/libcublasLt.so.11")
    cublas = library(wheels / "cublas/lib/libcublas.so.11", "", "-Wl,--no-as-needed", lt)
    assert opened(wheels, cublas.name, "cublas") == {cublas, lt}


def test_the_cublas_that_the_client_has_loaded_is_kept(wheels, tmp_path):
    library(wheels / "cublas/lib/libcublasLt.so.11")
    loaded = library(tmp_path / "libcublasLt.so.11")
    assert opened(wheels, loaded.name, "cublas", loaded) == {loaded}


@pytest.mark.parametrize("is_loaded", [True, False], ids=["loaded", "on the path"])
def test_cublas_comes_from_the_wheels_beside_the_cuda_runtimes(wheels, tmp_path, is_loaded):
    runtime = library(tmp_path / "app/nvidia/cuda_runtime/lib/libcudart.so.11.0")
    lt = library(tmp_path / "app/nvidia/cublas/lib/libcublasLt.so.11")
    path, loaded = ([], [runtime]) if is_loaded else ([runtime.parent], [])
    assert opened(wheels, lt.name, "cublas", *loaded, path=path) == {lt}


def test_a_bare_nvrtc_becomes_that_of_cudnns_cuda_with_its_builtins(wheels, tmp_path):
    other = library(tmp_path / "other/libnvrtc.so")
    names = ("libnvrtc.so.11.2", "libnvrtc-builtins.so.11.8")
    own = {library(tmp_path / "toolkit/lib64" / name) for name in names}
    options = {"path": [other.parent], "CUDA_HOME": tmp_path / "toolkit"}
    assert opened(wheels, "libnvrtc.so", "nvrtc", **options) == own


def test_a_bare_libcuda_becomes_the_driver(wheels, tmp_path):
    driver = library(tmp_path / "wsl/libcuda.so.1")
    assert opened(wheels, "libcuda.so", "libcuda", path=[driver.parent]) == {driver}


def test_any_other_name_still_follows_the_parts_runpath(wheels):
    other = library(wheels / "cudnn/lib/own/libother.so")
    assert opened(wheels, other.name, "libother") == {other}


def test_a_zlib_that_lies_beside_cudnn_is_preloaded(wheels):
    """The part has no RUNPATH, and the system has no zlib of this name."""
    zlib = library(wheels / "cudnn/lib/libz.so.7", "int inflate(void) { return 0; }")
    library(zlib.with_name("libcudnn_ext.so.9"), ASKING, "-Wl,--no-as-needed", zlib)
    assert zlib in opened(wheels, "libc.so.6", "libz.")


def test_a_part_that_opens_bare_nvrtc_while_it_loads_gets_that_of_its_cuda(tmp_path):
    install = link_copy(real(8) / "lib", tmp_path / "lib", without=["_cnn_infer"])
    source = """#include <dlfcn.h>
        __attribute__((constructor)) static void start(void) { dlopen("libnvrtc.so", RTLD_LAZY); }
        int cudnnCnnInferVersionCheck(void) { return 0; }"""
    library(install / "libcudnn_cnn_infer.so.8", source)
    own, other = library(install / "libnvrtc.so.12"), library(tmp_path / "module/libnvrtc.so")
    done = calls(shim(8), "cudnnCnnInferVersionCheck", path=[other.parent, install])
    assert mapped(done, "nvrtc") & {own, other} == {own}
