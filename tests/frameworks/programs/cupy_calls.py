"""CuPy 12.3. It prints what cuDNN tells it, and with the argument `gpu` checks a convolution."""

import sys

import numpy
from cupy_backends.cuda.libs import cudnn


def status_of(function, *arguments):
    try:
        function(*arguments)
    except cudnn.CuDNNError as error:
        return f"{error.status} {str(error).split()[-1]}"
    return "0"


def descriptors():
    tensor = cudnn.createTensorDescriptor()
    layout = (cudnn.CUDNN_TENSOR_NHWC, cudnn.CUDNN_DATA_HALF)
    cudnn.setTensor4dDescriptor(tensor, *layout, 2, 3, 4, 5)
    print(f"tensor={cudnn.getTensor4dDescriptor(tensor)}")
    print(f"empty={status_of(cudnn.setTensor4dDescriptor, tensor, *layout, 0, 3, 4, 5)}")
    print(f"huge={status_of(cudnn.setTensor4dDescriptor, tensor, *layout, *[2**20] * 4)}")
    cudnn.destroyTensorDescriptor(tensor)

    convolution = cudnn.createConvolutionDescriptor()
    cudnn.setConvolution2dDescriptor_v5(convolution, 1, 1, 2, 2, 1, 1, 1, cudnn.CUDNN_DATA_FLOAT)
    cudnn.setConvolutionGroupCount(convolution, 3)
    print(f"groups={cudnn.getConvolutionGroupCount(convolution)}")
    cudnn.destroyConvolutionDescriptor(convolution)


def rnn_descriptors():
    # Without a GPU there is no handle. For these calls cuDNN accepts zeros in its place.
    zeros = numpy.zeros(1 << 20, "uint8")
    handle, rnn, dropout = (
        zeros.ctypes.data,
        cudnn.createRNNDescriptor(),
        cudnn.createDropoutDescriptor(),
    )
    kind = (cudnn.CUDNN_LINEAR_INPUT, cudnn.CUDNN_BIDIRECTIONAL, cudnn.CUDNN_LSTM)
    cudnn.setRNNDescriptor_v6(handle, rnn, 8, 1, dropout, *kind, 0, cudnn.CUDNN_DATA_FLOAT)
    cudnn.setRNNPaddingMode(rnn, cudnn.CUDNN_RNN_PADDED_IO_ENABLED)
    print(f"padding={cudnn.getRNNPaddingMode(rnn)}")
    x, shape = cudnn.createTensorDescriptor(), numpy.array([[2, 5, 1], [5, 1, 1]], "int32")
    cudnn.setTensorNdDescriptor(x, cudnn.CUDNN_DATA_FLOAT, 3, *(row.ctypes.data for row in shape))
    print(f"weights={cudnn.getRNNParamsSize(handle, rnn, x, cudnn.CUDNN_DATA_FLOAT)}")
    cudnn.destroyRNNDescriptor(rnn)


def convolution_error():
    import cupy.cudnn

    random = numpy.random.default_rng(1)
    x, w = random.normal(size=(2, 3, 8, 8)), random.normal(size=(4, 3, 3, 3))
    windows = numpy.lib.stride_tricks.sliding_window_view(x, (3, 3), axis=(2, 3))
    expected = numpy.einsum("nchwij,kcij->nkhw", windows, w)
    y = cupy.empty(expected.shape)
    shape = ((0, 0), (1, 1), (1, 1), 1)  # Padding, stride, dilation and groups.
    cupy.cudnn.convolution_forward(
        cupy.asarray(x), cupy.asarray(w), None, y, *shape, auto_tune=True, tensor_core="never"
    )
    return abs(y.get() - expected).max()


print(f"version={cudnn.getVersion()}")
descriptors()
rnn_descriptors()
if "gpu" in sys.argv:
    print(f"error={convolution_error()}")
