"""`cudnnshim replay`: numbers and blame on the CPU stand-in, and kernels on the mock driver."""

import json
import math
import random
import shutil
import sys
from pathlib import Path

import pytest
from harness import (
    CPU_CUDNN,
    CPU_DRIVER,
    NINE_DLLS,
    ROOT,
    TOOL,
    real,
    report_of,
    run,
    shim,
    tool,
    windows,
    windows_tool,
)
from mock_gpu import cuda_12, kernels, logged, mock_gpu
from replaying import replay, results, stand_in

CLIENT = ROOT / "tests/shim/adapters/convolve.py"
SMALL = "x=(2, 4, 6, 5), w=(6, 2, 3, 3)"
PASSES = ("Forward", "BackwardData", "BackwardFilter")
LEGACY = [f"Legacy('{name}', 'float', {SMALL}).run(1)" for name in PASSES]
GRAPHS = [f"Graph('{name}', 'half', {SMALL}, nhwc=True).run_best()" for name in PASSES]


def traced(folder, *expressions, level=9, **options):
    """A real trace of a client on the CPU stand-in."""
    file = folder / "trace.json"
    variables = {"CUDNNSHIM_TRACE": "json", "CUDNNSHIM_TRACE_FILE": file, "CPU_CUDNN_GRAPHS": 1}
    variables |= {"CUDNNSHIM_PATH": CPU_CUDNN, "LD_LIBRARY_PATH": CPU_DRIVER}
    run(sys.executable, CLIENT, shim(level), *expressions, **variables | options)
    return file


@pytest.fixture(scope="module")
def both_apis(tmp_path_factory):
    return traced(tmp_path_factory.mktemp("both"), *LEGACY, LEGACY[0], *GRAPHS, *GRAPHS[1:2] * 2)


@pytest.fixture
def trace(both_apis, tmp_path):
    return Path(shutil.copy(both_apis, tmp_path))


def written(file, events, level=9):
    heading = {"name": "backend", "cat": "cudnnshim", "args": {"level": str(level)}}
    calls = [{"name": name, "cat": "cudnn", "args": args} for name, args in events]
    file.write_text(json.dumps([event | {"pid": 1} for event in (heading, *calls)]))
    return file


def listed(numbers):
    return f"[{','.join(map(str, numbers))}]"


def random_call(rng, level):
    """An event of the legacy API, in any geometry, type and layout."""
    rank, groups = rng.choice((2, 2, 3)), rng.choice((1, 2, 3)) if level >= 7 else 1
    taps, pads, strides = ([rng.randint(low, 3) for _ in range(rank)] for low in (1, 0, 1))
    dilations = [rng.randint(1, 2) if level >= 6 else 1 for _ in range(rank)]
    image = [rng.randint(5, 9) for _ in range(rank)]
    x = [rng.randint(1, 3), groups * rng.randint(1, 3), *image]
    w = [groups * rng.randint(1, 3), x[1] // groups, *taps]
    sliding = zip(image, pads, taps, dilations, strides, strict=True)
    y = [x[0], w[0], *((i + 2 * p - (t - 1) * d - 1) // s + 1 for i, p, t, d, s in sliding)]
    data = rng.choice(("f16", "f32", "f64"))

    def tensor(sizes):
        order, steps, step = rng.sample(range(len(sizes)), len(sizes)), {}, 1
        for dimension in order:
            steps[dimension], step = step, step * sizes[dimension] + rng.randint(0, 1)
        return f"{data}{listed(sizes)}/{listed(steps[d] for d in range(len(sizes)))}"

    convolution = (
        f"{{padA={listed(pads)} strideA={listed(strides)} dilationA={listed(dilations)} "
        f"mode=CUDNN_{rng.choice(('CONVOLUTION', 'CROSS_CORRELATION'))} groupCount={groups} "
        f"computeType=CUDNN_DATA_{'DOUBLE' if data == 'f64' else 'FLOAT'} mathType=CUDNN_FMA_MATH}}"
    )
    args = {"convDesc": convolution, "algo": "1", "alpha": "0.75", "beta": rng.choice(("0", "-2"))}
    args |= dict.fromkeys(("xDesc", "dxDesc"), tensor(x))
    args |= dict.fromkeys(("yDesc", "dyDesc"), tensor(y))
    layout = rng.choice(("", "/CUDNN_TENSOR_NHWC"))
    args |= dict.fromkeys(("wDesc", "dwDesc"), data + listed(w) + layout)
    name = rng.choice(PASSES + ("BiasActivationForward",) * (level >= 7))
    if name in PASSES:
        return f"cudnnConvolution{name}", args
    mode = f"CUDNN_ACTIVATION_{rng.choice(('RELU', 'IDENTITY'))}"
    args |= {"activationDesc": f"{{mode={mode} reluNanOpt=CUDNN_PROPAGATE_NAN coef=0}}"}
    args |= {"zDesc": tensor(y), "biasDesc": data + listed([1, y[1]] + [1] * rank)}
    return f"cudnnConvolution{name}", args | {"alpha1": "0.5", "alpha2": args["beta"]}


@pytest.mark.parametrize("level", [4, 5, 7, 9])
def test_random_convolutions_agree_with_the_stand_ins_arithmetic(tmp_path, level):
    rng = random.Random(level)
    file = written(tmp_path / "t.json", [random_call(rng, level) for _ in range(40)], level)
    report = report_of(replay(file, "--json"), 0)
    assert results(report) == [40 * ["right"]]
    assert {call["level"] for call in report["calls"]} == {level}
    assert max(call["on"][0]["error"] for call in report["calls"]) > 0


def test_each_distinct_call_is_a_row_and_the_total_is_weighted(trace):
    report = report_of(replay(trace, "--json"), 0)
    shape = "x[2,4,6,5] w[6,2,3,3] pad 1,1 groups 2"
    passes = ("forward", "backward-data", "backward-filter")
    names = [f"{each} {data} {shape}" for data in ("f32", "f16 NHWC") for each in passes]
    calls = report["calls"]
    assert [(c["name"], c["count"]) for c in calls] == list(
        zip(names, (2, 1, 1, 1, 3, 1), strict=True)
    )
    assert [call["on"][0]["choice"] for call in calls] == 3 * ["algorithm 1"] + 3 * ["engine 0"]
    total = sum(call["count"] * call["on"][0]["microseconds"] for call in calls)
    assert math.isclose(report["cudnn"][0]["total_microseconds"], total) and total > 0
    assert (report["best"], report["command"], report["not_replayed"]) == (0, None, [])
    assert [file.name for file in trace.parent.iterdir()] == [trace.name]


@pytest.mark.parametrize("faulty", [0, 1])
def test_a_wrong_result_is_blamed_on_its_release(trace, tmp_path, faulty):
    faults = {faulty: "cudnnConvolutionBackwardData:errs"}
    folders = [
        stand_in(tmp_path / f"cu dnn {i}", release, faults.get(i))
        for i, release in enumerate(("9.20", "9"))
    ]
    words = (trace, "--cudnn", folders[0], "--cudnn", folders[1])
    report = report_of(replay(*words, "--json"), 1)
    assert results(report)[faulty] == 2 * ["right", "wrong", "right"]
    assert results(report)[1 - faulty] == 6 * ["right"]
    assert [each["version"][:4] for each in report["cudnn"]] == ["9.20", "9.29"]
    assert report["best"] == 1 - faulty
    assert report["command"].endswith(f" fix --cudnn '{folders[1 - faulty]}'")

    text = replay(*words).stdout
    row = next(line for line in text.splitlines() if line.startswith("2 "))
    assert [word for word in row.split() if word in ("right", "WRONG")][faulty] == "WRONG"
    assert "dx is off by" in text and text.endswith(f"  {report['command']}\n")
    assert "CPU stand-in, which says nothing about a GPU" in text


@pytest.mark.parametrize(
    ("fault", "result", "words"),
    [
        ("errs", "wrong", "y is off by"),
        ("idles", "wrong", "y is not a number"),
        ("fails", "failed", "returned CUDNN_STATUS_INTERNAL_ERROR"),
        ("crashes", "failed", "SIGILL"),
        ("kills", "failed", "the process ended with signal 9"),
    ],
)
def test_a_call_at_fault_has_a_trace_that_replays_by_itself(trace, fault, result, words):
    planted = {"CPU_CUDNN_FAULT": f"cudnnConvolutionForward:{fault}"}
    report = report_of(replay(trace, "--json", **planted), 1)
    assert (results(report), report["best"]) == ([2 * [result, "right", "right"]], None)
    for call in report["calls"][::3]:
        (outcome,) = call["on"]
        assert words in outcome["reason"]
        assert json.loads(Path(outcome["trace"]).read_text())[-1]["name"] == call["function"]
        (alone,) = report_of(replay(outcome["trace"], "--json", **planted), 1)["calls"]
        assert (alone["name"], alone["count"]) == (call["name"], 1)
        assert [alone["on"][0][key] for key in ("result", "choice", "trace")] == [
            outcome[key] for key in ("result", "choice", "trace")
        ]
        assert replay(outcome["trace"]).returncode == 0


def test_a_release_with_known_faults_is_not_the_best_of_two_right_ones(trace, tmp_path):
    faulty = stand_in(tmp_path / "faulty", "9.20", version=91002)
    report = report_of(replay(trace, "--json", "--cudnn", faulty, "--cudnn", CPU_CUDNN), 0)
    assert [bool(each["known_faults"]) for each in report["cudnn"]] == [True, False]
    assert report["best"] == 1


def test_the_engine_is_chosen_as_the_program_chose_it(tmp_path):
    graph = f"Graph('Forward', 'float', {SMALL})"
    notes = "attribute(e, 'ENGINE_NUMERICAL_NOTE', 'NUMERICAL_NOTE', [0])"
    engine = "attribute(c, 'ENGINECFG_ENGINE', 'BACKEND_DESCRIPTOR', [e])"
    looks = f"[({engine}, {notes}) for c in cs for e in [blank('ENGINE')]]"
    over = f"for g in [{graph}] for cs in [g.configurations()]"
    ways = {
        "avoids tensor cores": (f"[({looks}, g.run_as(cs[1])) {over}]", "engine 1", "engine 1"),
        "takes the second": (f"[g.run_as(cs[1]) {over}]", "engine 1", "engine 0"),
        "names one": (f"{graph}.run(1)", "engine 1", "engine 1"),
    }
    other = stand_in(tmp_path / "other", "9.20")
    for name, (expression, *choices) in ways.items():
        (folder := tmp_path / name).mkdir()
        done = replay(traced(folder, expression), "--json", "--cudnn", CPU_CUDNN, "--cudnn", other)
        assert [each["choice"] for each in report_of(done, 0)["calls"][0]["on"]] == choices, name

    searches = f"[g.run_as(cs[i]) {over} for i in (0, 1, 0, 1, 1)]"
    report = report_of(replay(traced(tmp_path, searches, f"{graph}.run_best()"), "--json"), 0)
    rows = [(call["count"], call["on"][0]["choice"]) for call in report["calls"]]
    assert rows == [(1, "engine 0"), (3, "engine 1")]
    assert [(each["count"], each["what"][:7]) for each in report["not_replayed"]] == [
        (2, "a trial")
    ]


def test_what_cannot_be_replayed_is_counted_and_named(tmp_path):
    name, args = random_call(random.Random(1), 4)
    events = [(name, args), *3 * [("cudnnPoolingForward", {})], ("cudnnSetStream", {})]
    events += [("cudnnBackendExecute", {"executionPlan": "0x10"})]
    for changed in (
        {"result": "CUDNN_STATUS_NOT_SUPPORTED"},
        {"convDesc": "0x55aa00"},
        dict.fromkeys(("xDesc", "dxDesc"), "int8[1,4,8,8]"),
        dict.fromkeys(("xDesc", "dxDesc"), "f32[1,0,8,8]"),
    ):
        events.append((name, args | changed))
    file = written(tmp_path / "t.json", events)
    report = report_of(replay(file, "--json"), 0)
    assert {each["what"]: each["count"] for each in report["not_replayed"]} == {
        "cudnnPoolingForward": 3,
        "a plan whose creation is not in the trace": 1,
        "a call that already failed in the traced program": 1,
        "a convolution whose arguments are not in the trace": 1,
        "a convolution of integers or of 8-bit data": 1,
        "a convolution whose shapes do not fit together": 1,
    }
    assert "3  cudnnPoolingForward\n" in replay(file).stdout

    done = replay(written(file, events[1:]))
    assert done.returncode == 3 and "no convolution that can be replayed" in done.stdout


@pytest.mark.parametrize(
    ("change", "cut"),
    [
        (lambda text: text[: text.rindex("cudnnBackendExecute") + 40], 1),
        (lambda text: text.replace('"ph":"X"', '"ph\n', 1), 1),
        (lambda text: "\ufeff" + json.dumps(json.loads(text), indent=2, sort_keys=True), 0),
        (lambda text: text.removesuffix("]\n").replace("\n", '\r\nepoch {1: "x\r\n'), 0),
    ],
    ids=["cut at the end", "cut inside", "laid out anew", "among other output"],
)
def test_a_trace_is_read_as_people_save_it(trace, change, cut):
    trace.write_text(change(trace.read_text()))
    report = report_of(replay(trace, "--json"), 0)
    assert (len(report["calls"]), report["cut_events"]) == (6, cut)
    assert ("truncated in 1 place" in replay(trace).stdout) == bool(cut)


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "is empty"),
        (b'[{"name":"backend","cat":"cudn', "is truncated"),
        (b'{"traceEvents": [{"name": "cudnn", "cat": "cpu_op", "pid": 1}]}', "not a JSON trace"),
        (b'{"a":' * 100_000, "not a JSON trace"),
        (b"[cudnnshim] process 7: durations are host time", "is a text trace"),
        ("[{}]".encode("utf-16"), "UTF-16"),
        (b"\x1f\x8b\x08", "is compressed"),
        (1 << 29, "not a JSON trace"),
        ((1 << 30) + 1, "larger than 1 GiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_trace_gets_a_message(tmp_path, contents, words):
    with (tmp_path / "t").open("wb") as file:
        file.truncate(contents) if isinstance(contents, int) else file.write(contents)
    done = replay(tmp_path / "t")
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


def test_damaged_values_never_crash_the_command(trace):
    events, rng = json.loads(trace.read_text()), random.Random(1)
    values = sorted({value for event in events for value in event["args"].values()})
    values += ["", "[]", "[-1]", "[0,0,0,0]", "[99999999999999999999]", "f32[1]", "{}", "\x1b[2J"]
    reasons = set()
    for _ in range(40):
        damaged = json.loads(json.dumps(events))
        for event in rng.sample(damaged, 25):
            event["args"][rng.choice(sorted(event["args"]))] = rng.choice(values)
        trace.write_text(json.dumps(damaged))
        report = report_of(tool("replay", trace, "--json", CUDNNSHIM_PATH=trace.parent), 3)
        reasons |= {each["what"] for each in report["not_replayed"]}
    assert len(reasons) >= 3


def test_wrong_usage(trace):
    for words in ((), (trace.parent,), ("missing.json",), (trace, "--cudnn", "/nowhere")):
        done = replay(*words)
        assert (done.returncode, done.stdout) == (2, ""), words


def test_a_cudnn_that_does_not_start_says_why(trace):
    done = tool("replay", "--cudnn", real(9), trace)
    assert done.returncode == 3 and "this machine has no NVIDIA driver" in done.stdout
    report = report_of(replay(trace, "--json", "--cudnn", trace.parent, "--cudnn", CPU_CUDNN), 1)
    assert results(report) == [6 * ["not_computed"], 6 * ["right"]]
    assert report["cudnn"][0]["problem"] and report["best"] == 1


@pytest.mark.parametrize("level", [7, 9])
def test_it_launches_the_kernels_that_the_program_launched(tmp_path, level):
    shape = "x=(8, 32, 28, 28), w=(64, 32, 3, 3)"
    calls = [f"Legacy('{name}', 'float', {shape}).run(1)" for name in PASSES]
    calls += [f"Legacy('BiasActivationForward', 'half', {shape}, nhwc=True).run(1)"]
    if level == 9:
        calls += [f"Graph('{name}', 'half', {shape}, nhwc=True).run_best()" for name in PASSES]
    options = {"CUDNNSHIM_PATH": real(9), "path": cuda_12()}
    tracing = {"CUDNNSHIM_TRACE": "json", "CUDNNSHIM_TRACE_FILE": tmp_path / "t.json"}
    alone = logged(sys.executable, CLIENT, shim(level), *calls, **options, **tracing).stdout
    assert alone.count("= 0\n") == len(calls)
    variables = mock_gpu(path=cuda_12()) | {"MOCK_GPU_LOG": tmp_path / "log"}
    run(TOOL, "replay", tmp_path / "t.json", "--cudnn", real(9), check=False, **variables)
    again = kernels((tmp_path / "log").read_text().splitlines())
    assert set(again) == set(kernels(alone.splitlines())) != set()


@pytest.mark.windows
def test_on_windows_the_trace_is_read_and_a_child_answers(trace):
    done = windows_tool("replay", windows(trace), "--json", "--cudnn", windows(NINE_DLLS))
    report = report_of(done, 3)
    (cudnn,) = report["cudnn"]
    assert (len(report["calls"]), cudnn["version"][:2]) == (6, "9.")
    assert cudnn["problem"] == "this machine has no NVIDIA driver"
