"""PyTorch's ways into cuDNN, from 1.10 on."""

from functools import partial
from itertools import product

import torch
from cases import run_all
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

TYPES = {"float": torch.float32, "half": torch.float16, "double": torch.float64}
if torch.backends.cudnn.version() >= 8000:
    TYPES["bfloat16"] = torch.bfloat16

# The function, the input, the filter, and the options.
CONVOLUTIONS = {
    "3x3": (functional.conv2d, (8, 32, 28, 28), (64, 32, 3, 3), {"padding": 1}),
    "stem": (functional.conv2d, (4, 3, 96, 128), (64, 3, 7, 7), {"padding": 3, "stride": 2}),
    "1x1": (functional.conv2d, (8, 32, 14, 14), (128, 32, 1, 1), {}),
    "groups": (functional.conv2d, (8, 32, 28, 28), (64, 8, 3, 3), {"groups": 4, "dilation": 2}),
    "transposed": (functional.conv_transpose2d, (4, 32, 14, 14), (32, 16, 4, 4), {"stride": 2}),
    "1d": (functional.conv1d, (1, 80, 3000), (384, 80, 3), {"padding": 1}),
    "3d": (functional.conv3d, (2, 32, 8, 16, 16), (16, 32, 3, 3, 3), {"padding": 1}),
}
RNNS = {
    "plain": {},
    "both-ways": {"bidirectional": True, "dropout": 0.3},
    "batch-first": {"batch_first": True, "bias": False},
}


def tensor(sizes, dtype, is_channels_last=False):
    formats = {4: torch.channels_last, 5: torch.channels_last_3d} if is_channels_last else {}
    layout = formats.get(len(sizes), torch.contiguous_format)
    return torch.empty(sizes, dtype=dtype, device="cuda", memory_format=layout).requires_grad_()


def backward(output):
    output.backward(torch.empty_like(output))


def convolve(kind, dtype, is_channels_last, **flags):
    function, (batch, *sizes), weights, options = CONVOLUTIONS[kind]
    # PyTorch would take its choice for the same shape from a cache.
    batch += flags.get("benchmark", False)
    operands = (tensor(each, dtype, is_channels_last) for each in ((batch, *sizes), weights))
    with torch.backends.cudnn.flags(enabled=True, **flags):
        backward(function(*operands, **options))


def convolve_and_activate(dtype):
    x, w, bias = (tensor(each, dtype).detach() for each in ((8, 32, 28, 28), (32, 32, 3, 3), (32,)))
    torch.cudnn_convolution_add_relu(x, w, x, 1.0, bias, (1, 1), (1, 1), (1, 1), 1)


def normalise(sizes, dtype, is_channels_last, is_training):
    wide = torch.float64 if dtype == torch.float64 else torch.float32
    mean, variance, scale, bias = (tensor(sizes[1:2], wide) for _ in range(4))
    x = tensor(sizes, dtype, is_channels_last)
    backward(functional.batch_norm(x, mean.detach(), variance.detach(), scale, bias, is_training))


def recur(cell, dtype, is_packed, is_training, **options):
    network = cell(48, 64, num_layers=2, **options).to("cuda", dtype).train(is_training)
    x = tensor((7, 7, 48), dtype)
    if is_packed:
        x = pack_padded_sequence(x, [3, 7, 1, 5, 5, 2, 7], enforce_sorted=False)
    with torch.set_grad_enabled(is_training):
        output, _ = network(x)
    if is_training:
        backward(output[0] if is_packed else output)


def ctc_loss(lengths):
    targets = torch.ones(sum(lengths), dtype=torch.int32)
    scores = tensor((50, len(lengths), 20), torch.float32)
    backward(functional.ctc_loss(scores, targets, [50] * len(lengths), lengths, reduction="none"))


def sample_a_grid(dtype):
    image, grid = tensor((2, 3, 16, 16), dtype), tensor((2, 8, 8, 2), dtype)
    backward(functional.grid_sample(image, grid, align_corners=True))


def on_a_side_stream():
    with torch.cuda.stream(torch.cuda.Stream()):
        convolve("3x3", torch.float32, False)
        recur(torch.nn.LSTM, torch.float32, True, True)


def all_cases():
    for kind, (name, dtype), last in product(CONVOLUTIONS, TYPES.items(), (False, True)):
        yield f"convolution/{kind}/{name}/last={last}", partial(convolve, kind, dtype, last)
    flags = {"benchmark": True, "deterministic": True, "allow_tf32": False}
    for kind, name, flag in product(("3x3", "3d"), ("float", "half"), flags):
        case = partial(convolve, kind, TYPES[name], False, **{flag: flags[flag]})
        yield f"convolution/{kind}/{name}/{flag}", case
    for name in ("float", "half", "double"):
        dtype = TYPES[name]
        if name != "double":
            yield f"convolution/fused/{name}", partial(convolve_and_activate, dtype)
        yield f"grid/{name}", partial(sample_a_grid, dtype)
        for sizes, last, training in product(
            ((8, 32, 28, 28), (2, 32, 4, 8, 8)), (False, True), (False, True)
        ):
            case = partial(normalise, sizes, dtype, last, training)
            yield f"batch-norm/{len(sizes)}/{name}/last={last}/training={training}", case
        for cell, kind, (packed, training) in product(
            ("LSTM", "GRU", "RNN"), RNNS, ((False, True), (True, True), (True, False))
        ):
            case = partial(recur, getattr(torch.nn, cell), dtype, packed, training, **RNNS[kind])
            yield f"rnn/{cell}/{kind}/{name}/packed={packed}/training={training}", case
        yield (
            f"rnn/projection/{name}",
            partial(recur, torch.nn.LSTM, dtype, True, True, proj_size=32),
        )
    yield "ctc/plain", partial(ctc_loss, [10, 5, 8, 3])
    yield "ctc/empty-target", partial(ctc_loss, [10, 0, 8, 3])
    yield "stream", on_a_side_stream


run_all(dict(all_cases()))
