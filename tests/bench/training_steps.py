"""training_steps.py NETWORK STEPS [benchmark]: trains in PyTorch, for training.py.

Prints the processor milliseconds of the first step, and the median of the later ones. Under
callgrind, COUNTING names a library whose two functions start and stop the count.
"""

import ctypes
import os
import statistics
import sys
import time

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.long_way = nn.Sequential(
            *normalised(inputs, outputs, 3, stride), nn.ReLU(), *normalised(outputs, outputs, 3, 1)
        )
        self.short_way = nn.Sequential(*normalised(inputs, outputs, 1, 2) if stride > 1 else ())

    def forward(self, x):
        return torch.relu(self.long_way(x) + self.short_way(x))


class Lstm(nn.LSTM):
    def forward(self, x):
        return super().forward(x)[0]


def normalised(inputs, outputs, size, stride):
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)


def resnet():
    blocks = Block(16, 16, 1), Block(16, 32, 2), Block(32, 64, 2)
    return nn.Sequential(*normalised(3, 16, 3, 1), nn.ReLU(), *blocks), (32, 3, 32, 32)


def lstm():
    return Lstm(128, 256, num_layers=2), (32, 16, 128)


def main():
    torch.backends.cudnn.benchmark = "benchmark" in sys.argv
    network, sizes = {"resnet": resnet, "lstm": lstm}[sys.argv[1]]()
    network.cuda()
    batch = torch.empty(sizes, device="cuda")

    def step():
        start = time.process_time()
        network(batch).square().mean().backward()
        with torch.no_grad():
            for weights in network.parameters():
                weights.sub_(weights.grad, alpha=0.1)
        network.zero_grad()
        return (time.process_time() - start) * 1000

    first, *_ = step(), step(), step()
    counting = ctypes.CDLL(os.environ["COUNTING"]) if "COUNTING" in os.environ else None
    if counting:
        counting.start()
    later = [step() for _ in range(int(sys.argv[2]))]
    if counting:
        counting.stop()
    print(first, statistics.median(later), flush=True)


main()
