"""`cudnnshim replay` on traces of PyTorch 2.3, which are made on the mock driver."""

import pytest
from harness import ROOT, TOOL, real, report_of, run
from mock_gpu import cuda_12, logged, mock_gpu
from replaying import replay, results
from shipped import environment

pytestmark = pytest.mark.frameworks


def cudnns_launches(text):
    """Each kernel with its grid, block and shared memory. PyTorch's own are in at::native."""
    launches = (line.split()[1:-1] for line in text.splitlines() if line.startswith("launch "))
    return {" ".join(words) for words in launches if "2at6native" not in words[0]}


def traced(file, release, cases, **variables):
    program = ROOT / "tests/frameworks/programs/torch_cases.py"
    return logged(
        *(TOOL, "run", "--trace=json", "--cudnn", real(release), "--"),
        *(environment("torch-2.3") / "bin/python", "-B", program, cases),
        path=cuda_12(),
        CUDNNSHIM_TRACE_FILE=file,
        **variables,
    ).stdout


@pytest.mark.parametrize(
    ("release", "function", "variables"),
    [
        (9, "cudnnBackendExecute", {}),
        (8, "cudnnBackendExecute", {}),
        (9, "cudnnConvolutionForward", {"TORCH_CUDNN_V8_API_DISABLED": 1}),
    ],
)
def test_a_replay_launches_the_kernels_that_pytorch_launched(
    tmp_path, release, function, variables
):
    kinds = "(3x3|groups|transposed|3d)/(float|half)/(last|determ|allow)"
    cases = f"convolution/({kinds}|fused|1d/double" + ("|1x1/bfloat16)" if not variables else ")")
    printed = traced(tmp_path / "t.json", release, cases, **variables)
    assert "failed" not in printed

    mock = mock_gpu(path=cuda_12()) | {"MOCK_GPU_LOG": tmp_path / "log"}
    words = ("replay", tmp_path / "t.json", "--json", "--cudnn", real(release))
    report = report_of(run(TOOL, *words, check=False, **mock), 1)
    # The mock driver computes nothing.
    assert set(results(report)[0]) == {"wrong"} and report["not_replayed"] == []
    assert function in {call["function"] for call in report["calls"]}
    assert len(cudnns_launches(printed)) > 50
    assert cudnns_launches((tmp_path / "log").read_text()) == cudnns_launches(printed)


def test_pytorchs_graphs_are_right_on_the_cpu_stand_in(tmp_path):
    traced(tmp_path / "t.json", 9, "convolution/(fused/half|(groups|transposed)/float/last=True)")
    report = report_of(replay(tmp_path / "t.json", "--json"), 0)
    assert results(report) == [7 * ["right"]]
    assert report["calls"][-1]["name"].endswith("pad 1,1 add add relu")
