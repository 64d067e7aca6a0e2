"""Starting a program on the mock CUDA driver, and reading what that logged."""

from harness import BUILD, NVML, joined, real, run

DRIVER = BUILD / "linux/mock_gpu"


def cuda_12():
    """The folders of real cuBLAS, NVRTC and the runtime."""
    return sorted(real("cuda-12").glob("*/lib"))


def mock_gpu(gpu=86, cuda=13000, path=()):
    """The variables for a GPU of that compute capability, and a driver for that CUDA."""
    return {"FAKE_GPUS": gpu, "FAKE_CUDA": cuda, "LD_LIBRARY_PATH": joined(DRIVER, NVML, *path)}


def logged(*command, gpu=86, cuda=13000, path=(), **options):
    """The driver's lines are in its standard output, among the program's own."""
    return run(*command, MOCK_GPU_LOG="/dev/stdout", **mock_gpu(gpu, cuda, path) | options)


def kernels(lines):
    return [line.split()[1] for line in lines if line.startswith("launch ")]
