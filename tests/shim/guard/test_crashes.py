"""A crash inside cuDNN becomes a status and one message."""

import re
import signal

import pytest
from harness import BUILD, answers, crash, real, shim, shim_dll, windows, wine

EVERYWHERE = {
    "divide": "a division by zero",
    "illegal": "an illegal instruction",
    "overflow": "a stack overflow",
    "abort": "a call of abort",
    "exit": "a call of exit(7)",
    "throw": "an uncaught exception (no {good})",
    "throw_int": "an uncaught exception (not a std::exception)",
}
ON_LINUX = EVERYWHERE | {
    "segfault": "a segmentation fault (SIGSEGV) on address 0x10",
    "locked": "a segmentation fault",
    "bus": "a bus error",
    "null_call": "a call of address 0x0",
    "assert": "a failed assertion (zero == 1)",
    "terminate": "a call of abort",
}
ON_WINDOWS = EVERYWHERE | {
    "segfault": "an access violation on address 0x10",
    "structured": "the structured exception 0xc0001234",
    "microsoft_throw": "a C++ exception",
    "exit_process": "a call of exit(7)",
}
ARGUMENTS = "format=CUDNN_TENSOR_NHWC, dataType=CUDNN_DATA_FLOAT, n=1, c=3, h=5, w=7)"


def crash_on_windows(library, *words, **options):
    options = {"CUDNNSHIM_PATH": windows(BUILD / "windows/tests/faulty")} | options
    return wine(BUILD / "windows/tests/crash.exe", library, *words, **options)


def message_of(done):
    (message,) = re.findall(r"^\[cudnnshim\] error: (.*)$", done.stderr, re.MULTILINE)
    return message


def expect_contained(done, level, kind):
    failed = "4000" if level == 9 else "4"
    message = message_of(done)
    assert answers(done) == {
        **dict.fromkeys(("status", "again", "other_thread"), failed),
        **dict.fromkeys(("report", "last_error") if level == 9 else ("report",), message),
        "intact": "1",
        "destroy": "0",
        "entered": "0",
        "version": {7: "7605", 8: "8907", 9: "90501"}[level],
        "cudart": "12040",
        "text": "CUDNN_STATUS_SUCCESS",
    }
    assert message.startswith("cudnnSetTensor4dDescriptor(tensorDesc=0x")
    assert f"{ARGUMENTS} crashed with {kind}" in message
    assert re.search(
        r"at \S+cudnn_graph\S+\+0x\w+\. The library is cuDNN 9.5.1 at \S+faulty", message
    )


# Level 7 adapts this function, and the others forward it. Only a traced call has no fast thunk.
WAYS_IN = [(7, "off"), (7, "summary"), (8, "off"), (9, "off")]


@pytest.mark.parametrize(("level", "trace"), WAYS_IN)
@pytest.mark.parametrize("way", ON_LINUX)
def test_each_kind_of_fault_is_contained(level, trace, way):
    done = crash(level, "warm", way, CUDNNSHIM_LOG="off", CUDNNSHIM_TRACE=trace)
    expect_contained(done, level, ON_LINUX[way])


@pytest.mark.windows
@pytest.mark.parametrize(("level", "trace"), [(7, "off"), (7, "summary"), (9, "off")])
@pytest.mark.parametrize("way", ON_WINDOWS)
def test_each_kind_of_fault_is_contained_on_windows(level, trace, way):
    done = crash_on_windows(shim_dll(level), "warm", way, CUDNNSHIM_TRACE=trace)
    expect_contained(done, level, ON_WINDOWS[way])


@pytest.mark.parametrize("guard", ["off", "on", "fatal"])
@pytest.mark.parametrize("system", ["linux", pytest.param("windows", marks=pytest.mark.windows)])
def test_an_adapters_own_exception_is_a_status_and_no_crash(system, guard):
    start, library = (crash, shim) if system == "linux" else (crash_on_windows, shim_dll)
    done = start(library(7), "bad_argument", CUDNNSHIM_GUARD=guard)
    assert answers(done) == {"first": "3", "second": "3", "third": "3", "later": "0"}


def test_the_first_call_is_guarded_too():
    assert answers(crash(8, "first_call", "overflow")) == {"status": "4"}


@pytest.mark.parametrize("system", ["linux", pytest.param("windows", marks=pytest.mark.windows)])
@pytest.mark.parametrize("guard", ["on", "fatal"])
def test_the_message_shows_floating_arguments(system, guard):
    start, library = (crash, shim) if system == "linux" else (crash_on_windows, shim_dll)
    message = message_of(
        start(library(8), "floats", "segfault", CUDNNSHIM_GUARD=guard, check=guard == "on")
    )
    assert ", lrnN=5, lrnAlpha=0.25, lrnBeta=0.75, lrnK=2) crashed" in message


@pytest.mark.parametrize("level", [7, 9])
@pytest.mark.parametrize("way", ["segfault", "overflow", "abort", "throw"])
def test_several_of_16_threads_crash_at_once(level, way):
    done = crash(level, "threads", way)
    assert answers(done) == {"refused": "16"}
    assert ON_LINUX[way] in message_of(done)


@pytest.mark.windows
def test_several_of_16_threads_crash_at_once_on_windows():
    done = crash_on_windows(shim_dll(8), "threads", "segfault")
    assert answers(done) == {"refused": "16"}
    assert "access violation" in message_of(done)


def test_the_message_needs_no_malloc():
    done = crash(8, "heap", check=False)
    assert done.returncode == 4
    assert "a call of abort" in message_of(done)


def test_a_smashed_stack_is_contained_in_a_traced_call_and_reported_elsewhere():
    expect_contained(
        crash(7, "warm", "smash", CUDNNSHIM_TRACE="summary"), 7, "a segmentation fault"
    )
    done = crash(8, "warm", "smash", check=False)
    assert done.returncode == -signal.SIGSEGV
    assert "cannot be contained" in message_of(done)


@pytest.mark.parametrize(
    ("way", "code"),
    [("segfault", -11), ("overflow", -11), ("abort", -6), ("throw", -6), ("exit", 7)],
)
def test_fatal_logs_and_dies_and_off_only_dies(way, code):
    fatal = crash(9, "warm", way, CUDNNSHIM_GUARD="fatal", check=False)
    assert (fatal.returncode, fatal.stdout) == (code, "")
    assert f"{ARGUMENTS} crashed with {ON_LINUX[way]}" in message_of(fatal)
    off = crash(9, "warm", way, CUDNNSHIM_GUARD="off", check=False)
    assert (off.returncode, off.stdout) == (code, "")
    assert "[cudnnshim]" not in off.stderr


@pytest.mark.windows
def test_on_windows_the_host_gets_what_is_fatal_unguarded_or_outside_a_call():
    for mode, scene in (("fatal", "warm"), ("off", "warm"), ("on", "outside")):
        done = crash_on_windows(shim_dll(9), scene, "segfault", CUDNNSHIM_GUARD=mode, check=False)
        assert done.returncode == 42
        assert (f"{ARGUMENTS} crashed with an access violation" in done.stderr) == (mode == "fatal")
        assert ("[cudnnshim]" in done.stderr) == (mode == "fatal")


@pytest.mark.parametrize("way", ["segfault", "exit"])
@pytest.mark.parametrize("system", ["linux", pytest.param("windows", marks=pytest.mark.windows)])
def test_a_crash_through_one_level_stops_the_other(system, way):
    start, library = (crash, shim) if system == "linux" else (crash_on_windows, shim_dll)
    done = start(library(8), "two_levels", way, library(9))
    seen = answers(done)
    assert (seen["status"], seen["again"], seen["entered"]) == ("4", "4000", "0")
    assert seen["last_error"] == message_of(done)


REAL_CRASHES = [
    pytest.param(7, 7, "wild_dimensions", "SIGSEGV", marks=pytest.mark.releases),
    pytest.param(8, 8, "wild_dimensions", "SIGSEGV", marks=pytest.mark.releases),
    (8, 9, "wild_dimensions", "SIGSEGV"),
    pytest.param(8, 8, "zero_stride", "SIGFPE", marks=pytest.mark.releases),
    (8, "9.20", "zero_stride", "SIGFPE"),
]


@pytest.mark.parametrize(("level", "backend", "scene", "name"), REAL_CRASHES)
def test_real_crashes_are_contained(level, backend, scene, name):
    (front,) = (real(backend) / "lib").glob("libcudnn.so.?")
    # cuDNN 8 leaves a rejected stride uninitialised. This makes malloc give zeros.
    zeros = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=255"}
    alone = crash(front, scene, LD_LIBRARY_PATH=front.parent, check=False, **zeros)
    assert alone.returncode == -signal.Signals[name]
    done = crash(level, scene, CUDNNSHIM_PATH=front, **zeros)
    assert answers(done) == {"status": "4"}
    assert re.search(rf"\({name}\).* at {front.parent}/libcudnn", message_of(done))


@pytest.mark.releases
def test_the_real_abort_for_a_missing_cublas_is_contained():
    part = real(8) / "lib/libcudnn_ops_infer.so.8"
    function = "_ZN5cudnn19cublasGetVersion_v2EP13cublasContextPi"
    done = crash(8, "no_cublas", function, part, CUDNNSHIM_PATH=real(8))
    assert answers(done)["status"] == "4"
    assert f"a call of abort at {part}" in message_of(done)


@pytest.mark.windows
def test_the_fast_fail_of_nvidias_dll_is_intercepted():
    folder = real("8-windows") / "bin"
    function = "?cublasGetVersion_v2@cudnn@@YA?AW4cublasStatus_t@@PEAUcublasContext@@PEAH@Z"
    words = ("no_cublas", function, "cudnn_ops_infer64_8.dll")
    alone = crash_on_windows("cudnn64_8.dll", *words, path=[folder], check=False)
    assert alone.returncode == 0xC0000409 & 0xFF
    done = crash_on_windows(shim_dll(8), *words, CUDNNSHIM_PATH=windows(folder))
    assert "status=4" in done.stdout
    assert re.search(r"fast fail \(0xC0000409\) at \S+cudnn_ops_infer64_8.dll", message_of(done))


@pytest.mark.windows
@pytest.mark.parametrize("backend", ["8-windows", "9-windows"])
def test_a_real_crash_of_nvidias_dlls_is_contained(backend):
    done = crash_on_windows(shim_dll(8), "wild_dimensions", CUDNNSHIM_PATH=windows(real(backend)))
    assert answers(done) == {"status": "4"}
    assert re.search(
        r"access violation on address 0x\w+ at \S+cudnn_\w+64_\d.dll", message_of(done)
    )
