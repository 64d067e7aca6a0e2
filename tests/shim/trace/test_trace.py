"""CUDNNSHIM_TRACE, on real cuDNN wherever that can show it."""

import json
import os
import re
import subprocess
from collections import Counter

import pytest
from harness import BUILD, answers, calls, crash, healthy, real, run, shim, shim_dll, windows, wine

TRACED = BUILD / "linux/tests/traced"
LINE = re.compile(r"\[cudnnshim\] (\d+) ( *cudnn\w+\(.*\) -> .*) \(\d+\.\d{3} us\)")
CONVOLUTION = "convDesc={padA=[3,3] strideA=[2,2] dilationA=[1,1] mode=CUDNN_CROSS_CORRELATION"


def traced(*words, kind="text", backend=9, **options):
    return run(TRACED, *words, CUDNNSHIM_TRACE=kind, CUDNNSHIM_PATH=real(backend), **options)


def call_lines(text):
    """Each call without its thread, duration and addresses. Every other line must be a heading."""
    lines = [line for line in text.splitlines() if not line.startswith("[cudnnshim] process ")]
    return [re.sub(r"0x\w+", "ADDRESS", LINE.fullmatch(line)[2]) for line in lines]


def events_of(text):
    """Checks the Trace Event Format's array form, in which the last bracket is optional."""
    events = json.loads(text if text.rstrip().endswith("]") else text + "]")
    for event in events:
        types = {
            "name": str,
            "cat": str,
            "ph": str,
            "ts": float,
            "pid": int,
            "tid": int,
            "args": dict,
        }
        types |= {"X": {"dur": float}, "i": {"s": str}}[event["ph"]]
        assert {key: type(value) for key, value in event.items()} == types
    return events


def test_text_has_a_heading_and_one_line_per_call_and_changes_nothing(client):
    done = client(8, CUDNNSHIM_PATH=real(9), CUDNNSHIM_TRACE="Text")
    assert answers(done) == healthy(8907)
    assert re.match(r".*level 8 runs on cuDNN 9.29.0 .*, because it is the only one\n", done.stderr)
    lines = [line for line in call_lines(done.stderr) if not line.startswith(" ")]
    assert lines[2:] == [
        "cudnnGetVersion() -> 8907",
        "cudnnCreateTensorDescriptor() -> CUDNN_STATUS_SUCCESS, tensorDesc=ADDRESS",
        "cudnnSetTensor4dDescriptor(tensorDesc=ADDRESS, format=CUDNN_TENSOR_NCHW, "
        "dataType=CUDNN_DATA_FLOAT, n=0, c=1, h=1, w=1) -> CUDNN_STATUS_BAD_PARAM",
        'cudnnGetErrorString(status=CUDNN_STATUS_BAD_PARAM) -> "CUDNN_STATUS_BAD_PARAM"',
        "cudnnCreateLRNDescriptor() -> CUDNN_STATUS_SUCCESS, normDesc=ADDRESS",
    ]


@pytest.mark.parametrize("backend", [8, "9.2", 9])
def test_arrays_outputs_and_descriptors_are_shown_by_value(backend):
    text = "\n".join(call_lines(traced("descriptors", backend=backend).stderr))
    for piece in (
        "nbDims=4, dimA=[8,3,224,224], strideA=[150528,50176,224,1])",
        "=f32[64,3,7,7], nbDims=4) -> CUDNN_STATUS_SUCCESS, tensorOuputDimA=[8,64,112,112]",
        "(tensorDesc=f16[2,3,4,5]/[60,1,15,3]) -> CUDNN_STATUS_SUCCESS, size=240",
        "CUDNN_STATUS_SUCCESS, derivedBnDesc=f32[1,3,1,1]",
        f"alpha=0.5, xDesc=f32[8,3,224,224], x=NULL, wDesc=f32[64,3,7,7], w=NULL, {CONVOLUTION}",
        "alpha=0.3333333333333333, xDesc=f64[8,3,224,224]",
        "9,9,... 20 in all]",
        "maxSeqLength=9 batchSize=20 vectorSize=5}",
    ):
        assert piece in text


@pytest.mark.parametrize(("level", "math"), [(5, ""), (8, " CUDNN_FMA_MATH")])
def test_search_results_are_read_in_the_levels_layout(level, math):
    done = run(
        TRACED, "search", level, CUDNNSHIM_TRACE=1, CUDNNSHIM_PATH=BUILD / "linux/tests/fake9"
    )
    (line,) = (line for line in call_lines(done.stderr) if line.startswith("cudnnFind"))
    results = (
        f"{{CUDNN_CONVOLUTION_FWD_ALGO_{name} CUDNN_STATUS_SUCCESS {time} ms {size} bytes{math}}}"
        for name, time, size in (("FFT", 0.5, 1024), ("GEMM", 1.5, 0))
    )
    assert line.endswith(f"returnedAlgoCount=2, perfResults=[{','.join(results)}]")


def test_graph_attributes_are_shown_by_name_and_value():
    lines = call_lines(traced("graph").stderr)
    assert "attributeName=CUDNN_ATTR_TENSOR_DIMENSIONS" in lines[1]
    values = [re.search(r"arrayOfElements=(.*)\) ->", line)[1] for line in lines[1:]]
    text = r'"a \"b\" {c}\u000a\\ é ' + '\ufffd"'
    assert values == ["[8,3,5000000000]", "[CUDNN_DATA_HALF]", "[true]", text]
    event = events_of(traced("graph", kind="json").stderr)[-1]
    assert event["args"]["arrayOfElements"] == 'a "b" {c}\n\\ é \ufffd'


def test_an_adapted_call_shows_the_backend_calls_that_it_made():
    lines = call_lines(traced("adapted", CUDNNSHIM_TRACE_FILTER=" *paramsSIZE ,").stderr)
    assert lines[0].startswith("cudnnGetRNNParamsSize(")
    assert all(line.startswith("  cudnn") for line in lines[1:])
    assert any("cudnnGetRNNWeightSpaceSize(" in line and "inputSize=3" in line for line in lines)

    _, outer, *inner = events_of(
        traced("adapted", kind="json", CUDNNSHIM_TRACE_FILTER="*Size").stderr
    )
    assert len(inner) == len(lines) - 1
    for event in inner:
        assert (
            outer["ts"] <= event["ts"] <= event["ts"] + event["dur"] <= outer["ts"] + outer["dur"]
        )


def test_a_glob_that_matches_nothing_gets_a_warning():
    done = traced("graph", CUDNNSHIM_TRACE_FILTER="Backend*,cudnnBackendCreate?escriptor")
    warning, _, call = done.stderr.splitlines()
    assert "no function matches Backend*" in warning
    assert "cudnnBackendCreateDescriptor(" in call


def rows_of(summary):
    rows = re.findall(r"^ +(\d+) +(\d+) +[\d.]+ +[\d.]+  (.*)$", summary, re.MULTILINE)
    return {name: (int(count), int(failed)) for count, failed, name in rows}


def test_the_summary_counts_functions_and_distinct_convolutions():
    rows = rows_of(traced("shapes", 2, kind="summary").stderr)
    assert (rows["cudnnConvolutionForward"], rows["cudnnSetFilterNdDescriptor"]) == ((4, 4), (4, 0))
    shapes = {
        re.search(r"xDesc=f32\[(\d).*_ALGO_(\w+)", name).groups(): counts
        for name, counts in rows.items()
        if CONVOLUTION in name
    }
    assert shapes == {
        ("1", "IMPLICIT_GEMM"): (2, 2),
        ("2", "IMPLICIT_GEMM"): (1, 1),
        ("1", "FFT"): (1, 1),
    }
    assert rows_of(traced("shapes", 1010, kind="summary").stderr)["all further shapes"] == (11, 11)


def test_the_summary_includes_calls_at_exit(client):
    done = client(8, CUDNNSHIM_PATH=real(9), CUDNNSHIM_TRACE="summary")
    assert rows_of(done.stderr)["cudnnCreateLRNDescriptor"] == (1, 0)


WITH_EVERY_DESCRIPTOR = [
    "cudnnConvolutionBiasActivationForward",
    "cudnnPoolingForward",
    "cudnnLRNCrossChannelForward",
    "cudnnOpTensor",
    "cudnnReduceTensor",
    "cudnnGetCTCLossWorkspaceSize",
    "cudnnMultiHeadAttnForward",
    "cudnnTransformTensorEx",
    "cudnnRNNForwardInference",
    "cudnnRNNForwardInferenceEx",
]


@pytest.mark.parametrize("backend", [7, 8, "9.2", 9])
def test_null_wild_and_destroyed_arguments_that_cudnn_rejects_do_no_harm(backend):
    """Function by function, because on its own cuDNN crashes on some of these."""
    level = min(int(str(backend)[0]), 8)
    compared = 0
    for name in WITH_EVERY_DESCRIPTOR:
        words = ("hostile", level, name)
        options = {"backend": backend, "CUDNNSHIM_GUARD": "off", "CUDNNSHIM_LOG": "off"}
        plain = traced(*words, kind="off", check=False, **options)
        done = traced(*words, check=False, **options)
        assert (done.returncode, done.stdout) == (plain.returncode, plain.stdout), name
        compared += plain.returncode == 0
    assert compared >= 6


@pytest.mark.parametrize("kind", ["text", "json"])
def test_threads_and_two_levels_share_a_file_without_loss_or_mixing(tmp_path, kind):
    traced("threads", kind=kind, CUDNNSHIM_TRACE_FILE=tmp_path / "trace")
    text = (tmp_path / "trace").read_text()
    if kind == "json":
        threads = [event["tid"] for event in events_of(text) if event["ph"] == "X"]
    else:
        threads = [LINE.fullmatch(line)[1] for line in text.splitlines() if " runs on " not in line]
    assert list(Counter(threads).values()) == 8 * [2001]


def test_processes_that_share_a_file_leave_one_json_array(tmp_path):
    variables = {"CUDNNSHIM_TRACE": "json", "CUDNNSHIM_TRACE_FILE": tmp_path / "all.json"}
    variables["CUDNNSHIM_PATH"] = real(9)
    for process in [subprocess.Popen([TRACED, "threads"], env=variables) for _ in range(3)]:
        assert process.wait() == 0
    events = json.loads((tmp_path / "all.json").read_text())
    assert list(Counter(event["pid"] for event in events).values()) == 3 * [8 * 2001 + 2]


@pytest.mark.parametrize(
    ("kind", "ending"), [("text", "_exit"), ("json", "_exit"), ("summary", "exit")]
)
def test_a_forked_child_has_a_file_of_its_own(tmp_path, kind, ending):
    traced("forked", ending, kind=kind, CUDNNSHIM_TRACE_FILE=tmp_path / "%p")
    count = {
        "text": lambda text: len(call_lines(text)),
        "json": lambda text: len(json.loads(text)) - 1,
        "summary": lambda text: sum(calls for calls, _ in rows_of(text).values()),
    }[kind]
    texts = [file.read_text() for file in tmp_path.iterdir()]
    assert [count(text) for text in texts] == [6, 6]
    assert all("level 8 runs on" in text for text in texts)


@pytest.mark.parametrize("variable", ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_each_rank_has_a_file_of_its_own(tmp_path, variable):
    traced("graph", CUDNNSHIM_TRACE_FILE=tmp_path / "rank-%r", **{variable: 3})
    assert len(call_lines((tmp_path / "rank-3").read_text())) == 5


@pytest.mark.parametrize("kind", ["text", "json", "summary"])
def test_odd_paths_stay_text(tmp_path, kind):
    folder = tmp_path / 'café {0} "x" \\ %s\n.d'
    folder.symlink_to(real(9) / "lib")
    file = tmp_path / "{} 'é'.log"
    calls(
        shim(9),
        "cudnnGetVersion",
        CUDNNSHIM_PATH=folder,
        CUDNNSHIM_TRACE=kind,
        CUDNNSHIM_TRACE_FILE=file,
    )
    if kind == "json":
        assert str(folder) in events_of(file.read_text())[0]["args"]["choice"]
    else:
        assert str(folder).replace("\n", r"\u000a") in file.read_text().splitlines()[0]


@pytest.mark.parametrize(
    ("scene", "guard", "results"),
    [
        ("warm", "on", ["SUCCESS", "INTERNAL_ERROR"]),
        ("warm", "fatal", ["SUCCESS"]),
        ("outside", "on", 2 * ["SUCCESS"]),
    ],
)
def test_no_completed_call_is_lost_in_a_crash(tmp_path, scene, guard, results):
    options = {"CUDNNSHIM_TRACE": "json", "CUDNNSHIM_TRACE_FILE": tmp_path / "trace"}
    crash(8, scene, "segfault", CUDNNSHIM_GUARD=guard, check=False, **options)
    events = json.loads((tmp_path / "trace").read_text())
    assert [event["args"]["result"] for event in events[1:3]] == [
        f"CUDNN_STATUS_{r}" for r in results
    ]


def test_a_full_disk_or_an_unwritable_path_gives_one_warning(tmp_path):
    (warning,) = traced("threads", CUDNNSHIM_TRACE_FILE="/dev/full").stderr.splitlines()
    assert "the trace stops here, because /dev/full cannot be written to" in warning
    warning, *rest = traced("graph", CUDNNSHIM_TRACE_FILE=tmp_path / "no/trace").stderr.splitlines()
    assert f"cannot write to {tmp_path}/no/trace, so using stderr" in warning
    assert len(call_lines("\n".join(rest))) == 5


def test_a_closed_pipe_or_a_size_limit_gives_one_warning_and_no_signal(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for file, script in (
        ("pipe", 'head -c 9 pipe & exec "$0" threads'),
        ("file", 'ulimit -f 9; exec "$0" threads'),
    ):
        options = {"CUDNNSHIM_TRACE": 1, "CUDNNSHIM_TRACE_FILE": file, "CUDNNSHIM_PATH": real(9)}
        (warning,) = run("sh", "-c", script, TRACED, cwd=tmp_path, **options).stderr.splitlines()
        assert "the trace stops here" in warning


@pytest.mark.parametrize("kind", ["text", "json", "summary"])
def test_on_windows_two_runs_append_to_one_file(tmp_path, kind):
    file = tmp_path / "trace é"
    for _ in range(2):
        words = (shim_dll(8), "cudnnCreateTensorDescriptor", "cudnnGetVersion")
        options = {"CUDNNSHIM_TRACE": kind, "CUDNNSHIM_TRACE_FILE": windows(file)}
        wine(BUILD / "mingw/tests/calls.exe", *words, path=[real("9-windows") / "bin"], **options)
    text = file.read_text()
    assert (text.count("level 8 runs on"), text.count("cudnnGetVersion")) == (2, 2)
    assert kind != "json" or len(events_of(text)) == len(json.loads(text)) == 6
