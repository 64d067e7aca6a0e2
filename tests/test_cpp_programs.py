"""The tests that are written in C++, which CTest knows how to start."""

import pytest
from harness import BUILD, run


@pytest.mark.parametrize(
    "preset",
    [
        "linux",
        pytest.param("windows", marks=pytest.mark.windows),
        pytest.param("aarch64", marks=pytest.mark.aarch64),
    ],
)
def test_ctest(preset):
    options = {"WINEPREFIX": BUILD / "wine", "WINEDEBUG": "-all"}
    run("ctest", "--test-dir", BUILD / preset, "--output-on-failure", "--no-tests=error", **options)
