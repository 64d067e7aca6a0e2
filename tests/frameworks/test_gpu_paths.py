"""PyTorch and onnxruntime, both built for cuDNN 8, do on 9 what they do on their own."""

import pytest
from gpu_paths import assert_fix_brings_it_to_an_rtx_50, assert_same_through_the_shim, wheel_folders
from harness import real

pytestmark = pytest.mark.frameworks


def test_pytorch():
    functions = ("cudnnBackendExecute", "cudnnBatchNormalizationBackwardEx", "cudnnCTCLoss")
    assert_same_through_the_shim(
        "torch-2.3", "torch", (*functions, "cudnnRNNBackwardWeights"), own=[real(8) / "lib"]
    )


def test_onnxruntime():
    functions = ("cudnnConvolutionBiasActivationForward", "cudnnConvolutionBackwardData")
    functions += ("cudnnBatchNormalizationForwardInference", "cudnnRNNForward")
    name = "onnxruntime-1.18"
    assert_same_through_the_shim(name, "onnxruntime", functions, path=wheel_folders(name))


def test_onnxruntime_for_cuda_11_on_an_rtx_50(tmp_path):
    assert_fix_brings_it_to_an_rtx_50("onnxruntime-1.18", "onnxruntime", "3x3/float", tmp_path)
