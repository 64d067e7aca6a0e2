"""Writes the C of each cuDNN operation of Theano 0.9 into the working folder. For Python 3.5."""

import sysconfig

import numpy
import theano
from theano.gof import CLinker, FunctionGraph, graph
from theano.sandbox import cuda

# Theano 0.9 sets these only once it has found a GPU.
cuda.type.NVCC_compiler = cuda.nvcc_compiler.NVCC_compiler
cuda.dnn_available.avail = True
cuda.dnn_version.v = (5110, 5110)

from theano.sandbox.cuda import dnn  # noqa: E402

x, y, z = (cuda.CudaNdarrayType((False,) * 4)() for _ in range(3))
convolution = dnn.GpuDnnConvDesc("valid")(theano.tensor.lvector(), theano.tensor.lvector())
window = ((2, 2), (2, 2), (0, 0))
normalised = dnn.GpuDnnBatchNorm("spatial")(x, y, z)
results = [
    dnn.GpuDnnConv()(x, y, z, convolution),
    dnn.GpuDnnConvGradW()(x, y, z, convolution),
    dnn.GpuDnnConvGradI()(x, y, z, convolution),
    dnn.GpuDnnPool()(x, *window),
    dnn.GpuDnnPoolGrad()(x, y, z, *window),
    dnn.GpuDnnSoftmax("bc01", "accurate", "channel")(x),
    dnn.GpuDnnSoftmaxGrad("bc01", "accurate", "channel")(x, y),
    dnn.GpuDnnBatchNormInference("spatial")(x, y, z, y, z),
    *dnn.GpuDnnBatchNormGrad("spatial")(x, y, z, *normalised[1:]),
]

for node in graph.io_toposort([x, y, z], results):
    if type(node.op).__module__ == dnn.__name__:
        alone = node.clone_with_new_inputs([variable.type() for variable in node.inputs])
        linker = CLinker().accept(FunctionGraph(alone.inputs, alone.outputs, clone=False))
        with open(type(node.op).__name__ + ".cpp", "w") as file:
            file.write(linker.get_dynamic_module().code())

print(
    sysconfig.get_path("include"),
    numpy.get_include(),
    *cuda.__path__,
    *theano.gof.__path__,
    sep="\n",
)
