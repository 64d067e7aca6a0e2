"""A framework that raises an exception for each failure is never ended by the shim."""

import pytest
from gpu_paths import FAILING, assert_a_server_outlives

pytestmark = pytest.mark.frameworks


@pytest.mark.parametrize("cause", FAILING)
@pytest.mark.parametrize("name", ["torch-2.3", "onnxruntime-1.18"])
def test_a_server_outlives_its_failing_requests(tmp_path, name, cause):
    assert_a_server_outlives(cause, name, name.split("-")[0], tmp_path)
