"""A client that convolves through the legacy API and the graph API. It needs a stand-in driver.

`convolve.py LIBRARY EXPRESSION...` prints `= VALUE` after the driver's lines for each expression.
"""

import ctypes
import math
import re
import sys
from pathlib import Path

ENUMS = (Path(__file__).parents[3] / "symbols/data/enums.txt").read_text()
Long, Pointer = ctypes.c_int64, ctypes.c_void_p
ONE, ZERO = (ctypes.byref(ctypes.c_float(value)) for value in (1, 0))
# For each pass: its operation, and the names of x, w and y there.
OPERATIONS = {
    "Forward": ("FORWARD", "FORWARD", ("X", "W", "Y")),
    "BackwardData": ("BACKWARD_DATA", "BWD_DATA", ("DX", "W", "DY")),
    "BackwardFilter": ("BACKWARD_FILTER", "BWD_FILTER", ("X", "DW", "DY")),
}


class Result(ctypes.Structure):
    _fields_ = (
        ("algo", ctypes.c_int),
        ("status", ctypes.c_int),
        ("time", ctypes.c_float),
        ("memory", ctypes.c_size_t),
        ("determinism", ctypes.c_int),
        ("math", ctypes.c_int),
        ("reserved", ctypes.c_int * 3),
    )


def enum(name):
    return int(re.search(rf"\bCUDNN_{name} = (\d+)", ENUMS)[1])


def ok(function, *arguments):
    status = getattr(cudnn, f"cudnn{function}")(*arguments)
    assert status == 0, (function, status)


def made(function, *arguments):
    descriptor = Pointer()
    ok(function, *arguments, ctypes.byref(descriptor))
    return descriptor


def array(values, element=ctypes.c_int):
    return (element * len(values))(*values)


def allocated(size):
    address = Pointer()
    assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size + 256)) == 0
    return address


class Convolution:
    """With stride 1, and an output of the input's size."""

    def __init__(self, call, data, x=(2, 64, 16, 16, 16), w=(64, 64, 3, 3, 3), nhwc=False):
        self.call, self.type, self.nhwc = call, enum(f"DATA_{data.upper()}"), nhwc
        self.sizes = (x, w, (x[0], w[0], *x[2:]))
        self.pads, self.ones = [size // 2 for size in w[2:]], [1] * (len(w) - 2)
        # No kernel touches it, and the mock GPU is small.
        self.memory = [allocated(min(4 * math.prod(sizes), 1 << 28)) for sizes in self.sizes]
        self.bias = (1, w[0], *self.ones)
        self.memory.append(allocated(4 * w[0]))

    def strides(self, sizes):
        if not self.nhwc:
            return [math.prod(sizes[i + 1 :]) for i in range(len(sizes))]
        spatial = [sizes[1] * math.prod(sizes[i + 1 :]) for i in range(2, len(sizes))]
        return [math.prod(sizes[1:]), 1, *spatial]


class Legacy(Convolution):
    def __init__(self, call, *arguments, math="DEFAULT", **options):
        super().__init__(call.removeprefix("BiasActivation"), *arguments, **options)
        self.is_fused = call != self.call
        x, w, y = self.sizes
        self.convolution = made("CreateConvolutionDescriptor")
        shape = (len(self.pads), array(self.pads), array(self.ones), array(self.ones))
        ok("SetConvolutionNdDescriptor", self.convolution, *shape, 1, 0)
        ok("SetConvolutionGroupCount", self.convolution, x[1] // w[1])
        ok("SetConvolutionMathType", self.convolution, enum(f"{math}_MATH"))
        weights = made("CreateFilterDescriptor")
        ok("SetFilterNdDescriptor", weights, self.type, int(self.nhwc), len(w), array(w))
        order = {"Forward": (0, 1, 2), "BackwardData": (1, 2, 0), "BackwardFilter": (0, 2, 1)}
        operands = list(zip((self.tensor(x), weights, self.tensor(y)), self.memory, strict=False))
        self.first, self.second, self.last = (operands[i] for i in order[self.call])
        self.problem = (handle, self.first[0], self.second[0], self.convolution, self.last[0])

    def tensor(self, sizes):
        tensor, strides = made("CreateTensorDescriptor"), array(self.strides(sizes))
        ok("SetTensorNdDescriptor", tensor, self.type, len(sizes), array(sizes), strides)
        return tensor

    def ranking(self, search="Get{}_v7"):
        """The algorithms that are offered, the best first."""
        results, count = (Result * 16)(), ctypes.c_int()
        function = search.format(f"Convolution{self.call}Algorithm")
        ok(function, *self.problem, len(results), ctypes.byref(count), results)
        return [each.algo for each in results[: count.value] if each.status == 0]

    def run(self, algo, mode="RELU", beta=ZERO):
        """Returns the status."""
        size = ctypes.c_size_t()
        ask = getattr(cudnn, f"cudnnGetConvolution{self.call}WorkspaceSize")
        if status := ask(*self.problem, algo, ctypes.byref(size)):
            return status
        start = (handle, ONE, *self.first, *self.second, self.convolution, algo)
        start += (allocated(size.value), size, beta, *self.last)
        if not self.is_fused:
            return getattr(cudnn, f"cudnnConvolution{self.call}")(*start)
        activation = made("CreateActivationDescriptor")
        ok("SetActivationDescriptor", activation, enum(f"ACTIVATION_{mode}"), 0, ctypes.c_double())
        rest = (self.tensor(self.bias), self.memory[3], activation, *self.last)
        return cudnn.cudnnConvolutionBiasActivationForward(*start, *rest)

    def onto_y(self, mode):
        """For the CPU stand-in: the first of x * w + y + bias, which hold 1, 2, -1 and -5."""
        operands = zip(self.memory, (*self.sizes, self.bias), (1, 2, -1, -5), strict=True)
        for address, sizes, value in operands:
            values = array([value] * math.prod(sizes), ctypes.c_float)
            ctypes.memmove(address, values, ctypes.sizeof(values))
        assert self.run(1, mode, ONE) == 0
        return ctypes.c_float.from_address(self.memory[2].value).value


def blank(kind):
    return made("BackendCreateDescriptor", enum(f"BACKEND_{kind}_DESCRIPTOR"))


ELEMENTS = {"INT64": Long, "FLOAT": ctypes.c_float, "BOOLEAN": ctypes.c_bool}
ELEMENTS |= dict.fromkeys(("BACKEND_DESCRIPTOR", "HANDLE", "VOID_PTR"), Pointer)


def built(kind, prefix=None, **attributes):
    """Each attribute is its type and then its values. Returns the status if it is refused."""
    descriptor = blank(kind)
    for name, (value_type, *values) in attributes.items():
        key = (enum(f"ATTR_{prefix or kind}_{name}"), enum(f"TYPE_{value_type}"))
        elements = array(values, ELEMENTS.get(value_type, ctypes.c_int))
        ok("BackendSetAttribute", descriptor, *key, Long(len(values)), elements)
    return cudnn.cudnnBackendFinalize(descriptor) or descriptor


def attribute(descriptor, name, value_type, room):
    elements, count = array(room, ELEMENTS.get(value_type, ctypes.c_int)), Long()
    key = (enum(f"ATTR_{name}"), enum(f"TYPE_{value_type}"))
    ok(
        "BackendGetAttribute",
        descriptor,
        *key,
        Long(len(room)),
        ctypes.byref(count),
        elements if room else None,
    )
    return elements[: count.value] if room else count.value


def parts(*descriptors):
    return "BACKEND_DESCRIPTOR", *descriptors


class Graph(Convolution):
    def __init__(self, call, *arguments, **options):
        super().__init__(call, *arguments, **options)
        kind, prefix, names = OPERATIONS[call]
        convolution = built(
            "CONVOLUTION",
            COMP_TYPE=("DATA_TYPE", 0),
            CONV_MODE=("CONVOLUTION_MODE", 1),
            SPATIAL_DIMS=("INT64", len(self.pads)),
            **dict.fromkeys(("PRE_PADDINGS", "POST_PADDINGS"), ("INT64", *self.pads)),
            **dict.fromkeys(("DILATIONS", "FILTER_STRIDES"), ("INT64", *self.ones)),
        )
        tensors = {name: parts(self.tensor(i)) for i, name in enumerate(names)}
        operation = built(
            f"OPERATION_CONVOLUTION_{kind}",
            f"OPERATION_CONVOLUTION_{prefix}",
            ALPHA=("FLOAT", 1),
            BETA=("FLOAT", 0),
            CONV_DESC=parts(convolution),
            **tensors,
        )
        self.graph = built("OPERATIONGRAPH", OPS=parts(operation), HANDLE=("HANDLE", handle))

    def tensor(self, number):
        return built(
            "TENSOR",
            DATA_TYPE=("DATA_TYPE", self.type),
            DIMENSIONS=("INT64", *self.sizes[number]),
            STRIDES=("INT64", *self.strides(self.sizes[number])),
            UNIQUE_ID=("INT64", number),
            BYTE_ALIGNMENT=("INT64", 16),
        )

    def configurations(self, mode="INSTANT", most=None):
        mode = ("HEUR_MODE", enum(f"HEUR_MODE_{mode}"))
        heuristics = built("ENGINEHEUR", OPERATION_GRAPH=parts(self.graph), MODE=mode)
        query = (heuristics, "ENGINEHEUR_RESULTS", "BACKEND_DESCRIPTOR")
        count = attribute(*query, [])
        found = count and attribute(*query, [blank("ENGINECFG") for _ in range(most or count)])
        return [Pointer(each) for each in found or []]

    def ranking(self, *arguments):
        """The engines that are offered, the best first."""
        engines = [blank("ENGINE") for _ in range(999)]
        numbers = []
        for each, engine in zip(self.configurations(*arguments), engines, strict=False):
            attribute(each, "ENGINECFG_ENGINE", "BACKEND_DESCRIPTOR", [engine])
            numbers += attribute(engine, "ENGINE_GLOBAL_INDEX", "INT64", [0])
        return numbers

    def run(self, number):
        """On the engine of that number, with no knob set. Returns the status."""
        engine = built("ENGINE", OPERATION_GRAPH=parts(self.graph), GLOBAL_INDEX=("INT64", number))
        if isinstance(engine, int):
            return engine
        return self.run_as(built("ENGINECFG", ENGINE=parts(engine)))

    def run_best(self):
        return self.run_as(self.configurations("INSTANT", 1)[0])

    def run_as(self, configuration):
        if isinstance(configuration, int):
            return configuration
        plan = built(
            "EXECUTION_PLAN", HANDLE=("HANDLE", handle), ENGINE_CONFIG=parts(configuration)
        )
        if isinstance(plan, int):
            return plan
        (size,) = attribute(plan, "EXECUTION_PLAN_WORKSPACE_SIZE", "INT64", [0])
        pack = built(
            "VARIANT_PACK",
            DATA_POINTERS=("VOID_PTR", *self.memory[:3]),
            UNIQUE_IDS=("INT64", 0, 1, 2),
            WORKSPACE=("VOID_PTR", allocated(size)),
        )
        return cudnn.cudnnBackendExecute(handle, plan, pack)


cudnn, driver = ctypes.CDLL(sys.argv[1]), ctypes.CDLL("libcuda.so.1")
handle = made("Create")
for expression in sys.argv[2:]:
    print("=", eval(expression), flush=True)
