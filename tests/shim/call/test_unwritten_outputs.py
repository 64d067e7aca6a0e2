"""A computation that the shim does not carry out leaves NaN, and nothing else changes."""

import sys

import pytest
from harness import CPU_CUDNN, CPU_DRIVER, library, link_copy, real, run, shim
from mock_gpu import mock_gpu

# `shown` prints N for each NaN, and a dot for each number that is as it was.
PRELUDE = """
import math, os, struct, sys
from ctypes import *
cuda, cudnn = CDLL("libcuda.so.1"), CDLL(sys.argv[1])
FORMS = {"f": 0, "d": 1, "e": 2, "b": 3}
def ok(status): assert status == 0, status
def made(function, *more):
    ok(function(byref(it := c_void_p()), *more)); return it
def ints(*numbers): return (c_int * len(numbers))(*numbers)
def memory(count, form="f"):
    ones = struct.pack(f"{count}{form}", *[1] * count)
    it = made(cuda.cuMemAlloc_v2, c_size_t(len(ones)))
    ok(cuda.cuMemcpyHtoD_v2(it, ones, c_size_t(len(ones))))
    it.form = f"{count}{form}"
    return it
def shown(*outputs):
    for it in outputs:
        host = create_string_buffer(struct.calcsize(it.form))
        ok(cuda.cuMemcpyDtoH_v2(host, it, c_size_t(len(host))))
        numbers = struct.unpack(it.form, host)
        print("".join("." if x == 1 else "N" if x != x else "?" for x in numbers), flush=True)
def tensor(sizes, strides=None, form="f"):
    it = made(cudnn.cudnnCreateTensorDescriptor)
    strides = strides or [math.prod(sizes[i + 1:]) for i in range(len(sizes))]
    ok(cudnn.cudnnSetTensorNdDescriptor(it, FORMS[form], len(sizes), ints(*sizes), ints(*strides)))
    return it
def crash():
    cudnn.cudnnSetFilterNdDescriptor(made(cudnn.cudnnCreateFilterDescriptor), 0, 0, 4, c_void_p(8))
def softmax(shape, x, y):
    return cudnn.cudnnSoftmaxForward(handle, 0, 0, one, shape, x, zero, shape, y)
class c_void_p(c_void_p): pass
one, zero = byref(c_float(1)), byref(c_float(0))
cuda.cuInit(0)
cuda.cuCtxSetCurrent(made(cuda.cuDevicePrimaryCtxRetain, 0))
handle = made(cudnn.cudnnCreate)
four = tensor([1, 1, 2, 2])
"""


def printed(script, level=8, *words, **options):
    stand_in = {"LD_LIBRARY_PATH": CPU_DRIVER, "CUDNNSHIM_PATH": CPU_CUDNN}
    code = f"{PRELUDE}{script}\nos._exit(0)"
    return run(sys.executable, "-c", code, shim(level), *words, **stand_in | options).stdout.split()


@pytest.mark.parametrize("level", [5, 9])
@pytest.mark.parametrize("form", "fde")
def test_the_call_that_crashes_and_the_later_ones(level, form):
    script = f"""shape = tensor([1, 1, 2, 2], form="{form}")
x, y, z = (memory(5, "{form}") for _ in range(3))
assert softmax(shape, x, y) and cudnn.cudnnTransformTensor(handle, one, shape, x, zero, shape, z)
shown(x, y, z)"""
    fault = "cudnnSoftmaxForward:crashes"
    assert printed(script, level, CPU_CUDNN_FAULT=fault) == [".....", "NNNN.", "NNNN."]


def test_what_lies_between_the_strides_is_left():
    script = """shape, y = tensor([2, 1, 2, 2], [8, 8, 3, 1]), memory(14)
crash(); softmax(shape, memory(14), y); shown(y)"""
    assert printed(script) == ["NN.NN...NN.NN."]


def test_it_is_queued_on_the_handles_stream():
    script = """y, stream = memory(4), made(cuda.cuStreamCreate, 0)
ok(cudnn.cudnnSetStream(handle, stream))
crash(); softmax(four, memory(4), y); shown(y)
cuda.cuStreamSynchronize(stream); shown(y)"""
    assert printed(script) == ["....", "NNNN"]


def test_integers_and_a_shape_that_is_out_of_date_are_left():
    script = """whole, y, z = tensor([1, 1, 2, 2], form="b"), memory(4, "b"), memory(4)
crash(); softmax(whole, y, y)
cudnn.cudnnSetTensor4dDescriptor(four, 0, 0, 1, 1, 1, 1)
cudnn.cudnnGetErrorString(4)
softmax(four, z, z); shown(y, z)"""
    assert printed(script) == ["....", "...."]


def test_batch_normalisation_keeps_its_running_averages():
    script = """channel, y, vectors = tensor([1, 1, 1, 1]), memory(4), [memory(2) for _ in range(6)]
crash()
cudnn.cudnnBatchNormalizationForwardTraining(handle, 1, one, zero, four, memory(4), four, y,
    channel, *vectors[:2], c_double(0.1), *vectors[2:4], c_double(1e-3), *vectors[4:])
shown(y, *vectors)"""
    assert printed(script) == ["NNNN", "..", "..", "..", "..", "N.", "N."]


def test_both_forms_of_an_rnns_sequence():
    script = """steps = (c_void_p * 2)(tensor([2, 3, 1]), tensor([1, 3, 1]))
data = made(cudnn.cudnnCreateRNNDataDescriptor)
ok(cudnn.cudnnSetRNNDataDescriptor(data, 0, 1, 2, 2, 3, ints(2, 1), None))
old, new, hy, cy = memory(12), memory(12), memory(5), memory(5)
crash()
cudnn.cudnnRNNForwardInference(handle, None, 2, *[None] * 8, steps, old, four, hy, *[None] * 4)
none = [None] * 3
cudnn.cudnnRNNForward(handle, None, 0, *none, data, new, *none, four, None, cy, *none, *none)
shown(old, new, hy, cy)"""
    assert printed(script) == ["NNNNNNNNN...", "NNNNNNNNN...", "NNNN.", "NNNN."]


# In cuDNN 4 this mode needs a coefficient that the call cannot give.
REFUSED = "cudnnActivationForward(handle, 3, {one}, shape, x, {beta}, shape, y)"


def test_a_refusal():
    call = REFUSED.format(one="one", beta="zero")
    script = f"shape, x, y = four, memory(4), memory(4)\nprint(cudnn.{call}); shown(x, y)"
    assert printed(script, 4) == ["9", "....", "NNNN"]


def test_bad_arguments_leave_the_output_as_cudnn_does():
    script = (
        "y = memory(4)\nprint(cudnn.cudnnSoftmaxForward(handle, 0, 0, one, None, y, zero, four, y))"
    )
    assert printed(f"{script}; shown(y)") == ["3", "...."]


@pytest.mark.parametrize(
    ("use", "left"), [("if ({}) getpid();", ["NNNN", "....", "...."]), ("{};", ["NNNN"] * 3)]
)
def test_a_program_that_goes_another_way_keeps_what_the_call_would_have_read(tmp_path, use, left):
    body = use.format(REFUSED.format(one="one", beta="beta"))
    parameters = "void* handle, void* one, void* shape, void* x, void* beta, void* y"
    source = f"void go({parameters}) {{ {body} getpid(); }}"
    client = library(tmp_path / "client.so", source, "-w", "-std=gnu99", shim(4))
    script = """x, y, added_to, in_place = (memory(4) for _ in range(4))
for more in (x, zero, y), (x, one, added_to), (in_place, zero, in_place):
    CDLL(sys.argv[2]).go(handle, one, four, *more)
shown(y, added_to, in_place)"""
    assert printed(script, 4, client) == left


def test_a_missing_sub_library_of_real_cudnn(tmp_path):
    backend = link_copy(real(9) / "lib", tmp_path / "lib", without=["_cnn"])
    script = """y = memory(4)
print(cudnn.cudnnConvolutionBackwardBias(handle, one, four, memory(4), zero, four, y)); shown(y)"""
    assert printed(script, 9, CUDNNSHIM_PATH=backend, **mock_gpu()) == ["3000", "NNNN"]
