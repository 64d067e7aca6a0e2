"""`cudnnshim selftest`: on the CPU stand-in, on the mock driver, and with nothing to compute on."""

import json
import shutil
import sys

import pytest
from harness import (
    BUILD,
    CPU_CUDNN,
    CPU_DRIVER,
    NINE_DLLS,
    NVML,
    ROOT,
    real,
    report_of,
    run,
    tool,
    windows,
    windows_tool,
)
from mock_gpu import cuda_12, mock_gpu

from symbols.coverage import read_coverage
from symbols.plan import Planner
from symbols.registry import DATA, LEVELS, Registry

# Adapters that take a handle and compute nothing. Any other must be in a case that passes.
HOST_SIDE = (
    "AlgorithmMaxCount",
    "AlgorithmSpaceSize",
    "SaveAlgorithm",
    "RestoreAlgorithm",
    "GetRNNDescriptor",
    "GetRNNProjectionLayers",
    "RNNGetClip",
    "QueryRuntimeError",
)


def selftest(*words, path=(CPU_DRIVER,), **variables):
    return tool("selftest", *words, path=path, **{"CUDNNSHIM_PATH": CPU_CUDNN} | variables)


def results(report):
    return {row["family"]: row["result"] for row in report["rows"]}


def adapters_with_a_handle(level):
    libraries = Planner(Registry.load(DATA)).libraries()
    library = next(each for each in libraries if each.level == level and not each.extended)
    return {
        name
        for name, export in library.exports.items()
        if export.treatments[9].kind == "adapt"
        and export.function.parameter_list.startswith("cudnnHandle_t")
        and not any(word in name for word in HOST_SIDE)
    }


# One run of each level serves all of this, because it takes seconds.
@pytest.mark.parametrize("level", LEVELS)
def test_every_compute_adapter_is_right_on_the_cpu_stand_in(level):
    report = report_of(selftest("--json", "--bench", "--level", level), 0)
    assert (report["result"], report["device"], report["gpu"]) == ("passed", "cpu_stand_in", None)

    rows = {row["family"]: row for row in report["rows"]}
    assert ("rnn-published-sums" in rows) == (5 <= level <= 8)
    if level >= 8:
        assert rows.pop("graph-api")["result"] == "not_computed"
    for row in rows.values():
        assert (row["result"], row["skipped"]) == ("passed", []), row
        assert 0 < row["worst"]["error"] <= row["worst"]["limit"]

    called = {name for row in rows.values() for name in row["functions"]}
    adapters = adapters_with_a_handle(level)
    assert adapters - called == set()
    recorded = {name for name, at in read_coverage(DATA, "cpu_stand_in").items() if level in at}
    assert called == recorded, "record the run as docs/testing.md says"

    computing = ("cudnnConvolution", "cudnnRNNForward", "cudnnRNNBackward")
    timed = {entry["function"] for entry in report["bench"]}
    assert timed == {name for name in adapters if name.startswith(computing)}
    assert all(min(e["microseconds"], e["native_microseconds"]) > 0 for e in report["bench"])


def test_the_text_says_that_the_stand_in_is_no_gpu():
    done = selftest("--level", 4, "--bench")
    lines = done.stdout.splitlines()
    assert lines[1].startswith("GPU:    none. This is the CPU stand-in")
    assert lines[-1].startswith("Passed on the CPU stand-in, not on a GPU.")
    assert "small layers on the CPU" in done.stdout and "at most 1%" not in done.stdout


def test_a_gpu_its_driver_and_cudnn_head_the_report(tmp_path):
    driver = (CPU_DRIVER / "libcuda.so.1").read_bytes()
    name = b"the CPU stand-in, which is no GPU"
    driver = driver.replace(name, b"Made-up GPU".ljust(len(name), b"\0"))
    (tmp_path / "libcuda.so.1").write_bytes(driver.replace(b"CpuStandIn", b"IsNotHere_"))
    done = selftest("--level", 9, path=[tmp_path, NVML], FAKE_GPUS="80", FAKE_CUDA=13000)
    lines = done.stdout.splitlines()
    assert lines[1] == "GPU:    Made-up GPU, compute capability 8.0"
    assert lines[2].startswith("Driver: 470.82, for CUDA ")
    assert lines[3].startswith("cuDNN:  9.") and f"at {CPU_CUDNN}" in lines[3]
    assert lines[-1] == "Passed. Rows: 9 right, 0 wrong, 1 not computed."


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("idles", "y is not a number"),
        ("fails", "cudnnPoolingForward returned CUDNN_STATUS_INTERNAL_ERROR"),
        ("crashes", "SIGILL"),
        ("kills", "the process ended with signal 9"),
    ],
)
def test_a_faulty_cudnn_fails_its_row_and_the_others_still_run(fault, words):
    done = selftest("--json", "--level", 4, CPU_CUDNN_FAULT=f"cudnnPoolingForward:{fault}")
    report = report_of(done, 1)
    others = results(report)
    assert (report["result"], others.pop("pooling")) == ("failed", "failed")
    assert set(others.values()) == {"passed"} and "tf32-control" in others
    failure = next(row for row in report["rows"] if row["failures"])["failures"][0]
    assert "CUDNN_POOLING_MAX, float" in failure["case"] and words in failure["reason"]


def test_wrong_numbers_are_shown_with_their_case():
    done = selftest("--level", 4, CPU_CUDNN_FAULT="cudnnAddTensor:idles")
    assert done.returncode == 1
    assert "spatial, float: the running mean is off by " in done.stdout
    assert done.stdout.splitlines()[-1].startswith("FAILED")


def test_where_kernels_compute_nothing_it_fails_and_still_makes_the_backward_calls():
    machine = mock_gpu(path=cuda_12()) | {"CUDNNSHIM_PATH": real(9)}
    report = report_of(tool("selftest", "--json", "--level", 7, **machine), 1)
    assert set(results(report).values()) == {"failed"}
    first = {row["family"]: row["failures"][0]["reason"] for row in report["rows"]}
    for family, quantities in {"convolution": "y dx dw", "rnn": "y dx", "pooling": "y dx"}.items():
        wrong = [each.split()[0] for each in first[family].split("; ")]
        assert set(quantities.split()) <= set(wrong), first[family]


def test_a_crash_while_starting_is_a_failure():
    report = report_of(selftest("--json", CPU_CUDNN_FAULT="cudnnCreate:crashes"), 1)
    assert [row["level"] for row in report["rows"] if row["failures"]] == list(LEVELS)
    assert "passed" not in {row["result"] for row in report["rows"]}


def test_the_callers_tf32_settings_change_no_verdict():
    done = selftest("--json", "--level", 4, CUDNNSHIM_TF32="on", NVIDIA_TF32_OVERRIDE=0)
    rows = results(report_of(done, 0))
    assert (rows["no-tf32"], rows["tf32-control"]) == ("passed", "not_computed")


def assert_nothing_was_computed(start, reason):
    text = start()
    assert text.returncode == 3, text.stdout + text.stderr
    assert reason in text.stdout and "pass" not in text.stdout.lower()
    report = report_of(start("--json"), 3)
    assert {report["result"], *(row["result"] for row in report["rows"])} == {"not_computed"}
    return report


def test_without_a_gpu_nothing_passes():
    report = assert_nothing_was_computed(
        lambda *words: selftest("--bench", *words, path=(), CUDNNSHIM_PATH=real(9)),
        "this machine has no NVIDIA driver",
    )
    assert (report["device"], report["bench"]) == ("none", [])
    assert [cudnn["level"] for cudnn in report["cudnn"]] == list(LEVELS)


@pytest.mark.windows
def test_without_a_gpu_nothing_passes_on_windows():
    report = assert_nothing_was_computed(
        lambda *words: windows_tool(
            "selftest", "--level", 7, *words, CUDNNSHIM_PATH=windows(NINE_DLLS)
        ),
        "this machine has no NVIDIA driver",
    )
    assert (report["system"], report["cudnn"][0]["version"][:2]) == ("windows", "9.")


@pytest.mark.parametrize(
    ("cudnn", "reason"),
    [(BUILD / "linux/tests/fake7", "too old for a program"), (real(9), "cudnnCreate returned")],
)
def test_a_level_that_cannot_start_says_why(cudnn, reason):
    assert_nothing_was_computed(
        lambda *words: selftest("--level", 8, *words, CUDNNSHIM_PATH=cudnn), reason
    )


@pytest.mark.parametrize("words", [("--level", 3), ("--level", "seven"), ("--gpu",), ("rnn",)])
def test_wrong_usage(words):
    done = selftest(*words)
    assert (done.returncode, done.stdout) == (2, "")


def test_a_report_is_recorded_for_its_own_device_and_only_if_it_passed(tmp_path):
    data = shutil.copytree(DATA, tmp_path / "data")
    rows = [
        {"level": 7, "result": "passed", "functions": ["cudnnIm2Col"]},
        {"level": 7, "result": "not_computed", "functions": ["cudnnBackendExecute"]},
        {"level": 8, "result": "passed", "functions": ["cudnnIm2Col"]},
    ]
    cudnn = [{"level": 7, "version": "9.1.0"}, {"level": 8, "version": "8.9.7"}]

    def record(result):
        report = {"result": result, "device": "cpu_stand_in", "cudnn": cudnn, "rows": rows}
        (tmp_path / "report").write_text(json.dumps(report))
        words = ("-m", "symbols.coverage", "--data", data, tmp_path / "report")
        return run(sys.executable, *words, cwd=ROOT, check=False)

    assert "only a run that passed" in record("failed").stderr
    assert record("passed").returncode == 0
    before, after = (read_coverage(folder, "cpu_stand_in") for folder in (DATA, data))
    assert [name for name, at in after.items() if 7 in at] == ["cudnnIm2Col"]
    assert after["cudnnRNNForwardTraining"] == before["cudnnRNNForwardTraining"] - {7}
    assert read_coverage(data, "gpu") == read_coverage(DATA, "gpu")


def test_the_reference():
    run(BUILD / "linux/tests/reference_tests")


@pytest.mark.parametrize(("fault", "right"), [("", 9), ("cudnnConvolutionForward:idles", 0)])
def test_the_example_computes_and_checks(fault, right):
    done = run(
        BUILD / "linux/examples/cudnn5_convolution",
        check=False,
        LD_LIBRARY_PATH=CPU_DRIVER,
        CUDNNSHIM_PATH=CPU_CUDNN,
        CPU_CUDNN_FAULT=fault,
    )
    assert "computed on the CPU stand-in, which is no GPU: " in done.stdout
    assert f"{right} of 9 outputs agree" in done.stdout
    assert done.returncode == (right != 9)
