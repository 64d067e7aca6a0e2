"""Releases that compute wrongly: the warning at a call, the doctor's word, and the advice.

The backend has the descriptors of real cuDNN 9 and another version number, and computes nothing.
"""

import json
import sys

import pytest
from harness import NVML, ROOT, library, real, run, shim, tool

HALF, TF32 = "pytorch/issues/163539", "pytorch/pull/167024"
CUBE = "4,2,1,3,3"


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    folder, lib = tmp_path_factory.mktemp("relabelled"), real(9) / "lib"
    parts = [lib / f"libcudnn_{part}.so.9" for part in ("graph", "ops", "cnn")]
    source = (ROOT / "tests/stand_ins/relabelled.c").read_text()
    file = library(
        folder / "relabelled.so", source, "-Wl,--no-as-needed", *parts, f"-Wl,-rpath,{lib}"
    )
    return file.rename(folder / "libcudnn_graph.so.9").parent


@pytest.fixture
def warnings(backend):
    def of(level, *convolution, version=91002, gpus="90", **variables):
        done = run(
            sys.executable,
            "-IS",
            ROOT / "tests/shim/adapters/convolve.py",
            shim(level),
            *convolution,
            CUDNNSHIM_PATH=backend,
            FAKE_VERSION=version,
            FAKE_GPUS=gpus,
            FAKE_CUDA=12080,
            LD_LIBRARY_PATH=NVML,
            **variables,
        )
        return [
            fault for line in done.stderr.splitlines() for fault in (HALF, TF32) if fault in line
        ]

    return of


LEGACY = ["Forward", "BackwardData", "BackwardFilter", "BiasActivationForward"]


@pytest.mark.parametrize("call", [*LEGACY, "graph", "graph data", "graph filter"])
def test_each_way_to_a_convolution_warns_once_unless_the_client_knows_the_version(warnings, call):
    assert warnings(8, call, "half", CUBE) == [HALF]
    assert warnings(9, call, "half", CUBE, CUDNNSHIM_VERSION="9.20") == [HALF]
    assert warnings(9, call, "half", CUBE) == []
    if call in LEGACY:
        assert warnings(7, call, "half", CUBE) == [HALF]


@pytest.mark.parametrize("call", ["Forward", "graph"])
def test_only_the_convolutions_that_a_fault_covers(warnings, call):
    for convolution, expected in (
        (("bfloat16", CUBE), [HALF]),
        (("float", "4,2,1,1,1"), [TF32]),
        (("float", CUBE, "nhwc"), [TF32]),
        (("half", CUBE, "nhwc"), []),
        (("half", "4,2,1,1,1"), []),
        (("half", "4,2,3,3"), []),
        (("float", "4,2,3,3"), []),
        (("double", CUBE), []),
    ):
        assert warnings(8, call, *convolution) == expected, convolution


def test_tf32_is_warned_of_only_where_it_can_be_used(warnings):
    convolution = ("Forward", "float", CUBE)
    assert warnings(8, *convolution, "fma") == []
    assert warnings(8, *convolution, gpus="61") == []
    assert warnings(8, *convolution, gpus="61,80") == [TF32]
    assert warnings(8, *convolution, NVIDIA_TF32_OVERRIDE=0) == []
    assert warnings(7, *convolution) == []
    assert warnings(7, *convolution, CUDNNSHIM_TF32="on") == [TF32]


@pytest.mark.parametrize(
    ("data", "fault", "releases"),
    [("half", HALF, (90701, 90800, 91400, 91500)), ("float", TF32, (91001, 91002, 91501, 91600))],
)
def test_only_the_releases_that_have_it(warnings, data, fault, releases):
    said = [warnings(8, "Forward", data, CUBE, version=release) for release in releases]
    assert said == [[], [fault], [fault], []]


def test_on_a_sound_release_the_call_is_not_adapted(backend):
    def backend_calls(version):
        script = ROOT / "tests/shim/adapters/convolve.py"
        variables = {"CUDNNSHIM_PATH": backend, "FAKE_VERSION": version, "CUDNNSHIM_TRACE": "text"}
        return run(
            sys.executable, script, shim(8), "Forward", "half", "4,2,3,3", **variables
        ).stderr

    assert "cudnnGetConvolutionMathType" in backend_calls(91002)
    assert "cudnnGetConvolutionMathType" not in backend_calls(91600)


@pytest.mark.parametrize(
    ("gpus", "cuda", "pip", "conda"),
    [
        ("90", 13000, '"nvidia-cudnn-cu13>=9.16"', '"cudnn>=9.16"'),
        ("75", 12040, '"nvidia-cudnn-cu12>=9.15"', '"cudnn>=9.15"'),
        ("61", 12040, '"nvidia-cudnn-cu12<9.8"', '"cudnn<9.8"'),
        ("86", 11080, '"nvidia-cudnn-cu11<9.8"', '"cudnn<9.8"'),
        ("37", 11040, '"nvidia-cudnn-cu11<8.8"', '"cudnn<8.8"'),
    ],
)
def test_the_advice_admits_no_release_with_a_fault(gpus, cuda, pip, conda):
    report = tool("doctor", "--json", "--no-gpu-test", path=[NVML], FAKE_GPUS=gpus, FAKE_CUDA=cuda)
    fits = json.loads(report.stdout)["machine"]["fits"]
    assert (fits["pip"], fits["conda"].split()[0]) == (pip, conda)


@pytest.mark.parametrize(
    ("release", "gpus", "faults"),
    [("9.10.2", "90", [HALF, TF32]), ("9.10.2", "61", [HALF]), ("9.16.0", "90", [])],
)
def test_the_doctor_names_each_fault_that_concerns_the_gpu(tmp_path, release, gpus, faults):
    base = library(tmp_path / "libcudnn_graph.so.9", "int cudnnGetVersion(void) { return 0; }")
    base.symlink_to(base.rename(tmp_path / f"libcudnn_graph.so.{release}"))
    report = tool("doctor", "--json", tmp_path, path=[NVML], FAKE_GPUS=gpus, FAKE_CUDA=12080)
    findings = json.loads(report.stdout)["findings"]
    notes = [finding["cause"] for finding in findings if finding["severity"] == "note"]
    assert [fault for note in notes for fault in (HALF, TF32) if fault in note] == faults
