"""PyTorch. It prints its cuDNN, and with the argument `gpu` checks a network against the CPU."""

import copy
import sys
from pathlib import Path

if "activate" in sys.argv:
    import cudnnshim

    cudnnshim.activate()

import torch


def gradients(layers, x):
    convolution, norm, lstm = layers
    output, _ = lstm(norm(convolution(x)).flatten(2))
    return [output, *torch.autograd.grad(output.square().sum(), list(layers.parameters()))]


def error_on(device):
    torch.manual_seed(1)
    nn = torch.nn
    layers = nn.ModuleList([nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.LSTM(36, 8, 2)]).double()
    x = torch.randn(2, 3, 8, 8, dtype=torch.float64)
    actual = gradients(copy.deepcopy(layers).to(device), x.to(device))
    pairs = zip(gradients(layers, x), actual, strict=True)
    return torch.stack([(a - b.cpu()).abs().max() for a, b in pairs]).max().item()


print(f"version={torch.backends.cudnn.version()}")
error = error_on("cuda" if "gpu" in sys.argv else "cpu")
assert error < 1e-9, error
for line in Path("/proc/self/maps").read_text().splitlines():
    if "libcudnn" in line:
        print("mapped=" + line[line.find("/") :])
