"""The verdict on a file's kernels, against nvcc's output, NVIDIA's files and the mock driver."""

import sys

import pytest
from harness import BUILD, NINE_DLLS, ROOT, real, run
from mock_gpu import cuda_12, logged

KERNEL = """__global__ void k(float* x) { *x = 1; }
extern "C" int go() { k<<<1, 1>>>(nullptr); return cudaGetLastError(); }"""


def verdicts(gpu, cuda, *files):
    return run(BUILD / "linux/tests/kernels_of", gpu, cuda, *files).stdout.split()


@pytest.mark.releases
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("sm_86", {75: "none", 80: "none", 89: "native", 90: "none"}),
        ("compute_86", {80: "none", 86: "jit", 120: "jit"}),
        ("compute_90a", {90: "jit", 100: "none"}),
        ("sm_100a", {100: "native", 103: "none"}),
        ("sm_100f", {103: "native", 120: "none"}),
    ],
)
def test_a_library_from_nvcc_launches_unless_its_verdict_is_none(tmp_path, code, expected):
    (tmp_path / "k.cu").write_text(KERNEL)
    nvcc, target = real("cuda") / "bin/nvcc", f"arch={code.replace('sm', 'compute')},code={code}"
    run(nvcc, "-c", "-Xcompiler", "-fPIC", "-gencode", target, "k.cu", cwd=tmp_path)
    # Linking adds an empty container for nvcc's default, 7.5.
    run(nvcc, "-shared", f"-L{real('cuda')}/lib", "k.o", "-o", "k.so", cwd=tmp_path)
    launch = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).go() != 0)"
    for gpu, verdict in expected.items():
        assert verdicts(gpu, 13000, tmp_path / "k.so") == [verdict], gpu
        done = logged(sys.executable, "-c", launch, tmp_path / "k.so", gpu=gpu, check=False)
        assert done.returncode == (verdict == "none"), gpu


@pytest.mark.releases
@pytest.mark.parametrize(
    ("release", "part", "expected"),
    [
        (8, "cnn_infer.so.8", {86: "native", 90: "native", 100: "none", 120: "none"}),
        (9, "engines_precompiled.so.9", {75: "native", 103: "native", 110: "none", 121: "native"}),
    ],
)
def test_real_cudnn_convolves_unless_its_verdict_is_none(release, part, expected):
    folder, client = real(release) / "lib", ROOT / "tests/shim/adapters/convolve.py"
    # cuDNN 8 takes kernels that have PTX where it can, and has none for the second.
    shape = "(8, 32, 28, 28), (64, 32, 3, 3)"
    calls = [f"Legacy('Forward', 'float', {shape}).run(1)"]
    calls += [f"Graph('Forward', 'half', {shape}, True).run_best()"]
    for gpu, verdict in expected.items():
        assert verdicts(gpu, 13000, folder / f"libcudnn_{part}") == [verdict], gpu
        words = (sys.executable, client, folder / f"libcudnn.so.{release}", *calls)
        done = logged(*words, gpu=gpu, path=[folder, *cuda_12()], check=False)
        assert (done.stdout.count("= 0\n") == len(calls)) == (verdict != "none"), gpu


@pytest.mark.releases
def test_files_with_ptx_for_later_gpus():
    seven, blas = real(7) / "lib/libcudnn.so.7", real("cublas-12.1") / "lib/libcublasLt.so.12"
    assert verdicts(75, 13000, seven, blas) == ["native", "native"]
    assert verdicts(86, 11010, seven, blas) == ["jit", "native"]
    assert verdicts(120, 12080, seven, blas) == ["jit", "jit"]
    assert verdicts(120, 11080, seven, blas) == ["jit", "none"]


@pytest.mark.windows
def test_dlls_get_the_verdicts_of_their_twins_for_linux():
    parts = ("graph", "ops", "cnn", "adv", "engines_precompiled", "engines_runtime_compiled")
    dlls = [NINE_DLLS / f"cudnn_{part}64_9.dll" for part in parts]
    twins = [real(9) / f"lib/libcudnn_{part}.so.9" for part in parts]
    assert verdicts(86, 13000, *dlls) == ["-"] + 5 * ["native"]
    for gpu in (61, 110, 120):
        assert verdicts(gpu, 13000, *dlls) == verdicts(gpu, 13000, *twins)
