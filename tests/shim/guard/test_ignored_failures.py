"""A program that heeds a failure ends as it chooses, and one that does not never ends well."""

import functools
import signal
import sys

import pytest
from harness import BUILD, MINGW, NINE_DLLS, ROOT, link_copy, real, run, shim, windows, wine

ENDED = 70
WINDOWS = pytest.param("windows", marks=pytest.mark.windows)


@pytest.fixture(scope="module")
def backends(tmp_path_factory):
    @functools.cache
    def backend(system, cause):
        whole = real(9) / "lib" if system == "linux" else NINE_DLLS
        if cause == "crash":
            return whole
        folder = tmp_path_factory.mktemp("cudnn")
        return folder if cause == "no cuDNN" else link_copy(whole, folder / "lib", without=["_adv"])

    return backend


@pytest.fixture(scope="module")
def habits(tmp_path_factory, backends):
    @functools.cache
    def built(system, crashes, optimised):
        root = BUILD / f"{system}/stage/lib/cudnnshim/v8"
        program = tmp_path_factory.mktemp("habits") / "habits.exe"
        compiler = ["c++"] if system == "linux" else [MINGW.replace("gcc", "g++"), "-static"]
        link = shim(8) if system == "linux" else root / "lib/libcudnn.dll.a"
        flags = [f"-I{root}/include", optimised, "-pthread", *["-DCRASH"] * crashes]
        run(*compiler, ROOT / "tests/clients/habits.cpp", *flags, link, "-o", program)
        return program, root

    def start(habit, times, cause, system="linux", optimised="-O0", **options):
        program, root = built(system, cause == "crash", optimised)
        backend = backends(system, cause)
        if system == "linux":
            options |= {"LD_LIBRARY_PATH": root / "lib", "CUDNNSHIM_PATH": backend}
            return run(program, habit, times, check=False, **options)
        options |= {"path": [root / "bin"], "CUDNNSHIM_PATH": windows(backend)}
        return wine(program, habit, times, check=False, **options)

    return start


# The habit, how often it fails, and whether the program gets as far as saving.
IGNORING = [
    ("ignores", 1, True),
    ("ignores", 100, False),
    ("ignores_its_own_result", 3, True),
    ("ignores_its_own_result", 100, False),
    ("only_collects", 100, False),
    ("prints_and_goes_on", 100, False),
]
HEEDING = [
    ("retries", 10),
    ("falls_back", 100),
    ("raises_with_text", 100),
    ("describes_the_failure", 1),
    ("raises", 100),
    ("checks_later", 12),
    ("checks_after_other_work", 100),
    ("workers_give_up", 40),
    ("wraps_the_graph_api", 100),
]
BUILDS = pytest.mark.parametrize("optimised", ["-O0", "-O2"])
PLACES = pytest.mark.parametrize(
    ("system", "cause"),
    [
        *(("linux", cause) for cause in ("crash", "no sub-library", "no cuDNN")),
        *(
            pytest.param("windows", c, marks=pytest.mark.windows)
            for c in ("crash", "no sub-library")
        ),
    ],
)


@BUILDS
@PLACES
def test_a_program_that_takes_no_notice_is_ended(habits, system, cause, optimised):
    for habit, times, saves in IGNORING:
        done = habits(habit, times, cause, system, optimised, CUDNNSHIM_LOG="off")
        assert done.returncode == ENDED, (habit, times)
        assert done.stderr.count("and the program went on as if it had succeeded") == 1
        # Windows ends a process before another C runtime has written its buffers.
        assert ("saved" in done.stdout) == saves or system == "windows", (habit, times)


@BUILDS
@PLACES
def test_a_program_that_heeds_the_status_ends_as_it_chooses(habits, system, cause, optimised):
    for habit, times in HEEDING:
        done = habits(habit, times, cause, system, optimised)
        assert (done.returncode, done.stdout.split()) == (0, ["saved"]), (habit, done.stderr)


def test_a_program_may_test_its_descriptor_for_null(habits):
    assert habits("tests_for_null", 50, "no cuDNN").returncode == 0


def test_a_failing_exit_code_is_kept(habits):
    assert habits("fails_by_itself", 3, "crash").returncode == 3


@pytest.mark.parametrize("system", ["linux", WINDOWS])
@pytest.mark.parametrize("cause", ["no sub-library", "no cuDNN"])
def test_fatal_stops_at_the_first_failure_and_off_still_ends_it(habits, system, cause):
    done = habits("falls_back", 1, cause, system, CUDNNSHIM_GUARD="fatal")
    assert done.returncode == -signal.SIGABRT or (system == "windows" and done.returncode != 0)
    assert "cudnnCreateRNNDescriptor returned CUDNN_STATUS_NOT_" in done.stderr
    assert ("CUDNNSHIM_GUARD is fatal" in done.stderr, done.stdout) == (True, "")
    assert habits("ignores", 2, cause, system, CUDNNSHIM_GUARD="off").returncode == ENDED


PYTHON = """
import ctypes, os, sys
cudnn, made = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
def create(kind="RNN"): return getattr(cudnn, f"cudnnCreate{kind}Descriptor")(ctypes.byref(made))
def use(): return cudnn.cudnnSetRNNMatrixMathType(made, 0)
def report(status): cudnn.cudnnGetErrorString(status)
"""


# An interpreter's code does not show what becomes of a status, so only the calls tell.
@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("create(); use()", ENDED),
        ("create(); create('Tensor'); create('Filter')", ENDED),
        ("for _ in range(100): create()", ENDED),
        ("for _ in range(10): create(); cudnn.cudnnDestroyRNNDescriptor(made)", 0),
        ("for kind in ['RNN', 'Tensor', 'Filter'] * 50: report(create(kind))", 0),
        ("for _ in range(100): cudnn.cudnnCreate(ctypes.byref(made))", 0),
        ("create(); use(); os.fork() and os._exit(os.wait()[1] >> 8)", 0),
    ],
)
def test_a_script_is_judged_by_its_calls(tmp_path, script, code):
    options = {"CUDNNSHIM_PATH": tmp_path, "check": False}
    assert run(sys.executable, "-c", PYTHON + script, shim(8), **options).returncode == code


def test_a_computation_with_no_handle_ends_the_program_before_it_saves(tmp_path):
    script = """report(cudnn.cudnnCreate(ctypes.byref(made)))
report(cudnn.cudnnScaleTensor(made, None, None, None))
print("saved")"""
    done = run(sys.executable, "-c", PYTHON + script, shim(8), CUDNNSHIM_PATH=tmp_path, check=False)
    assert (done.returncode, done.stdout) == (ENDED, "")
