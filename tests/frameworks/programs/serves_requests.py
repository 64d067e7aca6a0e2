"""serves_requests.py FRAMEWORK CAUSE REQUEST...: a server that turns each failure into an error."""

import ctypes
import sys
from collections import Counter

import numpy as np


def torch_requests():
    import torch

    x = torch.ones(2, 4, 8, 8, device="cuda")
    steps = torch.ones(3, 2, 4, device="cuda")
    convolution, norm = torch.nn.Conv2d(4, 4, 3).cuda(), torch.nn.BatchNorm2d(4).cuda()
    return {
        "convolution": lambda: convolution(x).sum().backward(),
        "norm": lambda: norm(x),
        "lstm": lambda: torch.nn.LSTM(4, 4).cuda()(steps),
    }


def onnxruntime_requests():
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    def request(node, shape, **weights):
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
        given = [numpy_helper.from_array(np.ones(v, "f"), k) for k, v in weights.items()]
        graph = helper.make_graph([node], "graph", [x], [y], given)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        sessions = []

        def answer():
            if not sessions:
                providers = ["CUDAExecutionProvider"]
                session = onnxruntime.InferenceSession(model.SerializeToString(), None, providers)
                if session.get_providers()[0] != providers[0]:
                    raise RuntimeError("it has fallen back to the CPU")
                session.disable_fallback()
                sessions.append(session)
            sessions[0].run(None, {"x": np.ones(shape, "f")})

        return answer

    node = helper.make_node
    lstm = node("LSTM", ["x", "w", "r"], ["y"], hidden_size=4)
    return {
        "convolution": request(node("Conv", ["x", "w"], ["y"]), (2, 4, 8, 8), w=(4, 4, 3, 3)),
        "norm": request(node("LRN", ["x"], ["y"], size=3), (2, 4, 8, 8)),
        "lstm": request(lstm, (3, 2, 4), w=(1, 16, 4), r=(1, 16, 4)),
    }


def tensorflow_requests():
    import tensorflow as tf

    tf.config.set_soft_device_placement(False)
    x, w, scale = tf.zeros((2, 8, 8, 4)), tf.zeros((3, 3, 4, 4)), tf.zeros(4)
    steps, state, weights = tf.zeros((3, 2, 4)), tf.zeros((1, 2, 4)), tf.zeros(160)
    network = {"input": steps, "input_h": state, "input_c": state, "params": weights}
    return {
        "convolution": lambda: tf.nn.conv2d(x, w, 1, "SAME"),
        "norm": lambda: tf.compat.v1.nn.fused_batch_norm(x, scale, scale),
        "lstm": lambda: tf.raw_ops.CudnnRNN(**network),
    }


def cupy_requests():
    import cupy
    from cupy import cudnn

    shapes = ((2, 4, 8, 8), (2, 4, 8, 8), (4, 4, 3, 3), (2, 4), (1, 2, 4), (160, 1, 1))
    x, y, w, steps, state, weights = (cupy.empty(each, "f") for each in shapes)
    geometry, lengths = ((1, 1), (1, 1), (1, 1), 1), np.array([2], np.int32)

    def lstm():
        states = cudnn.DropoutStates(None, 7)
        cudnn.rnn_forward_inference(states, 0, 2, state, state, weights, steps, lengths)

    options = {"auto_tune": False, "tensor_core": "auto"}
    return {
        "convolution": lambda: cudnn.convolution_forward(x, w, None, y, *geometry, **options),
        "norm": lambda: cudnn.softmax_forward(x, 1, 1),
        "lstm": lstm,
    }


def crash():
    cudnn, descriptor = ctypes.CDLL("libcudnn.so.8"), ctypes.c_void_p()
    cudnn.cudnnCreateFilterDescriptor(ctypes.byref(descriptor))
    cudnn.cudnnSetFilterNdDescriptor(descriptor, 0, 0, 4, ctypes.c_void_p(8))


requests = globals()[f"{sys.argv[1]}_requests"]()
requests = {name: request for name, request in requests.items() if name in sys.argv}
errors = Counter()
if "crash" in sys.argv:
    for request in requests.values():
        request()
    crash()
for name, request in requests.items():
    for _ in range(30):
        try:
            request()
        except Exception:
            errors[name] += 1
for name in requests:
    print(f"{name}={errors[name]}")
