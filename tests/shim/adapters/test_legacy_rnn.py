"""What the legacy RNN calls assume of real cuDNN 9's descriptors, and where those set a limit."""

import sys

import pytest
from harness import real, run, shim

START = """
import ctypes, itertools, sys
from ctypes import byref, c_int, c_size_t, c_void_p
first, second = map(ctypes.CDLL, sys.argv[1:])
handle = ctypes.create_string_buffer(1 << 20)
def made(kind):
    descriptor = c_void_p()
    assert getattr(first, f"cudnnCreate{kind}Descriptor")(byref(descriptor)) == 0
    return descriptor
rnn = made("RNN")
"""


def play(script, levels, backend=9):
    return run(
        sys.executable, "-ISc", START + script, *map(shim, levels), CUDNNSHIM_PATH=real(backend)
    )


NINES = ["9", "9.20", pytest.param("9.2", marks=pytest.mark.releases)]


@pytest.mark.parametrize("backend", NINES)
def test_the_precision_survives_in_the_placeholder_size_for_every_algorithm(backend):
    """It fails if cuDNN 9 ever rejects, clamps or rounds an input size near INT_MAX."""
    script = """
for algo, cell, precision in itertools.product(range(4), range(4), range(3)):
    assert first.cudnnSetRNNDescriptor_v6(handle, rnn, 8, 1, None, 0, 0, cell, algo, precision) == 0
    assert second.cudnnSetRNNMatrixMathType(rnn, 1) == 0
    got = [c_size_t() for _ in range(8)]
    assert second.cudnnGetRNNDescriptor(handle, rnn, *map(byref, got)) == 0
    assert [value.value for value in got] == [8, 1, 0, 0, 0, cell, algo, precision]
"""
    play(script, (8, 7), backend)


@pytest.mark.parametrize("backend", NINES)
def test_the_data_type_could_not_hold_the_precision(backend):
    """Once this fails on every release, the precision can have that plain place."""
    script = """
persistent, double = 1, 1
for kind in (0, double):
    values = (persistent, 2, 2, 0, 0, kind, kind, 0, 8, 8, 8, 1, None, 0)
    print(first.cudnnSetRNNDescriptor_v8(rnn, *values))
"""
    assert play(script, (9, 9), backend).stdout.split() == ["0", "3000"]


STEPS = """
x, three = made("Tensor"), c_int * 3
assert first.cudnnSetTensorNdDescriptor(x, 0, 3, three(1, 4, 1), three(4, 1, 1)) == 0
assert first.cudnnSetRNNDescriptor_v6(handle, rnn, 8, 1, None, 0, 0, 2, 0, 0) == 0
for steps in (65535, 65536):
    print({})
"""
CALLS = {
    "per step": "first.cudnnGetRNNWorkspaceSize("
    "handle, rnn, steps, (c_void_p * steps)(*[x] * steps), byref(c_size_t()))",
    "as data": "first.cudnnSetRNNDataDescriptor("
    "made('RNNData'), 0, 1, steps, 1, 4, byref(c_int(steps)), None)",
}


@pytest.mark.parametrize(("level", "call"), [(7, "per step"), (8, "per step"), (7, "as data")])
def test_too_many_steps_are_refused_with_the_limit(level, call):
    done = play(STEPS.format(CALLS[call]), (level, level))
    at_the_limit, beyond = done.stdout.split()
    assert (at_the_limit != "9", beyond) == (True, "9")
    (message,) = done.stderr.splitlines()
    assert "65536 steps, and this cuDNN takes at most 65,535" in message
