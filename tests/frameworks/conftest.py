import ctypes.util

import pytest
from shipped import environment, package, venv_with


@pytest.fixture(scope="session")
def wheel():
    return package("_x86_64.whl")


@pytest.fixture(scope="session")
def with_shim(tmp_path_factory, wheel):
    """A Python that has the wheel and an environment's packages, and leaves that unchanged."""

    def python_of(name):
        base, root = environment(name) / "bin/python", tmp_path_factory.mktemp(name)
        return venv_with(root, wheel, base=base, flags=["--system-site-packages"])

    return python_of


@pytest.fixture(scope="session")
def gpu():
    """The argument that makes a program compute on the GPU."""
    if not ctypes.util.find_library("nvidia-ml"):
        pytest.skip("no NVIDIA driver")
    return "gpu"
