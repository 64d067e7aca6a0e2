"""Theano 1.0 compiles against cuDNN and calls it. With `gpu` it checks a convolution."""

import ctypes
import sys
import tempfile
import types

import numpy
import theano
from theano.gof import CLinker, FunctionGraph
from theano.gpuarray import GpuArrayType, dnn


def compile_convolutions(descriptor):
    # Theano compiles these only for a GPU that it knows, but needs nothing of it to do so.
    gpu = types.SimpleNamespace(kind=b"cuda", cudnn_handle=ctypes.c_void_p(1))
    theano.gpuarray.type._context_reg[None] = gpu
    for operation in (dnn.GpuDnnConv(), dnn.GpuDnnConvGradW(), dnn.GpuDnnConvGradI()):
        inputs = [*(GpuArrayType("float32", (False,) * 4)() for _ in range(3)), descriptor.type()]
        linker = CLinker().accept(FunctionGraph(inputs, [operation(*inputs)]))
        yield linker.compile_cmodule(tempfile.mkdtemp(dir=theano.config.compiledir))


def convolution_error():
    theano.gpuarray.use("cuda")
    random = numpy.random.default_rng(1)
    x, w = random.normal(size=(2, 3, 8, 8)), random.normal(size=(4, 3, 3, 3))
    expected = sum(
        numpy.einsum("nchw,kc->nkhw", x[:, :, i : i + 6, j : j + 6], w[:, :, i, j])
        for i, j in numpy.ndindex(3, 3)
    )
    actual = dnn.dnn_conv(theano.shared(x), theano.shared(w), conv_mode="cross").eval()
    return abs(numpy.asarray(actual) - expected).max()


print(f"version={dnn.version()}")
shape = theano.tensor.lvector()
descriptor = dnn.GpuDnnConvDesc("full", subsample=(2, 2))(shape)
print(f"descriptor={type(descriptor.eval({shape: [4, 3, 5, 5]})).__name__}")
if "gpu" in sys.argv:
    print(f"error={convolution_error()}")
else:
    print(f"compiled={len(list(compile_convolutions(descriptor)))}")
