"""How the trace's tests run their clients, and read what was written."""

import json
import re

import pytest
from harness import BUILD, real, run, shim, windows, wine

TRACED = BUILD / "linux/tests/traced"
HOST = BUILD / "linux/tests/traced_host"
LINE = re.compile(r"\[cudnnshim\] (\d+) ( *cudnn\w+\(.*\) -> .*) \(\d+\.\d{3} us( GPU time)?\)")
SYSTEMS = ["linux", pytest.param("windows", marks=pytest.mark.windows)]
FAKE = "fake"


def released(*backends):
    """As parameters: cuDNN 9, and these older ones."""
    return [*(pytest.param(each, marks=pytest.mark.releases) for each in backends), 9]


def traced(*words, kind="text", backend=9, system="linux", file=None, **options):
    """Runs clients/traced.cpp."""
    tests = BUILD / ("linux" if system == "linux" else "windows") / "tests"
    spelled = str if system == "linux" else windows
    folder = real(backend if system == "linux" else f"{backend}-windows")
    options["CUDNNSHIM_PATH"] = spelled(tests / "fake9" if backend == FAKE else folder)
    options["CUDNNSHIM_TRACE"] = kind
    if file:
        options["CUDNNSHIM_TRACE_FILE"] = spelled(file)
    if system == "linux":
        return run(TRACED, *words, **options)
    done = wine(tests / "traced.exe", *words, **options)
    done.stderr = "".join(re.findall(r"(?s)\[cudnnshim\].*|\[\{.*", done.stderr))  # Not Wine's own.
    return done


def host(*words, level=8, kind="text", **options):
    """Runs clients/traced_host.c."""
    options = {"CUDNNSHIM_TRACE": kind, "CUDNNSHIM_PATH": real(9)} | options
    return run(HOST, shim(level), *words, **options)


def call_lines(text):
    """Each call without its thread, duration and addresses. The rest are headings or blank."""
    lines = filter(str.strip, text.splitlines())
    lines = [line for line in lines if not line.startswith("[cudnnshim] process ")]
    return [re.sub(r"0x\w+", "ADDRESS", LINE.fullmatch(line)[2]) for line in lines]


def events_of(text):
    """Checks the Trace Event Format's array form, in which the last bracket is optional."""
    events = json.loads(text if text.rstrip().endswith("]") else text + "]")
    for event in events:
        types = dict.fromkeys(("name", "cat", "ph"), str)
        types |= {"ts": float, "pid": int, "tid": int, "args": dict}
        types |= {"X": {"dur": float}, "i": {"s": str}}[event["ph"]]
        assert {key: type(value) for key, value in event.items()} == types
    return events


def count_calls(kind, text):
    if kind == "json":
        return sum(event["ph"] == "X" for event in events_of(text))
    return len(call_lines(text))


def rows_of(summary):
    rows = re.findall(r"^ +(\d+) +(\d+) +[\d.]+ +[\d.]+  (.*)$", summary, re.MULTILINE)
    return {name: (int(count), int(failed)) for count, failed, name in rows}
