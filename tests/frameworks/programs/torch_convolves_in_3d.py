"""Trains one convolution in each type, with and without PyTorch's search. Needs the mock driver."""

import itertools

import torch

for dtype, searches in itertools.product((torch.float32, torch.float16), (False, True)):
    torch.backends.cudnn.benchmark = searches
    # The plans of one shape are kept.
    x = torch.empty(2 + searches, 64, 16, 16, 16, dtype=dtype, device="cuda", requires_grad=True)
    w = torch.empty(64, 64, 3, 3, 3, dtype=dtype, device="cuda", requires_grad=True)
    y = torch.nn.functional.conv3d(x, w, padding=1)
    y.backward(torch.empty_like(y))
    print("done", dtype, flush=True)
