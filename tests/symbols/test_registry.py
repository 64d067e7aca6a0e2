"""The registry against NVIDIA's headers and libraries, and the commands that keep it."""

import shutil
import sys

import pytest
from harness import BUILD, ROOT, dll_exports, elf_exports, real, run

from symbols.header_reader import read_headers
from symbols.registry import DATA, Registry

REAL_LEVELS = [*(pytest.param(old, marks=pytest.mark.releases) for old in (7, 8)), 9]


def symbols(*arguments, check=True):
    return run(sys.executable, "-m", "symbols", *arguments, cwd=ROOT, check=check)


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.fixture
def data(tmp_path):
    return shutil.copytree(DATA, tmp_path / "data")


def drop_lines(file, *words):
    lines = file.read_text().splitlines(keepends=True)
    kept = [line for line in lines if not all(word in line for word in words)]
    assert kept != lines
    file.write_text("".join(kept))


@pytest.mark.parametrize("level", REAL_LEVELS)
def test_our_header_declares_just_what_nvidias_does(level):
    nvidia = read_headers(real(level) / "include")
    assert len(nvidia.functions) > 200
    assert Registry.load().api(level) == nvidia
    assert read_headers(BUILD / f"linux/generated/v{level}/include") == nvidia


@pytest.mark.parametrize("level", REAL_LEVELS)
def test_the_registry_has_just_what_nvidia_exports(level):
    exported = elf_exports(real(level) / f"lib/libcudnn.so.{level}")
    assert exported == dict.fromkeys(Registry.load().exports(level), f"libcudnn.so.{level}")


@pytest.mark.windows
def test_nvidias_dll_exports_the_same():
    assert dll_exports(real("9-windows") / "bin/cudnn64_9.dll") == set(Registry.load().exports(9))


def test_importing_a_release_brings_back_what_the_registry_lacks(data):
    drop_lines(data / "functions.txt", "cudnnGnnAggSimpleForward")
    assert "1 new functions" in symbols("--data", data, "import", real(9) / "include").stdout
    assert contents(data) == contents(DATA)


@pytest.mark.parametrize(
    ("function", "why"),
    [
        ("cudnnSetFilterNdDescriptor_v4", "the backend has no"),
        ("cudnnSetPooling2dDescriptor", "the signature differs"),
        ("cudnnSetCallback", "an argument carries a status"),
        ("cudnnFindConvolutionForwardAlgorithm", "the layout of cudnnConvolutionFwdAlgoPerf_t"),
    ],
)
def test_a_function_with_no_treatment_fails_the_build(data, tmp_path, function, why):
    drop_lines(data / "treatments.txt", f"{function} ")
    done = symbols("--data", data, "generate", tmp_path / "out", check=False)
    assert done.returncode == 1
    assert any(function in line and why in line for line in done.stderr.splitlines())


def test_a_malformed_line_is_named(data):
    (data / "constants.txt").write_text("# comment\n4-12 CUDNN_X = 1\n")
    assert "constants.txt:2:" in symbols("--data", data, "compatibility", check=False).stderr


def test_the_compatibility_page_is_current():
    assert (ROOT / "docs/compatibility.md").read_text() == symbols("compatibility").stdout
