"""onnxruntime's ways into cuDNN. Only its transposed convolution is a backward call."""

from functools import partial
from itertools import product

import numpy
import onnxruntime
from cases import run_all
from onnx import helper, numpy_helper

IMAGES = (4, 32, 14, 14)
# The operator, its attributes, and the sizes of its input and its weights.
CONVOLUTIONS = {
    "3x3": ("Conv", {"pads": [1] * 4}, IMAGES, (64, 32, 3, 3), (64,)),
    "depthwise": ("Conv", {"group": 32}, IMAGES, (32, 1, 3, 3), (32,)),
    "1d": ("Conv", {"pads": [1, 2], "dilations": [2]}, (1, 80, 3000), (128, 80, 3)),
    "3d": ("Conv", {}, (1, 8, 8, 16, 16), (16, 8, 3, 3, 3), (16,)),
    "transposed": ("ConvTranspose", {"strides": [2, 2]}, IMAGES, (32, 16, 4, 4), (16,)),
}
LAYERS = {
    "batch-norm": ("BatchNormalization", {}, IMAGES, *[(32,)] * 4),
    "instance-norm": ("InstanceNormalization", {}, IMAGES, (32,), (32,)),
    "max-pool": ("MaxPool", {"kernel_shape": [3, 3], "strides": [2, 2]}, IMAGES),
    "average-pool": ("AveragePool", {"kernel_shape": [3, 3], "pads": [1] * 4}, IMAGES),
    "lrn": ("LRN", {"size": 5}, IMAGES),
    "reduce": ("ReduceL2", {"axes": [1, 3]}, IMAGES),
}
GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}


def infer(dtype, operator, attributes, sizes, *weights, then=None, lengths=None, **options):
    arrays = {f"w{i}": numpy.ones(each, dtype) for i, each in enumerate(weights)}
    inputs = {"x": numpy.ones(sizes, dtype)}
    names = ["x", *arrays]
    if lengths:
        inputs["lengths"] = numpy.array(lengths, numpy.int32)
        names.append("lengths")
    nodes = [helper.make_node(operator, names, ["t" if then else "y"], **attributes)]
    nodes += [helper.make_node(then, ["t"], ["y"])] if then else []

    def described(name, array, shape):
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, kind, shape)

    graph = helper.make_graph(
        nodes,
        operator,
        [described(name, array, array.shape) for name, array in inputs.items()],
        [described("y", inputs["x"], None)],
        [numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [("CUDAExecutionProvider", options)]
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings, providers)
    session.disable_fallback()
    session.run(None, inputs)


def all_cases():
    for dtype in ("float32", "float16", "float64"):
        for kind, search in product(CONVOLUTIONS, ("EXHAUSTIVE", "HEURISTIC", "DEFAULT")):
            case = partial(infer, dtype, *CONVOLUTIONS[kind], cudnn_conv_algo_search=search)
            yield f"convolution/{kind}/{dtype}/{search}", case
        yield f"convolution/fused/{dtype}", partial(infer, dtype, *CONVOLUTIONS["3x3"], then="Relu")
        yield (
            f"convolution/no-tf32/{dtype}",
            partial(infer, dtype, *CONVOLUTIONS["3x3"], use_tf32=0),
        )
        for kind, layer in LAYERS.items():
            yield f"{kind}/{dtype}", partial(infer, dtype, *layer)
        for cell, ways, lengths in product(GATES, (1, 2), (None, [3, 7, 1, 5], [3, 0, 7, 5])):
            attributes = {"hidden_size": 64, "direction": ("forward", "bidirectional")[ways - 1]}
            attributes |= {"linear_before_reset": 1} if cell == "GRU" else {}
            rows = 64 * GATES[cell]
            sizes = ((7, 4, 48), (ways, rows, 48), (ways, rows, 64), (ways, 2 * rows))
            name = f"rnn/{cell}/{dtype}/ways={ways}/shortest={min(lengths or [7])}"
            yield name, partial(infer, dtype, cell, attributes, *sizes, lengths=lengths)


run_all(dict(all_cases()))
