"""Whole programs on real cuDNN, on Linux."""

import shutil

import pytest
from harness import CLIENT, ROOT, answers, healthy, mapped, real, run

NEWEST = 92900


@pytest.mark.releases
def test_a_program_linked_against_real_8_runs_on_real_9(prefix, tmp_path):
    program = tmp_path / "report"
    run(
        "cc",
        CLIENT,
        f"-I{real('cuda')}/include",
        f"-I{real(8)}/include",
        real(8) / "lib/libcudnn.so.8",
        "-o",
        program,
    )
    assert answers(run(program, LD_LIBRARY_PATH=real(8) / "lib")) == healthy(8907)

    shim = prefix / "lib/cudnnshim/v8/lib"
    done = run(program, LD_LIBRARY_PATH=shim, CUDNNSHIM_PATH=real(9))
    assert answers(done) == healthy(8907)
    assert {file.parent for file in mapped(done)} == {shim, real(9) / "lib"}
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("level", "backend", "version"),
    [
        pytest.param(5, 7, 5110, marks=pytest.mark.releases),
        pytest.param(5, 8, 5110, marks=pytest.mark.releases),
        (5, 9, 5110),
        (6, 9, 6021),
        pytest.param(7, 7, 7605, marks=pytest.mark.releases),
        pytest.param(7, 8, 7605, marks=pytest.mark.releases),
        (7, 9, 7605),
        pytest.param(8, 8, 8907, marks=pytest.mark.releases),
        (9, 9, NEWEST),
    ],
)
def test_each_level_reports_its_own_version_and_statuses(client, level, backend, version):
    done = client(level, CUDNNSHIM_PATH=real(backend))
    assert answers(done) == healthy(version, level)
    assert done.stderr == ""


@pytest.mark.releases
def test_level_9_on_8_works_with_one_warning(client):
    done = client(9, CUDNNSHIM_PATH=real(8))
    assert answers(done) == healthy(90000, 9)
    assert done.stderr.count("\n") == 1
    assert "older cuDNN 8.9.7" in done.stderr


def test_the_version_variable_applies_to_its_own_major_only(client):
    for level, version in ((7, 7604), (8, 8907)):
        done = client(level, CUDNNSHIM_PATH=real(9), CUDNNSHIM_VERSION="7.6.4")
        assert answers(done) == healthy(version)


def test_the_cudnn_5_example_runs_on_a_lone_copy_of_the_drop_in(prefix, tmp_path):
    root = prefix / "lib/cudnnshim/v5"
    shutil.copy(root / "lib/libcudnn.so.5", tmp_path)
    program = tmp_path / "example"
    run(
        "cc",
        ROOT / "examples/cudnn5_convolution.c",
        f"-I{root}/include",
        f"-L{root}/lib",
        "-lcudnn",
        "-Wl,-rpath,$ORIGIN",
        "-o",
        program,
    )
    done = run(program, CUDNNSHIM_PATH=real(9), CUDNNSHIM_TRACE=1)
    assert "the output is 1x1x3x3" in done.stdout
    assert " cudnnSetFilterNdDescriptor_v4(filterDesc=0x" in done.stderr


def test_bad_settings_give_one_warning_each_and_the_program_runs(client, tmp_path):
    done = client(
        8, CUDNNSHIM_PATH=real(9), CUDNNSHIM_TF32="{}", CUDNNSHIM_LOG_FILE=tmp_path / "no/log"
    )
    assert answers(done) == healthy(8907)
    first, second = done.stderr.splitlines()
    assert f"cannot write to {tmp_path}/no/log" in first
    assert second == "[cudnnshim] warning: CUDNNSHIM_TF32={} is ignored: use one of off, on"
