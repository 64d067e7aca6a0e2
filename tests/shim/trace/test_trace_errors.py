"""CUDNNSHIM_TRACE=errors, and cuDNN's reason for a failure, on real cuDNN."""

import re

import pytest
from harness import answers, real, tool
from tracing import SYSTEMS, host, traced


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize(("level", "guard"), [(9, "on"), (9, "off"), (8, "on"), (7, "on")])
def test_each_failure_is_shown_once_whole_with_its_caller_and_reason(level, guard, system):
    done = traced("failures", level, kind="errors", system=system, CUDNNSHIM_GUARD=guard)
    heading, first, second, repeats = done.stderr.splitlines()
    assert f"cuDNN {level} runs on cuDNN 9" in heading
    assert re.search(
        r"failure 1: cudnnGetConvolutionNdForwardOutputDim\(convDesc=\{padA=\[3,3\] .*\}, "
        r"inputTensorDesc=f32\[8,3,224,224\], filterDesc=f32\[64,5,7,7\], nbDims=4\) "
        r"-> CUDNN_STATUS_BAD_PARAM, called from .*traced(\.exe)?\+0x\w+\. cuDNN says: \w",
        first,
    )
    assert "failure 2: cudnnSetTensor4dDescriptor(" in second
    assert "n=-1" in second
    assert repeats.endswith("failure 1, of cudnnGetConvolutionNdForwardOutputDim, happened 5 times")


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("kind", ["errors", "text", "summary"])
def test_the_client_gets_the_reasons_that_it_would_with_no_trace(kind, system):
    plain = answers(traced("failures", 9, kind="off", system=system))
    assert "" != plain["first"] != plain["second"] != ""
    done = traced("failures", 9, kind=kind, system=system)
    assert answers(done) == plain
    assert kind != "errors" or (plain["first"] in done.stderr and plain["second"] in done.stderr)


@pytest.mark.releases
@pytest.mark.parametrize("backend", [7, 8])
def test_a_cudnn_that_gives_no_reason_still_has_its_failures_shown(backend):
    text = traced("failures", 7, kind="errors", backend=backend).stderr
    assert (text.count("called from"), text.count("cuDNN says")) == (2, 0)


def test_a_program_without_failures_prints_nothing():
    assert host("repeats", 10, kind="errors").stderr == ""


def test_the_filter_applies():
    text = traced("failures", 9, kind="errors", CUDNNSHIM_TRACE_FILTER="*SetTensor*").stderr
    assert re.findall(r"failure \d: (\w+)", text) == ["cudnnSetTensor4dDescriptor"]


def test_failures_that_never_repeat_are_counted_after_the_first_thousand():
    lines = traced("new_failures", 1050, kind="errors").stderr.splitlines()
    assert len(lines) == 1003
    assert lines[-1].endswith("happened 50 times, with any arguments")


def test_run_takes_it_as_a_format(linked_for):
    done = tool("run", "--trace=Errors", "--cudnn", real(9), "--", linked_for(8))
    assert re.findall(r"failure \d: (\w+)", done.stderr) == ["cudnnSetTensor4dDescriptor"]
