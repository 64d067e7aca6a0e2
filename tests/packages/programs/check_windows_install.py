"""check_windows_install.py CUDNN_9_FOLDER: checks the shim that pip has installed on Windows.

It needs nothing but Python, and no GPU.
"""

import ctypes
import json
import os
import subprocess
import sys

import cudnnshim

BAD_PARAM, INTERNAL_ERROR = 3, 4
REPORTED = {5: 5110, 7: 7605, 8: 8907}


def expect(what, seen, wanted):
    if seen != wanted:
        sys.exit(f"{what}: {seen!r}, and not {wanted!r}")
    print(f"{what}: {seen!r}")


def loaded(level):
    cudnnshim.activate(level)
    return ctypes.CDLL(f"cudnn64_{level}.dll")


def check_calls(level):
    cudnn, tensor, size = loaded(level), ctypes.c_void_p(), ctypes.c_int()
    expect(f"the version for cuDNN {level}", cudnn.cudnnGetVersion(), REPORTED[level])
    cudnn.cudnnCreateTensorDescriptor(ctypes.byref(tensor))
    expect("a bad shape", cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, -2, 3, 4, 5), BAD_PARAM)
    cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, 2, 3, 4, 5)
    others = [ctypes.byref(ctypes.c_int()) for _ in range(8)]
    cudnn.cudnnGetTensor4dDescriptor(tensor, *others[:5], ctypes.byref(size), *others[5:])
    expect("the stride of a batch", size.value, 60)


def check_doctor():
    command = [sys.executable, "-m", "cudnnshim", "doctor", "--json", sys.executable]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    expect("the doctor's trial of cuDNN 9", report["choices"][0]["confirmed"], "it loads")


def check_guard():
    status = loaded(8).cudnnSetTensor4dDescriptor(ctypes.c_void_p(16), 0, 0, 2, 3, 4, 5)
    expect("a crash inside cuDNN", status, INTERNAL_ERROR)


os.environ["CUDNNSHIM_PATH"] = os.path.abspath(sys.argv[1])
check_doctor()
for each in REPORTED:
    check_calls(each)
check_guard()
