"""What a real old cuDNN carries out on the mock driver also succeeds through the shim."""

import pytest
from mock_gpu import kernels
from workloads import alone, through_shim

# The newest GPU that each release has machine code for, and that 9.29 has too.
OWN_GPU = {7: 75, 8: 86}
SEEDS = {"convolutions": 160, "layers": 30, "rnns": 60, "sequences": 12, "graphs": 40}


def unusable_answers(calls):
    """The results of a ranking or a search that did not run with their own workspace."""
    answers = {key: call for key, call in calls.items() if key[1].startswith("answer-of-")}
    assert answers
    return [key for key, call in answers.items() if call.status != 0]


def assert_none_is_lost(level, family, gpu, backend=9):
    before = alone(level, family, SEEDS[family], OWN_GPU[level])
    after = through_shim(level, family, SEEDS[family], gpu, backend=backend)
    # Each library has answers of its own.
    done = [key for key, call in before.items() if call.status == 0 and "answer" not in key[1]]
    assert sum(bool(kernels(before[key].work)) for key in done) > SEEDS[family]
    assert [key for key in done if key not in after or after[key].status != 0] == []
    assert [key for key in done if before[key].work and not after[key].work] == []
    if family == "convolutions":
        assert unusable_answers(after) == []


@pytest.mark.releases
@pytest.mark.parametrize(
    ("level", "family"),
    [(level, family) for level in OWN_GPU for family in SEEDS if (level, family) != (7, "graphs")],
)
def test_on_the_same_gpu(level, family):
    assert_none_is_lost(level, family, OWN_GPU[level])


@pytest.mark.releases
@pytest.mark.parametrize(("gpu", "backend"), [(75, 8), (90, 9), (120, 9)])
def test_the_convolutions_of_cudnn_7_on_cudnn_8_and_on_later_gpus(gpu, backend):
    assert_none_is_lost(7, "convolutions", gpu, backend)
