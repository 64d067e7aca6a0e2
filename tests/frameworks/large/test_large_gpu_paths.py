"""More frameworks do through the shim on cuDNN 9 what they do on their own, on the mock driver."""

import pytest
from gpu_paths import (
    FAILING,
    assert_a_server_outlives,
    assert_fix_brings_it_to_an_rtx_50,
    assert_same_through_the_shim,
    wheel_folders,
)
from harness import real
from mock_gpu import cuda_12
from shipped import environment

OF_CUDNN_8 = "clients-cudnn8"
CONVOLUTIONS = [f"cudnnConvolution{way}" for way in ("Forward", "BackwardData", "BackwardFilter")]


def test_pytorch_for_cudnn_7():
    functions = ("cudnnBatchNormalizationBackwardEx", "cudnnRNNBackwardWeights", "cudnnCTCLoss")
    assert_same_through_the_shim("torch-1.10", "torch", (*CONVOLUTIONS, *functions), gpu=75)


@pytest.mark.parametrize("gpu", [86, 90, 120])
def test_a_current_pytorch_on_its_own_cudnn_9(gpu):
    (own,) = environment("torch-current").glob("lib/python3.??/site-packages/nvidia/cudnn")
    functions = ("cudnnBackendExecute", "cudnnRNNBackwardWeights_v8", "cudnnCTCLoss")
    assert_same_through_the_shim("torch-current", "torch", functions, nine=own, gpu=gpu, cuda=13020)


def test_tensorflow():
    functions = ("cudnnBackendExecute", "cudnnBatchNormalizationBackwardEx", "cudnnCTCLoss")
    assert_same_through_the_shim(OF_CUDNN_8, "tensorflow", functions)


def test_tensorflow_for_cuda_11_is_refused_on_an_rtx_50_until_it_is_fixed(tmp_path):
    assert assert_fix_brings_it_to_an_rtx_50(
        "tensorflow-2.14", "tensorflow", "convolution", tmp_path
    )


def test_jax():
    assert_same_through_the_shim(OF_CUDNN_8, "jax", ["cudnnBackendExecute"])


def test_ctranslate2():
    functions, path = ["cudnnConvolutionBiasActivationForward"], wheel_folders(OF_CUDNN_8)
    assert_same_through_the_shim(OF_CUDNN_8, "ctranslate2", functions, path=path)


def test_cupy(tmp_path):
    functions = ("cudnnBatchNormalizationBackwardEx", "cudnnRNNBackwardWeights", "cudnnCTCLoss")
    own = [real(8) / "lib", *cuda_12()]
    assert_same_through_the_shim(
        "cupy", "cupy", (*CONVOLUTIONS, *functions), own=own, CUPY_CACHE_DIR=tmp_path
    )


@pytest.mark.parametrize("cause", FAILING)
def test_a_server_outlives_its_failing_requests(tmp_path_factory, cause):
    assert_a_server_outlives(cause, "cupy", "cupy", tmp_path_factory.mktemp("cupy"))
    # TensorFlow itself aborts when it cannot make a descriptor of the legacy API.
    folder = tmp_path_factory.mktemp("tensorflow")
    assert_a_server_outlives(cause, OF_CUDNN_8, "tensorflow", folder, ["convolution"])
