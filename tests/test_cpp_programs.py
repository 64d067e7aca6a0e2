"""The tests that are written in C++, which CTest knows how to start."""

import pytest
from harness import BUILD, run, wine


@pytest.mark.parametrize("preset", ["linux", pytest.param("aarch64", marks=pytest.mark.aarch64)])
def test_ctest(preset):
    run("ctest", "--test-dir", BUILD / preset, "--output-on-failure", "--no-tests=error")


@pytest.mark.windows
@pytest.mark.parametrize(
    ("name", "fake"), [("unit", 0), ("loading", 0), *(("forwarding", each) for each in (7, 8, 9))]
)
def test_on_windows(name, fake):
    """CTest's files have the paths of the machine that has built them, and name Wine."""
    folder = BUILD / "windows/tests"
    options = {"CUDNNSHIM_PATH": f"fake{fake}", "CUDNNSHIM_LOG": "off"} if fake else {}
    wine(folder / f"{name}_tests.exe", cwd=folder, **options)
