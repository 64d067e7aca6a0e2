"""JAX's ways into cuDNN. It compiles batch normalisation and the CTC loss itself."""

from functools import partial
from itertools import product

import jax
import numpy
from cases import run_all
from jax.experimental import rnn

GPU = jax.devices("gpu")[0]
# The input, the filter, and the options.
CONVOLUTIONS = {
    "3x3": ((8, 32, 28, 28), (64, 32, 3, 3), {"window_strides": (1, 1)}),
    "stem": ((4, 3, 96, 128), (64, 3, 7, 7), {"window_strides": (2, 2)}),
    "groups": (
        (8, 32, 28, 28),
        (64, 8, 3, 3),
        {"window_strides": (1, 1), "feature_group_count": 4},
    ),
    "3d": ((2, 8, 8, 16, 16), (16, 8, 3, 3, 3), {"window_strides": (1, 1, 1)}),
}


def with_gradients(function, dtype, *sizes):
    def both_ways(*operands):
        output, backward = jax.vjp(function, *operands)
        return backward(output)

    operands = [jax.device_put(numpy.zeros(each, dtype), GPU) for each in sizes]
    jax.block_until_ready(jax.jit(both_ways)(*operands))


def recur(ways):
    def network(x, h, c, weights):
        lengths = numpy.array([3, 7, 1, 5], numpy.int32)
        return rnn.lstm(x, h, c, weights, lengths, 48, 64, 2, 0.0, ways == 2)[0]

    state, weights = (2 * ways, 4, 64), rnn.get_num_params_in_lstm(48, 64, 2, ways == 2)
    with_gradients(network, "float32", (4, 7, 48), state, state, (weights,))


def all_cases():
    for (kind, (*sizes, options)), dtype in product(CONVOLUTIONS.items(), ("float32", "float16")):
        convolve = partial(jax.lax.conv_general_dilated, padding="SAME", **options)
        yield f"convolution/{kind}/{dtype}", partial(with_gradients, convolve, dtype, *sizes)
    for ways in (1, 2):
        yield f"rnn/ways={ways}", partial(recur, ways)


run_all(dict(all_cases()))
