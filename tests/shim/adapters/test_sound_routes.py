"""What runs, on the mock driver, when the backend has a fault that the client cannot know of."""

import ast
import json
import re
import sys

import pytest
from harness import CPU_CUDNN, CPU_DRIVER, NVML, ROOT, joined, library, real, shim, tool
from mock_gpu import cuda_12, kernels, logged

PASSES = ("Forward", "BackwardData", "BackwardFilter")
NOT_SUPPORTED = {7: 9, 8: 9, 9: 3000}
DEPTHWISE = "x=(8, 96, 56, 56), w=(96, 1, 3, 3)"
HUGE = "x=(1, 2, 32800, 32800), w=(2, 1, 3, 3)"


def uses_tensor_cores(launched):
    return bool(re.search("f16f16|bf16bf16|tf32|s168|tensorop", launched))


def relabelled_from(folder, *parts):
    source = (ROOT / "tests/stand_ins/relabelled.c").read_text()
    flags = ("-Wl,--no-as-needed", *parts, f"-Wl,-rpath,{parts[0].parent}")
    return library(folder / "it.so", source, *flags).rename(folder / "libcudnn_graph.so.9").parent


@pytest.fixture(scope="module")
def as_release(tmp_path_factory):
    """The variables under which real 9.29 says that it is another."""
    parts = [real(9) / f"lib/libcudnn_{part}.so.9" for part in ("graph", "ops", "cnn")]
    folder = relabelled_from(tmp_path_factory.mktemp("relabelled"), *parts)
    return lambda version: {"CUDNNSHIM_PATH": folder, "FAKE_VERSION": version}


class Run:
    """For each expression of convolve.py: its value, and the kernels that it launched."""

    def __init__(self, level, *expressions, **options):
        script = ROOT / "tests/shim/adapters/convolve.py"
        done = logged(sys.executable, script, shim(level), *expressions, path=cuda_12(), **options)
        self.said, self.values, self.kernels, lines = done.stderr, [], [], []
        for line in done.stdout.splitlines():
            lines.append(line)
            if line.startswith("= "):
                self.values.append(ast.literal_eval(line[2:]))
                self.kernels.append(" ".join(kernels(lines)))
                lines = []


@pytest.mark.parametrize(
    ("version", "gpu", "convolution", "engine", "source"),
    [
        (92900, 86, "'BackwardData', 'half'", 23, "171747"),
        (91400, 86, "'Forward', 'half'", 23, "163539"),
        (92301, 86, f"'Forward', 'float', {DEPTHWISE}", 5, "188288"),
        (92900, 120, "'Forward', 'half', (8, 64, 56, 56), (64, 64, 1, 1), True", 58, "190112"),
    ],
)
def test_a_faulty_engine_is_not_offered_and_is_refused_by_number(
    as_release, version, gpu, convolution, engine, source
):
    graph = f"Graph({convolution})"
    asked = [f"{graph}.{each}" for each in ("ranking()", f"run({engine})", "run_best()")]
    options = as_release(version) | {"gpu": gpu}
    told_the_truth = Run(9, *asked, **options)
    ranking = told_the_truth.values[0]
    assert (engine in ranking, told_the_truth.values[1:], told_the_truth.said) == (True, [0, 0], "")
    sound = [each for each in ranking if each != engine]
    for level, more in ((8, {}), (9, {"CUDNNSHIM_VERSION": "9.5"})):
        run = Run(level, *asked, f"{graph}.ranking('INSTANT', 2)", **options, **more)
        assert run.values == [sound, NOT_SUPPORTED[level], 0, sound[:2]]
        assert (run.kernels[1], bool(run.kernels[2]), run.said.count(source)) == ("", True, 1)


def test_an_engine_stays_on_other_gpus_releases_and_shapes(as_release):
    depthwise = f"Graph('Forward', 'float', {DEPTHWISE}).run(5)"
    flat = "Graph('BackwardData', 'half', (2, 64, 16, 16), (64, 64, 3, 3)).run(23)"
    assert Run(8, depthwise, flat, gpu=89, **as_release(92301)).values == [0, 0]
    assert Run(8, depthwise, "Graph('Forward', 'half').run(23)", **as_release(92400)).values == [
        0,
        0,
    ]


def test_a_client_that_tries_every_engine_runs_the_sound_ones_and_is_not_ended(as_release):
    run = Run(8, "list(map(Graph('Forward', 'float').run, [*range(60)] * 2))", **as_release(91500))
    assert ("convolveNd" in run.kernels[0], uses_tensor_cores(run.kernels[0])) == (True, False)


def test_a_convolution_with_no_sound_engine_is_refused_with_the_reason(as_release):
    asked = [f"Graph('Forward', 'half', {HUGE}, nhwc={last}).run(0)" for last in (False, True)]
    run = Run(8, *asked, **as_release(91300))
    assert (run.values, run.kernels[1], "163171" in run.said) == ([0, 9], "", True)


def test_the_legacy_api_is_not_adapted_for_faults_that_leave_it_unchanged(as_release):
    asked = "Legacy('BackwardData', 'half', math='TENSOR_OP').run(1)"
    for version, is_adapted in ((92900, False), (91002, True)):
        run = Run(8, asked, CUDNNSHIM_TRACE="text", **as_release(version))
        assert ("cudnnGetConvolutionMathType" in run.said, "xmma" in run.kernels[0]) == (
            is_adapted,
            True,
        )


def test_a_grouped_convolution_takes_algorithm_0(as_release):
    asked = [f"Legacy('Forward', 'half', {DEPTHWISE}, nhwc=True).run({algo})" for algo in (0, 1)]
    for gpu, is_same in ((86, True), (89, False)):
        run = Run(7, *asked, gpu=gpu, **as_release(92301))
        assert (run.values, run.kernels[0] == run.kernels[1]) == ([0, 0], is_same)


def test_a_fused_convolution_in_three_calls_gives_the_same_numbers(tmp_path):
    """The selftest's cases, on the CPU stand-in, whose fused call is made to fail."""
    folder = relabelled_from(tmp_path, CPU_CUDNN / "libcudnn_graph.so.9")
    options = {"CUDNNSHIM_PATH": folder, "FAKE_GPUS": 75, "FAKE_CUDA": 12090}
    options |= {"CPU_CUDNN_FAULT": "cudnnConvolutionBiasActivationForward:fails"}
    words = ("selftest", "--json", "--level", "7")
    done = tool(*words, path=[CPU_DRIVER, NVML], FAKE_VERSION=90100, **options)
    failed = {each["case"] for row in json.loads(done.stdout)["rows"] for each in row["failures"]}
    assert failed == {"bias and activation, double", "bias and activation, half"}

    # Those have ReLU, and a z of its own.
    del options["CPU_CUDNN_FAULT"]
    options["LD_LIBRARY_PATH"] = joined(CPU_DRIVER, NVML)
    fused = "Legacy('BiasActivationForward', 'float', (1, 2, 3, 3), (2, 2, 1, 1)).onto_y('{}')"
    asked = [fused.format(mode) for mode in ("IDENTITY", "RELU")]
    for version in (90100, 90200):
        assert Run(7, *asked, FAKE_VERSION=version, **options).values == [-2, 0]


@pytest.mark.releases
@pytest.mark.parametrize("level", [7, 8, 9])
def test_the_legacy_api_of_9_10_loses_its_tensor_cores_and_no_call(level):
    faulty = [(each, "float") for each in (*PASSES, "BiasActivationForward")]
    faulty += [
        ("Forward", "half"),
        ("Forward", "bfloat16" if level > 7 else "half"),
        ("BiasActivationForward", "half"),
    ]
    asked = [f"Legacy('{call}', '{data}', math='TENSOR_OP').run(1)" for call, data in faulty]
    asked.append("Legacy('Forward', 'half', math='TENSOR_OP').ranking('Find{}')[:0] or 0")
    asked.append(
        "Legacy('Forward', 'half', (2, 64, 32, 32), (64, 64, 3, 3), math='TENSOR_OP').run(1)"
    )
    options = {"CUDNNSHIM_PATH": real("9.10"), "CUDNNSHIM_TF32": "on"}
    run = Run(level, *asked, **options, **{"CUDNNSHIM_VERSION": "9.5"} if level == 9 else {})
    assert (set(run.values), all(run.kernels), run.said) == ({0}, True, "")
    assert [uses_tensor_cores(each) for each in run.kernels] == [False] * 8 + [True]
    if level == 9:
        told_the_truth = Run(level, *asked, **options).kernels
        assert [uses_tensor_cores(each) for each in told_the_truth] == [True] * 9


@pytest.mark.releases
def test_the_graph_api_of_9_10_keeps_tf32_only_in_two_dimensions():
    asked = [f"Graph('{each}', 'float').run_best()" for each in PASSES]
    asked.append("Graph('Forward', 'float', (2, 64, 32, 32), (64, 64, 3, 3)).run_best()")
    for level, has_tf32 in ((9, [True] * 4), (8, [False, False, False, True])):
        run = Run(level, *asked, CUDNNSHIM_PATH=real("9.10"))
        assert (run.values, all(run.kernels), run.said) == ([0] * 4, True, "")
        assert [uses_tensor_cores(each) for each in run.kernels] == has_tf32
