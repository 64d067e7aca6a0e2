"""convolve.py LIBRARY CALL TYPE FILTER [OPTION...]: describes one convolution, and calls it twice.

FILTER is its sizes, such as 4,2,3,3,3. The options are `nhwc` and `fma`.
"""

import ctypes
import math
import sys

library, call, type_name, sizes_text, *options = sys.argv[1:]
cudnn = ctypes.CDLL(library)
data_type = {"float": 0, "double": 1, "half": 2, "bfloat16": 9}[type_name]
sizes = [int(size) for size in sizes_text.split(",")]
is_nhwc = "nhwc" in options
strides = [math.prod(sizes[i + 1 :]) for i in range(len(sizes))]
if is_nhwc:
    strides = [strides[0], 1, *(stride * sizes[1] for stride in strides[2:])]


def ok(function, *arguments):
    assert getattr(cudnn, f"cudnn{function}")(*arguments) == 0, function


def made(function, *arguments):
    descriptor = ctypes.c_void_p()
    ok(function, *arguments, ctypes.byref(descriptor))
    return descriptor


def array(values, element=ctypes.c_int):
    return (element * len(values))(*values)


def legacy():
    x, w, c = (made(f"Create{kind}Descriptor") for kind in ("Tensor", "Filter", "Convolution"))
    ones = array([1] * 3)
    ok("SetTensorNdDescriptor", x, data_type, len(sizes), array(sizes), array(strides))
    ok("SetFilterNdDescriptor", w, data_type, int(is_nhwc), len(sizes), array(sizes))
    ok("SetConvolutionNdDescriptor", c, len(sizes) - 2, ones, ones, ones, 1, 0)
    if "fma" in options:
        ok("SetConvolutionMathType", c, 3)
    first, second, last = {"BackwardData": (w, x, x), "BackwardFilter": (x, x, w)}.get(
        call, (x, w, x)
    )
    rest = [None, x, None, None, x, None] if call == "BiasActivationForward" else [None]
    ok(
        f"Convolution{call}",
        None,
        None,
        first,
        None,
        second,
        None,
        c,
        0,
        None,
        None,
        None,
        last,
        *rest,
    )


def graph():
    def put(descriptor, name, kind, values, element=ctypes.c_int64):
        count = ctypes.c_int64(len(values))
        ok("BackendSetAttribute", descriptor, name, kind, count, array(values, element))

    w = made("BackendCreateDescriptor", 17)
    put(w, 901, 1, [data_type], ctypes.c_int)
    for name, values in ((900, [16]), (902, sizes), (903, strides), (906, [1])):
        put(w, name, 3, values)
    ok("BackendFinalize", w)
    kind, name = {"graph": (10, 703), "graph data": (12, 709), "graph filter": (11, 715)}[call]
    put(made("BackendCreateDescriptor", kind), name, 15, [w], ctypes.c_void_p)


for _ in range(2):
    graph() if call.startswith("graph") else legacy()
