"""The guard leaves the host's own faults, signals and handlers as they would be without it."""

import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import FAULTY, ROOT, answers, crash, run, shim


@pytest.mark.parametrize(
    ("scene", "way", "number", "was_sent"),
    [
        ("outside", "segfault", signal.SIGSEGV, "0"),
        ("outside", "abort", signal.SIGABRT, "1"),
        ("sent", int(signal.SIGSEGV), signal.SIGSEGV, "1"),
        ("sent", int(signal.SIGABRT), signal.SIGABRT, "1"),
    ],
)
def test_what_is_not_cudnns_reaches_the_host_or_kills(scene, way, number, was_sent):
    killed = crash(8, scene, way, check=False)
    assert (killed.returncode, killed.stderr) == (-number, "")
    handled = crash(8, scene, way, HOST_HANDLER=1, check=False)
    assert (handled.returncode, handled.stderr) == (42, "")
    assert answers(handled) == {"host_signal": str(int(number)), "was_sent": was_sent}


def test_a_crash_in_a_forked_child_is_the_childs_alone():
    assert answers(crash(8, "forked", "overflow")) == {"status": "4", "child": "0", "parent": "0"}


@pytest.mark.parametrize("level", [7, 8])
def test_a_thread_can_be_cancelled_inside_a_call(level):
    done = crash(level, "cancelled")
    assert (answers(done), done.stderr) == ({"again": "0"}, "")


def test_calls_at_exit_work_and_cudnn_destroy_does_not_crash():
    done = crash(8, "at_exit")
    assert (answers(done), done.stderr) == ({"entered": "1", "destroy": "0", "status": "0"}, "")
    assert answers(crash(8, "at_exit", "segfault"))["status"] == "4"
    assert crash(8, "at_exit", CUDNNSHIM_GUARD="off", check=False).returncode == -signal.SIGSEGV


PYTHON = """
import ctypes, faulthandler, signal, sys, threading, time
cudnn = ctypes.CDLL(sys.argv[1])
def call(way=b""): return cudnn.cudnnSetTensor4dDescriptor(way, 0, 0, 1, 1, 1, 1)
def new_function(): cudnn.cudnnCreateTensorDescriptor(0)
def many_calls(): [call() for _ in range(1000)]
def own_fault(): ctypes.string_at(16)
def signal_during_call():
    (thread := threading.Thread(target=call, args=[b"wait"])).start()
    while not ctypes.CDLL("libcudnn_graph.so.9").fakeWaiting(): time.sleep(0.01)
    signal.pthread_kill(thread.ident, signal.SIGSEGV)
enable, disable = faulthandler.enable, faulthandler.disable
"""
BANNER = "Fatal Python error"


def python(steps):
    return run(sys.executable, "-c", PYTHON + steps, shim(8), CUDNNSHIM_PATH=FAULTY, check=False)


@pytest.mark.parametrize("way", ["segfault", "divide", "overflow", "abort", "terminate"])
@pytest.mark.parametrize(
    "steps",
    [
        "enable(); call()",
        "call(); enable()",
        "call(); enable(); disable()",
        "enable(); call(); disable(); new_function()",
        "enable(); call(); disable(); many_calls()",
        "call(); enable(); many_calls()",
    ],
)
def test_a_crash_is_contained_beside_faulthandler(steps, way):
    done = python(f"{steps}; print(call(b'{way}'))")
    assert (done.returncode, done.stdout) == (0, "4\n")
    assert done.stderr.count("[cudnnshim]") == 1
    assert BANNER not in done.stderr or steps == "call(); enable()"


def test_a_protected_page_is_contained_beside_faulthandler_which_does_not_repair_it():
    page = "(page := mmap.mmap(-1, 1)); at = ctypes.byref(ctypes.c_char.from_buffer(page))"
    done = python(
        f"import mmap; enable(); {page}; ctypes.CDLL(None).mprotect(at, 1, 0); print(call(at))"
    )
    assert (done.returncode, done.stdout) == (0, "4\n")


@pytest.mark.parametrize("event", ["own_fault()", "signal_during_call()"])
@pytest.mark.parametrize(
    "steps", ["enable(); call()", "call(); enable()", "call(); enable(); many_calls()"]
)
def test_faulthandler_still_reports_what_is_not_cudnns(steps, event):
    done = python(f"{steps}; {event}")
    assert done.returncode == -signal.SIGSEGV
    assert done.stderr.count(BANNER) == 1
    assert "[cudnnshim]" not in done.stderr


@pytest.mark.releases
def test_a_jvm_keeps_its_faults_also_in_a_callback_while_it_collects_garbage(tmp_path):
    include = Path(shutil.which("javac")).resolve().parents[1] / "include"
    glue = tmp_path / "libglue.so"
    flags = ("-shared", "-fPIC", f"-I{include}", f"-I{include}/linux")
    run("cc", *flags, ROOT / "tests/clients/java/glue.c", shim(8), "-o", glue)
    options = {"CUDNNSHIM_PATH": FAULTY, "LD_LIBRARY_PATH": shim(8).parent, "cwd": tmp_path}
    done = run("java", ROOT / "tests/clients/java/Host.java", glue, **options)
    own = "20000 null pointers, 1 overflow"
    assert answers(done) == {
        "healthy": "0",
        "before": own,
        "callbacks": "1000 calls succeeded, 1000 null pointers",
        "status": "4",
        "after": own,
    }
    assert done.stderr.count("[cudnnshim]") == 1
