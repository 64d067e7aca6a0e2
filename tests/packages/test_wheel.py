"""The Linux wheel, installed by pip: the command, and activate()."""

import os
import shutil
import signal
import sys

import pytest
from harness import (
    PACKAGES,
    answers,
    backend_folders,
    build_client,
    healthy,
    library,
    link_copy,
    mapped,
    real,
    run,
)
from shipped import environment, package, venv_with

pytestmark = pytest.mark.packages
WHEEL = "_x86_64.whl"
NEW = real("9.20") / "lib"
ACTIVATE = "import cudnnshim; cudnnshim.activate({})\n"
CALL = "import ctypes, sys\nfor file in sys.argv[1:]: ctypes.CDLL(file).main()\n"


def extension(file, level, folder, front=None):
    """As PyTorch's libraries are: its DT_RPATH leads to its own cuDNN."""
    flags = ("-shared", "-fPIC", f"-Wl,--disable-new-dtags,-rpath,{folder}")
    return build_client(file, level, *flags, front=front)


def with_cudnn(python):
    (packages,) = python.parents[1].glob("lib/python3*/site-packages")
    link_copy(NEW, packages / "nvidia/cudnn/lib")
    return python


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return with_cudnn(venv_with(tmp_path_factory.mktemp("wheel") / "my venv é", package(WHEEL)))


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return extension(tmp_path_factory.mktemp("old") / "old.so", 8, "$ORIGIN")


def expect_command_and_activate(python, old, tmp_path):
    program = build_client(tmp_path / "app", 7)
    for done, version in (
        (run(python.with_name("cudnnshim"), "run", "--", program), 7605),
        (run(python, "-c", ACTIVATE.format("") + CALL, old), 8907),
    ):
        assert (answers(done), done.stderr) == (healthy(version), "")
        assert all(python.parents[1] in file.parents for file in mapped(done, "libcudnn.so"))
    assert backend_folders(done) == {NEW}
    assert "libcudnn.so.8: cannot open" in run(python, "-c", CALL, old, check=False).stderr


def test_from_the_wheel(python, old, tmp_path):
    expect_command_and_activate(python, old, tmp_path)


def test_from_the_wheel_on_the_newest_python(old, tmp_path):
    python = venv_with(
        tmp_path / "venv", package(WHEEL), base=environment("python-newest") / "bin/python"
    )
    expect_command_and_activate(with_cudnn(python), old, tmp_path)


def test_the_pip_of_python_3_5_takes_what_a_newer_one_builds(old, tmp_path):
    """test_readme.py builds from source, and sees this tag."""
    name = package(WHEEL).name.replace("manylinux_2_28", "linux")
    wheel = shutil.copy(package(WHEEL), tmp_path / name)
    python = venv_with(tmp_path / "venv", wheel, base=environment("theano-0.9") / "bin/python3.5")
    expect_command_and_activate(with_cudnn(python), old, tmp_path)


def test_on_python_3_5(old, tmp_path):
    pip = (sys.executable, "-m", "pip", "install", "--python-version=3.5", "--only-binary=:all:")
    run(*pip, "--target", tmp_path, package(WHEEL))
    link_copy(NEW, tmp_path / "nvidia/cudnn/lib")
    python = environment("theano-0.9") / "bin/python3.5"
    done = run(python, "-c", ACTIVATE.format(8) + CALL, old, PYTHONPATH=tmp_path)
    assert (answers(done), backend_folders(done)) == (healthy(8907), {NEW})
    version = run(python, "-m", "cudnnshim", "--version", PYTHONPATH=tmp_path).stdout
    assert version == f"cudnnshim {package(WHEEL).name.split('-')[1]}\n"


def test_a_program_outside_python_gets_the_cudnn_that_pip_put_beside_the_shim(python, tmp_path):
    program = build_client(tmp_path / "app", 8)
    done = run(python.with_name("cudnnshim"), "run", "--", program, CUDNNSHIM_LOG="debug")
    assert f"{python.parents[1] / PACKAGES}/nvidia/cudnn/lib" in done.stderr


def test_the_command_adds_nothing_between_the_user_and_the_program(python):
    command = (python.with_name("cudnnshim"), "run", "--")
    assert run(*command, "printf", "%s|", "a b", os.fsdecode(b"\xff")).stdout == "a b|\ufffd|"
    assert run(*command, "sh", "-c", "exit 77", check=False).returncode == 77
    assert run(*command, "sh", "-c", "kill -PIPE $$", check=False).returncode == -signal.SIGPIPE


def test_activate_beats_rpath_and_each_client_keeps_its_level(python, tmp_path):
    seven = extension(tmp_path / "seven.so", 7, real(7) / "lib")
    nine = extension(tmp_path / "nine.so", 9, NEW, front=NEW / "libcudnn.so.9")
    script = ACTIVATE.format("") * 2 + CALL
    done = run(python, "-W", "error", "-c", script, seven, nine, CUDNNSHIM_PATH=NEW)
    lines = [line for line in done.stdout.splitlines() if line.startswith(("version=", "bad="))]
    assert lines == ["version=7605", "bad=3", "version=92000", "bad=2000"]
    assert (backend_folders(done), done.stderr) == ({NEW}, "")


@pytest.mark.parametrize("level", ["8", "' 8 '"])
def test_a_level_reaches_a_bundled_front_anywhere(python, tmp_path, level):
    (front,) = real("ctranslate2").glob("libcudnn-*")
    bundling = extension(tmp_path / "bundling.so", 8, front.parent, front=front)
    done = run(python, "-c", ACTIVATE.format(level) + CALL, bundling)
    assert (answers(done), done.stderr) == (healthy(8907), "")


def test_activate_after_the_import_warns(python):
    script = f"import ctypes; ctypes.CDLL('{NEW}/libcudnn.so.9')\n" + ACTIVATE.format("")
    assert f":2: RuntimeWarning: {NEW}/libcudnn.so.9 is loaded" in run(python, "-c", script).stderr


def test_activate_steps_aside_for_a_cudnn_with_a_function_that_it_lacks(python, tmp_path):
    front = library(tmp_path / "libcudnn.so.9", "int cudnnBrandNew(void) { return 42; }")
    script = (
        ACTIVATE.format("") + "import ctypes; print(ctypes.CDLL('libcudnn.so.9').cudnnBrandNew())"
    )
    done = run(python, "-c", script, LD_LIBRARY_PATH=tmp_path)
    assert (done.stdout, f"{front} has cudnnBrandNew" in done.stderr) == ("42\n", True)


@pytest.mark.parametrize("level", ["3", "8.9", "'{}'"])
def test_a_wrong_level_is_named(python, level):
    done = run(python, "-c", ACTIVATE.format(level), check=False)
    assert done.stderr.endswith("from 4 to 9, not " + level.strip("'") + "\n")
