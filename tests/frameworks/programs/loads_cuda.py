"""loads_cuda.py FRAMEWORK: has it load its CUDA libraries, as far as it goes without a GPU.

It exits with 0 if all load, and are of versions that the framework takes.
"""

import ctypes
import importlib.util
import re
import subprocess
import sys
from pathlib import Path


def folder_of(package):
    return Path(importlib.util.find_spec(package).origin).parent


def open_for(client, name):
    """Looks first in the client's own search path, as a call from the client would."""
    listing = subprocess.check_output(["readelf", "-d", client], text=True)
    for folder in ":".join(re.findall(r"R\w*PATH.*\[(.*)\]", listing)).split(":"):
        file = Path(folder.replace("$ORIGIN", str(client.parent)), name)
        if file.exists():
            return ctypes.CDLL(file)
    return ctypes.CDLL(name)


def onnxruntime():
    import onnxruntime

    provider = folder_of("onnxruntime") / "capi/libonnxruntime_providers_cuda.so"
    if onnxruntime.__version__.startswith("1.18."):
        # Without a GPU its provider crashes as soon as all is loaded, so this does the loading.
        listing = subprocess.check_output(["readelf", "-d", provider], text=True)
        for name in re.findall(r"NEEDED.*\[(.*)\]", listing):
            open_for(provider, name)
        return
    model = folder_of("onnxruntime") / "datasets/mul_1.onnx"
    onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])
    if not hasattr(onnxruntime, "preload_dlls"):
        return
    # The newest opens these only once it has a GPU, and has no path of its own.
    open_for(provider, "libcufft.so.12")
    assert open_for(provider, "libcudnn.so.9").cudnnGetVersion() > 0


def ctranslate2():
    import ctranslate2  # noqa: F401

    for front in folder_of("ctranslate2").parent.glob("ctranslate2.libs/libcudnn-*[0-9]"):
        assert ctypes.CDLL(front).cudnnCreateTensorDescriptor(ctypes.byref(ctypes.c_void_p())) == 0
    (own,) = folder_of("ctranslate2").parent.glob("ctranslate2.libs/libctranslate2*[0-9]")
    open_for(own, "libcublas.so.12")  # As it does once it has a GPU.


def tensorflow():
    # Its own stubs open each library.
    own = ctypes.CDLL(folder_of("tensorflow") / "libtensorflow_framework.so.2")
    header = folder_of("tensorflow") / "include/third_party/gpus/cudnn/include/cudnn_version.h"
    built = int(re.search(r"define CUDNN_MINOR (\d+)", header.read_text())[1])
    assert own.cudnnGetVersion() // 100 >= 900 + built
    for library in ("cublas", "cufft", "cusolver", "cusparse"):
        assert getattr(own, f"{library}GetProperty")(0, ctypes.byref(ctypes.c_int())) == 0


def jax():
    from jax_plugins import xla_cuda12 as plugin

    plugin._load_nvidia_libraries()
    from jax_cuda12_plugin import _versions as versions

    assert versions.cudnn_get_version() // 100 >= versions.cudnn_build_version() // 100
    assert versions.cublas_get_version() and versions.cufft_get_version()


def paddle():
    import paddle

    assert paddle.base.core.cudnn_version() > 0
    own = ctypes.CDLL(folder_of("paddle") / "libs/libphi.so")
    assert own._ZN3phi7dynload18GetCublasDsoHandleEv()  # As it does once it has a GPU.


def torch():
    import torch

    assert torch.backends.cudnn.version()


def cupy():
    from cupy.cuda import cudnn

    assert cudnn.getVersion()


globals()[sys.argv[1]]()
