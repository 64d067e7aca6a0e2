"""The guard, the trace and the adapters on aarch64, under qemu-user."""

import pytest
from harness import BUILD, ROOT, answers, real, run, shim
from test_crashes import ON_LINUX, expect_contained, message_of
from test_differential import assert_same, transcript
from test_hosts_code import expect_undisturbed

pytestmark = pytest.mark.aarch64

TESTS = BUILD / "aarch64/tests"
REAL = real("9-aarch64")


def emulated(program, level, *words, backend=TESTS / "faulty", **options):
    command = (ROOT / "tests/support/emulate", TESTS / program, shim(level, "aarch64"), *words)
    return run(*command, CUDNNSHIM_PATH=backend, **options)


# A division by zero is no fault on this processor.
@pytest.mark.parametrize("level", [7, 9])
@pytest.mark.parametrize("way", [way for way in ON_LINUX if way != "divide"])
def test_each_kind_of_fault_is_contained(level, way):
    expect_contained(emulated("crash", level, "warm", way), level, ON_LINUX[way])


def test_several_of_16_threads_crash_at_once():
    assert answers(emulated("crash", 8, "threads", "segfault")) == {"refused": "16"}


@pytest.mark.parametrize("deed", ["repair", "jump"])
@pytest.mark.parametrize("place", ["callback", "handler"])
def test_the_hosts_code_inside_a_call_is_its_own(place, deed):
    expect_undisturbed(emulated("host", 9, place, deed), 9, deed)


def test_a_handler_that_installs_itself_again_and_again_makes_no_loop():
    done = emulated("host", 8, "later_handler", "insistent")
    assert answers(done) == {"crash": "4", "passed_on": "1"}


def test_a_real_crash_is_contained():
    done = emulated("crash", 8, "wild_dimensions", backend=REAL)
    assert answers(done) == {"status": "4"}
    assert f" at {REAL}/lib/libcudnn" in message_of(done)


def test_floating_arguments_survive_the_trace():
    done = emulated("crash", 8, "floats", "", CUDNNSHIM_TRACE=1)
    assert ", lrnN=5, lrnAlpha=0.25, lrnBeta=0.75, lrnK=2) -> CUDNN_STATUS_SUCCESS" in done.stderr


@pytest.mark.parametrize("level", [7, 8])
def test_a_level_answers_as_the_real_old_library_does_on_x86_64(level):
    expected = transcript(real(level) / f"lib/libcudnn.so.{level}", level)
    assert_same(expected, emulated("transcript", level, level, backend=REAL).stdout.splitlines())
