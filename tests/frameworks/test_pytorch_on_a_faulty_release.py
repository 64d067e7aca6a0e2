"""PyTorch 2.3, which is told 8.9.7, on cuDNN 9.10.2 and the mock driver."""

import re

import pytest
from harness import ROOT, TOOL, real
from mock_gpu import cuda_12, kernels, logged
from shipped import environment

pytestmark = pytest.mark.frameworks


def trained_on(release):
    """The kernels in float and in half, and the engines of which PyTorch built a plan."""
    program = ROOT / "tests/frameworks/programs/torch_convolves_in_3d.py"
    done = logged(
        *(TOOL, "run", "--cudnn", real(release), "--"),
        *(environment("torch-2.3") / "bin/python", "-B", program),
        path=cuda_12(),
        CUDNN_FRONTEND_LOG_INFO=1,
        CUDNN_FRONTEND_LOG_FILE="stderr",
    )
    assert "[cudnnshim]" not in done.stderr
    single, _, half = done.stdout.rpartition("done torch.float32")
    launched = (" ".join(kernels(each.splitlines())) for each in (single, half))
    return *launched, set(re.findall(r"Conv\w+?_eng\d+", done.stderr))


def test_its_3d_convolutions_run_on_sound_engines():
    single, half, engines = trained_on("9.10")
    assert ("convolveNd" in single, "tf32" in single, "f16f16" in half) == (True, False, True)
    assert {"ConvFwd_eng22", "ConvBwdData_eng22"} <= engines
    assert not {"ConvFwd_eng23", "ConvBwdData_eng23"} & engines

    single, _, engines = trained_on("9")
    assert ("tf32" in single, "ConvFwd_eng23" in engines) == (True, True)
    assert "ConvBwdData_eng23" not in engines
