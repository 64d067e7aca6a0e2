"""Seeded host-side calls get the same answers from the shim as from the real old library."""

import pytest
from harness import BUILD, real, run

pytestmark = pytest.mark.releases


def transcript(library, level, backend=9):
    done = run(BUILD / "linux/tests/transcript", library, level, CUDNNSHIM_PATH=real(backend))
    return done.stdout.splitlines()


def assert_same(expected, actual):
    assert len(expected) > 1000
    assert [pair for pair in zip(expected, actual, strict=False) if pair[0] != pair[1]][:5] == []
    assert len(actual) == len(expected)


@pytest.mark.parametrize(("level", "backend"), [(7, 9), (7, 8), (8, 9)])
def test_a_level_answers_as_the_real_old_library_does(prefix, level, backend):
    name = f"lib/libcudnn.so.{level}"
    assert_same(
        transcript(real(level) / name, level),
        transcript(prefix / f"lib/cudnnshim/v{level}" / name, level, backend),
    )


@pytest.mark.parametrize("level", [5, 6])
def test_rnn_weights_lie_on_9_where_they_lie_on_7_and_8(prefix, level):
    shim = prefix / f"lib/cudnnshim/v{level}/lib/libcudnn.so.{level}"
    on_9 = transcript(shim, level, 9)
    assert "matrix 0 0 4096 -> 0 0x1000 filter 0 0 25 1 1" in on_9
    assert_same(transcript(shim, level, 7), on_9)
    assert_same(transcript(shim, level, 8), on_9)
