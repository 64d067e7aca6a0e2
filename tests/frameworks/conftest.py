import ctypes.util

import pytest
from shipped import package


@pytest.fixture(scope="session")
def wheel():
    return package("_x86_64.whl")


@pytest.fixture(scope="session")
def gpu():
    """The argument that makes a program compute on the GPU."""
    if not ctypes.util.find_library("nvidia-ml"):
        pytest.skip("no NVIDIA driver")
    return "gpu"
