"""An old call gives the GPU the same work as its port to cuDNN 9, on the mock driver."""

import re

import pytest
from mock_gpu import kernels
from workloads import ported, through_shim

GPU = 86
# Here an argument's unset words keep what was in the caller's registers, which no filling shows.
FROM_REGISTERS = ("gemmk1_kernel", "im2col4d_kernel")
UPPER_HALF_OF_A_HOST_ADDRESS = re.compile("(7f|5[56])..")


def with_arguments(calls_by, *problems, filling=1):
    heap = {"MALLOC_PERTURB_": filling, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    return calls_by(*problems, GPU, MOCK_GPU_ARGUMENTS=1, **heap)


def differing_words(one, other):
    """Each kernel and place among its arguments where two runs of a call differ."""
    for line, other_line in zip(one.work, other.work, strict=True):
        words = line.split()
        assert "unknown" not in words
        for place, pair in enumerate(zip(words, other_line.split(), strict=True)):
            if pair[0] != pair[1] and not any(map(UPPER_HALF_OF_A_HOST_ADDRESS.fullmatch, pair)):
                yield words[1], place


def without_arguments(call):
    return [line.split()[:6] for line in call.work]


@pytest.mark.parametrize(
    ("level", "family", "seeds"),
    [
        (7, "convolutions", 10),
        (4, "layers", 4),
        (8, "rnns", 6),
        *(
            pytest.param(level, family, seeds, marks=pytest.mark.releases)
            for family, seeds, levels in (
                ("convolutions", 30, (4, 5, 6, 7, 8)),
                ("layers", 10, (5, 6, 7)),
                ("rnns", 30, (5, 6, 7, 8)),
                ("sequences", 10, (7,)),
            )
            for level in levels
        ),
    ],
)
def test_the_same_kernels_with_the_same_arguments_and_nothing_more(level, family, seeds):
    expected = with_arguments(ported, level, family, seeds)
    actual = with_arguments(through_shim, level, family, seeds)
    keys = [key for key, call in expected.items() if call.status == 0]
    if level == 4:
        keys = [key for key in keys if not re.match("batch-norm-(train|infer)", key[1])]
    assert sum(len(kernels(expected[key].work)) for key in keys) > 10 * seeds

    for key in keys:
        assert without_arguments(actual[key]) == without_arguments(expected[key]), key

    def differing_from(calls):
        words = {word for key in keys for word in differing_words(expected[key], calls[key])}
        return {word for word in words if not any(name in word[0] for name in FROM_REGISTERS)}

    # An unset word may hold a few bits of an address, and so be equal in two runs by chance.
    suspects = differing_from(actual)
    for filling in range(254, 248, -1):
        if suspects:
            suspects -= differing_from(
                with_arguments(ported, level, family, seeds, filling=filling)
            )
        if suspects:
            suspects &= differing_from(with_arguments(through_shim, level, family, seeds))
    assert suspects == set()


def tf32_kernels(calls):
    """Of problems in float that did not ask for conversion."""
    floats = [
        call
        for (problem, name), call in calls.items()
        if "type=0" in problem.split() and "math=2" not in problem and "math2" not in name
        # A search tries other math too, and its results are dropped.
        if not re.fullmatch(r"\w+-found(-ex)?", name)
    ]
    launched = {kernel for call in floats for kernel in kernels(call.work)}
    assert launched
    return {kernel for kernel in launched if re.search("tf32|s1688(?!cudnn_fp16)", kernel)}


@pytest.mark.parametrize(
    ("level", "family"),
    [
        (5, "convolutions"),
        *(
            pytest.param(level, family, marks=pytest.mark.releases)
            for family, levels in (
                ("convolutions", (4, 6, 7)),
                ("rnns", (5, 6, 7)),
                ("sequences", (7,)),
            )
            for level in levels
        ),
    ],
)
def test_float_data_launches_no_tf32_kernel_unless_the_user_asks(level, family):
    assert tf32_kernels(through_shim(level, family, 20, GPU)) == set()
    assert tf32_kernels(through_shim(level, family, 20, GPU, CUDNNSHIM_TF32="on"))
