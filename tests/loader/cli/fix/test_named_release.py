"""`--cudnn 9.16`, and the cuDNN that a new GPU needs."""

import pytest
from fixing import EIGHT, KEPLERS, NINE, put_all, tensorflow
from harness import CARD, TOOL
from install_tools import snapshot


def cudnn_of(user, *command):
    said = user.run(*command, CUDNNSHIM_LOG="info", check=True).stderr
    return [each for each in ("8.9.0", "9.6.0", "9.16.0") if f"cuDNN {each}" in said]


@pytest.fixture
def working(user):
    program = user.program(NINE)
    put_all(NINE, program.parent / "lib")
    return program


@pytest.mark.parametrize("typed", ["9.16", " 'v9.16.0' ", "9.16.0.1"])
def test_fix_fetches_it_for_a_program_that_works_and_that_can_be_undone(user, working, typed):
    before = snapshot(working.parent)
    user.fix(*CARD, "--cudnn", typed, working.parent, check=True)
    assert cudnn_of(user, working) == ["9.16.0"]
    user.fix(*CARD, working.parent, check=True)
    assert cudnn_of(user, working) == ["9.16.0"]
    user.fix(*CARD, "--cudnn", "9.6", working.parent, check=True)
    assert cudnn_of(user, working) == ["9.6.0"]
    user.run(TOOL, "uninstall", working.parent, check=True)
    assert snapshot(working.parent) == before


def test_run_and_install_take_a_release_that_is_there(user, working):
    command = (TOOL, "run", "--cudnn", "9.16", "--", working)
    done = user.run(*command)
    assert (done.returncode, "cudnnshim store add 9.16" in done.stderr) == (1, True)
    assert user.run(TOOL, "store", "add", "9.16").returncode == 1
    assert not user.store.exists()
    for fetches in (3, 0):
        done = user.run(TOOL, "store", "add", "--yes", "9.16", check=True)
        assert done.stderr.count("Fetching") == fetches
    assert cudnn_of(user, *command) == ["9.16.0"]
    user.run(TOOL, "install", "--cudnn", "9.16", working.parent, check=True)
    assert cudnn_of(user, working) == ["9.16.0"]


def test_a_folder_of_that_name_comes_first(user, working):
    put_all(NINE, user.home / "9.16")
    user.fix("--cudnn", "9.16", working.parent, check=True)
    assert str(user.home / "9.16") in user.run(working, CUDNNSHIM_LOG="info").stderr
    assert user.stored() == {}


@pytest.mark.parametrize(("release", "gpu"), [("9.6", "8.6"), ("8.9", "8.6"), ("9.16", "6.1")])
def test_one_that_the_framework_or_the_gpu_refuses_is_not_fetched(user, release, gpu):
    python = tensorflow(user, NINE, "9.7")[0]
    before = snapshot(user.home)
    done = user.fix("--gpu", gpu, "--driver", "12.4", "--cudnn", release, python)
    assert (done.returncode, snapshot(user.home)) == (1, before)
    assert "asked for on this machine. It requires cuDNN 9.7 or later" in done.stdout


@pytest.mark.parametrize(
    ("client", "driver", "fetched"),
    [
        (KEPLERS, 12080, {"cudnn-cu12-9.16.0.1", "cublas-cu12", "cuda-nvrtc-cu12"}),
        (KEPLERS, 13000, {"cudnn-cu13-9.16.0.1", "cublas-cu13", "cuda-nvrtc-cu13"}),
        (EIGHT, 13000, {"cudnn-cu12-9.16.0.1"}),
    ],
)
def test_on_an_rtx_50_an_old_program_gets_a_cudnn_that_supports_it(user, client, driver, fetched):
    user.has_gpu("120", driver)
    program = user.program(client)
    put_all(client, program.parent / "lib")
    assert "supports GPUs up to compute capability 8.0" in user.problems(program)[0]["cause"]
    user.fix(program, check=True)
    assert {name.removeprefix("nvidia-") for name in user.stored()} == fetched
    assert cudnn_of(user, program) == ["9.16.0"]
