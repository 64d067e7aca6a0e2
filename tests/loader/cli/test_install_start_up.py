"""The .pth file that `install` adds loads the shim wherever its folder is, and is always silent."""

import os

import pytest
from harness import BASE_PYTHON, PACKAGES, build_client, run, tool, venv
from shipped import environment

IS_LOADED = "print('libcudnn.so.8' in open('/proc/self/maps', 'rb').read().decode('latin-1'))"


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "env"
    venv(folder)
    build_client(folder / PACKAGES / "old/ext.so", 8, "-shared", "-fPIC")
    tool("install", folder, check=True)
    return folder


def start(python, script=""):
    done = run(python, "-B", "-W", "error::UserWarning", "-c", script + IS_LOADED)
    return done.stdout + done.stderr


def inherit(root):
    """As --system-site-packages does with its base."""
    return f"import site; site.addsitedir('{root / PACKAGES}')\n"


def test_it_works_in_a_venv_that_inherits_it_and_after_a_move(root, tmp_path):
    child = venv(tmp_path / "child")
    assert (start(child), start(child, inherit(root))) == ("False\n", "True\n")
    moved = root.rename(tmp_path / 'it\'s "moved" é')
    assert start(moved / "bin/python") == "True\n"


@pytest.mark.packages
@pytest.mark.parametrize("name", ["theano-0.9", "python-newest"])
def test_it_works_on_python_3_5_and_the_newest(root, name):
    assert start(environment(name) / "bin/python", inherit(root)) == "True\n"


def test_it_is_silent_when_the_library_cannot_be_loaded(root, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/ctypes.py").write_text("raise ImportError('no libffi')")
    no_ctypes = f"import sys; sys.path.insert(0, '{tmp_path}/broken')\n"
    assert start(BASE_PYTHON, no_ctypes + inherit(root)) == "False\n"

    library = root / PACKAGES / "libcudnn.so.8"
    for spoil in (lambda: library.write_text("text"), library.unlink, lambda: os.mkfifo(library)):
        spoil()
        assert start(root / "bin/python") == "False\n"
