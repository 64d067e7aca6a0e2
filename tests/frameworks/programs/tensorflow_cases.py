"""TensorFlow's ways into cuDNN. Each operation is placed on the GPU, or fails."""

from functools import partial
from itertools import product

import tensorflow as tf
from cases import run_all

tf.config.set_soft_device_placement(False)
# The function, the input, the filter, and the options.
CONVOLUTIONS = {
    "3x3": (tf.nn.conv2d, (8, 28, 28, 32), (3, 3, 32, 64), {"strides": 1}),
    "stem": (tf.nn.conv2d, (4, 96, 128, 3), (7, 7, 3, 64), {"strides": 2}),
    "groups": (tf.nn.conv2d, (8, 28, 28, 32), (3, 3, 8, 64), {"strides": 1, "dilations": 2}),
    "3d": (tf.nn.conv3d, (2, 8, 16, 16, 8), (3, 3, 3, 8, 16), {"strides": [1] * 5}),
}


def with_gradients(function, dtypes, *sizes):
    with tf.device("GPU:0"):
        operands = [tf.zeros(each, dtypes[min(i, len(dtypes) - 1)]) for i, each in enumerate(sizes)]
        with tf.GradientTape() as tape:
            tape.watch(operands)
            output = function(*operands)
        tape.gradient(output, operands)


def normalise(x, scale, bias):
    return tf.compat.v1.nn.fused_batch_norm(x, scale, bias)[0]


def recur(cell, dtype, lengths):
    with tf.device("GPU:0"):
        size = tf.raw_ops.CudnnRNNParamsSize(
            num_layers=2, num_units=64, input_size=48, T=dtype, S=tf.int32, rnn_mode=cell
        )

    def network(x, h, c, weights):
        arguments = {"input": x, "input_h": h, "input_c": c, "params": weights, "rnn_mode": cell}
        if lengths:
            return tf.raw_ops.CudnnRNNV3(**arguments, sequence_lengths=lengths)[0]
        return tf.raw_ops.CudnnRNN(**arguments)[0]

    with_gradients(network, [dtype], (7, 4, 48), (2, 4, 64), (2, 4, 64), size.numpy().reshape(1))


def ctc_loss():
    with tf.device("GPU:0"):
        tf.raw_ops.CTCLossV2(
            inputs=tf.zeros((50, 2, 20)),
            labels_indices=[[0, 0], [0, 1], [1, 0]],
            labels_values=[1, 2, 3],
            sequence_length=[50, 50],
        )


def all_cases():
    for dtype in (tf.float32, tf.float16):
        for kind, (function, *sizes, options) in CONVOLUTIONS.items():
            convolve = partial(function, padding="SAME", **options)
            yield (
                f"convolution/{kind}/{dtype.name}",
                partial(with_gradients, convolve, [dtype], *sizes),
            )
        case = partial(
            with_gradients, normalise, [dtype, tf.float32], (8, 28, 28, 32), (32,), (32,)
        )
        yield f"batch-norm/{dtype.name}", case
        for cell, lengths in product(("lstm", "gru", "rnn_tanh"), (None, [3, 7, 1, 5])):
            yield (
                f"rnn/{cell}/{dtype.name}/ragged={bool(lengths)}",
                partial(recur, cell, dtype, lengths),
            )
    yield "ctc", ctc_loss


run_all(dict(all_cases()))
