"""The mock driver takes and refuses what a real one does, given NVIDIA's own code and libraries."""

import sys

import pytest
from harness import real, run
from mock_gpu import cuda_12, kernels, logged
from workloads import ported

NO_BINARY, NEWER_PTX, INSUFFICIENT_DRIVER = 209, 222, 35


def printed(code, *words, **machine):
    """The last line of some Python that has ctypes and the driver at hand, and all of its lines."""
    start = "import sys; from ctypes import *; cuda, p = CDLL('libcuda.so.1'), c_void_p()\n"
    lines = logged(sys.executable, "-c", start + code, *words, **machine).stdout.splitlines()
    return lines[-1], lines


@pytest.mark.releases
@pytest.mark.parametrize(
    ("kind", "code", "statuses"),
    [
        ("fatbin", "sm_80", {(80, 13000): 0, (89, 12000): 0, (75, 13000): NO_BINARY}),
        ("cubin", "sm_86", {(89, 13000): 0, (80, 13000): NO_BINARY, (90, 13000): NO_BINARY}),
        ("fatbin", "compute_86", {(120, 13000): 0, (80, 13000): NO_BINARY, (86, 12090): NEWER_PTX}),
        ("ptx", "compute_86", {(120, 13000): 0, (80, 13000): NO_BINARY, (86, 12090): NEWER_PTX}),
        ("fatbin", "compute_90a", {(90, 13000): 0, (100, 13000): NO_BINARY}),
        ("ptx", "compute_100f", {(103, 13000): 0, (120, 13000): NO_BINARY}),
        ("fatbin", "sm_100a", {(100, 13000): 0, (103, 13000): NO_BINARY}),
    ],
)
def test_a_module_loads_only_where_its_code_runs(tmp_path, kind, code, statuses):
    (tmp_path / "k.cu").write_text("__global__ void k(float* x) { *x = 1; }")
    target = f"arch={code.replace('sm', 'compute')},code={code}"
    run(real("cuda") / "bin/nvcc", f"-{kind}", "-gencode", target, "k.cu", "-o", "k", cwd=tmp_path)
    load = "print(cuda.cuModuleLoadData(byref(p), open(sys.argv[1], 'rb').read()))"
    assert statuses == {
        (gpu, cuda): int(printed(load, tmp_path / "k", gpu=gpu, cuda=cuda)[0])
        for gpu, cuda in statuses
    }


@pytest.mark.parametrize(("cuda", "status"), [(11080, INSUFFICIENT_DRIVER), (12000, 0), (13000, 0)])
def test_a_runtime_needs_a_driver_of_its_own_major_or_later(cuda, status):
    allocate = "print(CDLL('libcudart.so.12').cudaMalloc(byref(p), c_size_t(8)))"
    assert int(printed(allocate, cuda=cuda, path=cuda_12())[0]) == status


@pytest.mark.releases
@pytest.mark.parametrize("gpu", [75, 80, 86, 89, 90, 100, 120])
def test_real_cublas_and_cudnn_launch_on_each_gpu(gpu):
    multiply = """blas, handle, one = CDLL('libcublas.so.12'), c_void_p(), byref(c_float(1))
status = blas.cublasCreate_v2(byref(handle)) or cuda.cuMemAlloc_v2(byref(p), c_size_t(1 << 20))
print(status or blas.cublasSgemm_v2(handle, 0, 0, 64, 64, 64, one, p, 64, p, 64, one, p, 64))"""
    for path in [cuda_12()] + [[real("cublas-12.1") / "lib"]] * (gpu <= 90):
        status, lines = printed(multiply, gpu=gpu, path=path)
        assert (status, "gemm" in kernels(lines)[0]) == ("0", True)
    for level, family, name in ((4, "convolutions", "forward:0"), (5, "rnns", "train")):
        calls = [call for key, call in ported(level, family, 3, gpu).items() if key[1] == name]
        assert [(call.status, bool(kernels(call.work))) for call in calls] == 3 * [(0, True)]


def test_a_copy_is_done_unless_it_leaves_its_block():
    copy = """cuda.cuMemAlloc_v2(byref(p), c_size_t(4))
back, size = create_string_buffer(4), c_size_t
there = [cuda.cuMemcpyHtoD_v2(p, text, size(len(text))) for text in (b'four', b'five!')]
print(*there, cuda.cuMemcpyDtoH_v2(back, p, size(4)), back.raw.decode())"""
    last, lines = printed(copy)
    assert last == "0 1 0 four"
    assert "refused a copy of 5 from host to @4+0" in lines
