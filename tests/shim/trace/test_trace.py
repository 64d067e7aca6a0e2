"""What text, json and summary show, on real cuDNN wherever that can show it."""

import re

import pytest
from harness import BUILD, answers, healthy, real, run
from tracing import FAKE, SYSTEMS, call_lines, events_of, released, rows_of, traced

from symbols.meanings import Meanings
from symbols.registry import LEVELS, Registry

CONVOLUTION = "convDesc={padA=[3,3] strideA=[2,2] dilationA=[1,1] mode=CUDNN_CROSS_CORRELATION"


def test_text_has_a_heading_and_one_line_per_call_and_changes_nothing(client):
    done = client(8, CUDNNSHIM_PATH=real(9), CUDNNSHIM_TRACE="Text")
    assert answers(done) == healthy(8907)
    assert re.match(r".*cuDNN 8 runs on cuDNN 9.29.0 .*, because it is the only one\n", done.stderr)
    lines = [line for line in call_lines(done.stderr) if not line.startswith(" ")]
    assert lines[2:] == [
        "cudnnGetVersion() -> 8907",
        "cudnnCreateTensorDescriptor() -> CUDNN_STATUS_SUCCESS, tensorDesc=ADDRESS",
        "cudnnSetTensor4dDescriptor(tensorDesc=ADDRESS, format=CUDNN_TENSOR_NCHW, "
        "dataType=CUDNN_DATA_FLOAT, n=0, c=1, h=1, w=1) -> CUDNN_STATUS_BAD_PARAM",
        'cudnnGetErrorString(status=CUDNN_STATUS_BAD_PARAM) -> "CUDNN_STATUS_BAD_PARAM"',
        "cudnnCreateLRNDescriptor() -> CUDNN_STATUS_SUCCESS, normDesc=ADDRESS",
    ]


@pytest.mark.parametrize("backend", released(8, "9.2"))
def test_arrays_outputs_and_descriptors_are_shown_by_value(backend):
    text = "\n".join(call_lines(traced("descriptors", backend=backend).stderr))
    for piece in (
        "nbDims=4, dimA=[8,3,224,224], strideA=[150528,50176,224,1])",
        "=f32[64,3,7,7], nbDims=4) -> CUDNN_STATUS_SUCCESS, tensorOuputDimA=[8,64,112,112]",
        "(tensorDesc=f16[2,3,4,5]/[60,1,15,3]) -> CUDNN_STATUS_SUCCESS, size=240",
        "CUDNN_STATUS_SUCCESS, derivedBnDesc=f32[1,3,1,1]",
        f"alpha=0.5, xDesc=f32[8,3,224,224], x=NULL, wDesc=f32[64,3,7,7], w=NULL, {CONVOLUTION}",
        "alpha=0.3333333333333333, xDesc=f64[8,3,224,224]",
        "maxSeqLength=9 batchSize=20 vectorSize=5 seqLengthArray=[9*20]",
    ):
        assert piece in text


ALL_THAT_WAS_SET = (
    "groupCount=37 mathType=CUDNN_TENSOR_OP_MATH reorderType=CUDNN_NO_REORDER}",
    "hiddenSize=12",
    "numLayers=2 dropoutDesc={dropout=0.25 states=NULL seed=1234}",
    "=CUDNN_RNN_SINGLE_REC_BIAS",
    "clipMode=CUDNN_RNN_CLIP_MINMAX clipNanOpt=CUDNN_PROPAGATE_NAN lclip=-1.5 rclip=2.5}",
    "rojSize=11",
    "-> CUDNN_STATUS_SUCCESS, paddingMode=1\n",
    "vectorSize=7 seqLengthArray=[5,4,2] paddingFill=-2}",
    "dimA=[5,3,1,8] axes=[CUDNN_SEQDATA_BATCH_DIM,CUDNN_SEQDATA_BEAM_DIM,",
    "CUDNN_SEQDATA_VECT_DIM] seqLengthArray=[5,4,2]",
    "nHeads=2 smScaler=0.125",
    "attnDropoutDesc={dropout=0.25",
    "loWinIdx=[0,0,1,2,3], hiWinIdx=[1,2,3,4,5]",
    "labels=[6,5,4], labelLengths=[2,1], inputLengths=[5,4]",
    "normMode=CUDNN_LOSS_NORMALIZATION_SOFTMAX",
    "{destFormat=CUDNN_TENSOR_NHWC padBeforeA=[0,0,1,2",
    "valuePtr=-2)",
)


@pytest.mark.parametrize(
    ("level", "backend", "system"),
    [
        (7, 9, "linux"),
        (8, "9.20", "linux"),
        *(pytest.param(7, old, "linux", marks=pytest.mark.releases) for old in (7, 8, "9.2")),
        *(pytest.param(7, major, "windows", marks=pytest.mark.windows) for major in (8, 9)),
    ],
)
def test_a_call_shows_all_that_was_set_in_its_descriptors(level, backend, system):
    lines = call_lines(traced("settings", level, backend=backend, system=system).stderr)
    setter = re.compile(r" |cudnn\w*Set\w+(?<!SetTensor)\(")
    text = "".join(f"{line}\n" for line in lines if not setter.match(line))
    assert [piece for piece in ALL_THAT_WAS_SET if piece not in text] == []


@pytest.mark.parametrize("backend", released(8))
def test_an_rnn_is_shown_once_where_cudnn_has_two_sets_of_getters(backend):
    lines = call_lines(traced("modern_rnn", backend=backend).stderr)
    (line,) = (line for line in lines if line.startswith("cudnnGetRNNWeightSpaceSize"))
    names = re.findall(r"(\w+)=", line)
    assert "inputSize=5 hiddenSize=6" in line
    assert len(names) == len(set(names))


@pytest.mark.parametrize("level", LEVELS)
def test_every_value_is_read_as_wide_as_the_compiler_makes_it(tmp_path, level):
    registry = Registry.load()
    meanings = Meanings(registry)
    widths = dict.fromkeys(("int32", "uint32", "float32", "enumeration"), 4)
    widths |= {"boolean": 1, "character": 1, "fraction": 16}
    widths["performance"] = 24 if level <= 5 else 48
    checks = set()
    for function in registry.api(level).functions.values():
        for parameter in function.parameters:
            meaning = meanings.of(function, parameter)
            if meaning.value.kind not in ("nothing", "structure"):
                c_type = parameter.type if meaning.passing == "value" else parameter.type[:-1]
                checks.add(f"sizeof({c_type}) == {widths.get(meaning.value.kind, 8)}")
    assert len(checks) > 30
    source = tmp_path / "widths.c"
    lines = (f'_Static_assert({check}, "{check}");' for check in checks)
    source.write_text("\n".join(("#include <cudnn.h>", *lines)))
    run("cc", "-fsyntax-only", f"-I{BUILD}/linux/generated/v{level}/include", source)


@pytest.mark.parametrize(("level", "math"), [(5, ""), (8, " CUDNN_FMA_MATH")])
def test_search_results_are_read_in_the_levels_layout(level, math):
    done = traced("search", level, backend=FAKE)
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


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_summary_has_the_operations_tensors_and_engine_of_each_distinct_plan(system):
    options = {"backend": FAKE, "system": system, "CUDNNSHIM_TRACE_FILTER": "*Execute"}
    plan = (
        "convolution_forward{{conv_desc=convolution{{comp_type=CUDNN_DATA_FLOAT "
        "pre_paddings=[1,1]}} w=f16[4,3,3,3]/[27,1,9,3] x=f16[{0},3,8,8]/[192,1,24,3] "
        "y=f16[{0},4,8,8]/[256,1,32,4]}} engine=57 tile_size=3"
    )
    assert rows_of(traced("plans", kind="summary", **options).stderr) == {
        "cudnnBackendExecute": (6, 0),
        plan.format(1): (4, 0),
        plan.format(2): (2, 0),
    }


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
    "cudnnDropoutForward",
]


@pytest.mark.parametrize("backend", released(7, 8, "9.2"))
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
