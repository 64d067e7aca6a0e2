"""The calls that Chainer made through CuPy's cuDNN module."""

from functools import partial
from itertools import product

import cupy
import numpy
from cases import run_all
from cupy import cudnn
from cupy.cuda import cudnn as api


def convolve(dtype, rank, groups, auto_tune):
    shapes = ((4, 32, *[12] * rank), (64, 32 // groups, *[3] * rank), (4, 64, *[12] * rank))
    x, w, y = (cupy.empty(each, dtype) for each in shapes)
    geometry = (*[(1,) * rank] * 3, groups)
    options = {"auto_tune": auto_tune, "tensor_core": "auto"}
    cudnn.convolution_forward(x, w, cupy.empty(64, dtype), y, *geometry, **options)
    cudnn.convolution_backward_data(w, y, None, x, *geometry, deterministic=False, **options)
    cudnn.convolution_backward_filter(x, y, w, *geometry, deterministic=True, **options)


def normalise(dtype):
    x = cupy.empty((8, 32, 28, 28), dtype)
    scale, bias, mean, variance = (cupy.empty(32, dtype) for _ in range(4))
    mode = (True, api.CUDNN_BATCHNORM_SPATIAL, False)
    y, saved_mean, saved_inverse = cudnn.batch_normalization_forward_training(
        x, scale, bias, mean, variance, None, None, 1e-5, 0.9, *mode
    )
    cudnn.batch_normalization_backward(x, scale, y, saved_mean, saved_inverse, 1e-5, *mode)


def recur(dtype, cell, gates):
    lengths = numpy.array([4, 3, 3, 1], numpy.int32)
    network = (cudnn.DropoutStates(None, 7), api.CUDNN_UNIDIRECTIONAL, cell)
    x, h = cupy.empty((11, 48), dtype), cupy.empty((1, 4, 64), dtype)
    c = h if cell == api.CUDNN_LSTM else None
    w = cupy.empty((gates * 64 * (48 + 64 + 2), 1, 1), dtype)
    reserve, _, _, y = cudnn.rnn_forward_training(*network, h, c, w, x, lengths)
    cudnn.rnn_backward_data(*network, h, c, w, x, y, reserve, h, c, y, lengths)
    cudnn.rnn_backward_weights(*network, x, h, y, w, reserve, lengths)


def ctc_loss():
    scores = cupy.empty((50, 2, 20), "float32")
    arrays = [numpy.array(each, numpy.int32) for each in ([1, 2, 3], [2, 1], [50, 50])]
    labels = [each.ctypes.data for each in arrays]
    loss, algo = api.createCTCLossDescriptor(), api.CUDNN_CTC_LOSS_ALGO_DETERMINISTIC
    api.setCTCLossDescriptor(loss, api.CUDNN_DATA_FLOAT)
    described = cudnn.create_tensor_nd_descriptor(scores)
    tensor = described.value
    space = cupy.empty(1 << 20, "uint8")
    costs, gradients = cupy.empty(2, "float32"), cupy.empty_like(scores)
    outputs = (costs.data.ptr, tensor, gradients.data.ptr)
    settings = (algo, loss, space.data.ptr, space.size)
    api.CTCLoss(cudnn.get_handle(), tensor, scores.data.ptr, *labels, *outputs, *settings)


def all_cases():
    for dtype in ("float32", "float16", "float64"):
        for rank, groups, tunes in product((2, 3), (1, 4), (False, True)):
            case = partial(convolve, dtype, rank, groups, tunes)
            yield f"convolution/{rank}/{dtype}/groups={groups}/tunes={tunes}", case
        yield f"batch-norm/{dtype}", partial(normalise, dtype)
        for cell, gates in ((api.CUDNN_LSTM, 4), (api.CUDNN_GRU, 3), (api.CUDNN_RNN_TANH, 1)):
            yield f"rnn/{cell}/{dtype}", partial(recur, dtype, cell, gates)
    yield "ctc", ctc_loss


run_all(dict(all_cases()))
