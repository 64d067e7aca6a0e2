"""loads_cuda_on_windows.py FRAMEWORK: has it load its CUDA libraries, with no GPU.

It prints "all loaded" if they do, and a call reaches a real cuDNN.
"""

import contextlib
import ctypes
import sys
from pathlib import Path

# Python itself loads with other flags than a framework's own code does.
PLAIN = {"winmode": 0}


def call_cudnn():
    """On the one that the framework has loaded."""
    kernel32 = ctypes.WinDLL("kernel32")
    kernel32.GetModuleHandleW.restype = ctypes.c_void_p
    handle = kernel32.GetModuleHandleW("cudnn64_8.dll")
    assert handle, "the framework has not loaded cuDNN"
    cudnn = ctypes.CDLL("cudnn64_8.dll", handle=handle)
    for create in (cudnn.cudnnCreateTensorDescriptor, cudnn.cudnnCreateConvolutionDescriptor):
        assert create(ctypes.byref(ctypes.c_void_p())) == 0


def onnxruntime():
    import onnxruntime

    # It fails for want of a GPU, but its library for CUDA stays loaded.
    model = Path(onnxruntime.__file__).with_name("datasets") / "mul_1.onnx"
    with contextlib.suppress(RuntimeError):
        onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])


def ctranslate2():
    import ctranslate2  # noqa: F401

    ctypes.CDLL("cublas64_12.dll", **PLAIN)  # As it does once it has a GPU.


def tensorflow():
    sys.modules["h5py"] = None  # It crashes under Wine 8, and TensorFlow does without.
    import tensorflow

    # It lists a GPU only if it could open all its libraries.
    assert tensorflow.config.list_physical_devices("GPU")


def paddle():
    import paddle

    assert paddle.base.core.cudnn_version() > 0
    ctypes.CDLL("cublas64_11.dll", **PLAIN)  # As it does once it has a GPU.


globals()[sys.argv[1]]()
call_cudnn()
print("all loaded", flush=True)
