"""The cuDNN of the Python that is running is found, with no variable set."""

import re

import pytest
from harness import (
    BASE_PYTHON,
    PACKAGES,
    TOOL,
    answers,
    backend_folders,
    library,
    link_copy,
    real,
    run,
    shim,
    venv,
)

SCRIPT = """
import ctypes, sys
for file in sys.argv[1:]:
    cudnn = ctypes.CDLL(file)
print("tensor=%d" % cudnn.cudnnCreateTensorDescriptor(ctypes.byref(ctypes.c_void_p())))
for line in open("/proc/self/maps"):
    print("mapped=" + line[line.find("/"):].strip())
"""
WHEEL = {real("9.20") / "lib"}


def add_wheel(packages, folder="nvidia/cudnn/lib"):
    return link_copy(real("9.20") / "lib", packages / folder)


def used_by(python, *preloaded, level=8, **options):
    done = run(python, "-c", SCRIPT, *preloaded, shim(level), **options)
    assert (answers(done)["tensor"], done.stderr) == ("0", "")
    return backend_folders(done)


@pytest.mark.parametrize("folder", ["nvidia/cudnn/lib", "torch/lib"])
def test_a_venvs_wheel_wins_unless_the_system_has_the_programs_own(tmp_path, folder):
    python = venv(tmp_path / "my venv é")
    add_wheel(tmp_path / "my venv é" / PACKAGES, folder)
    assert used_by(python, level=8, LD_LIBRARY_PATH=real(9) / "lib") == WHEEL
    assert used_by(python, level=9, LD_LIBRARY_PATH=real(9) / "lib") == {real(9) / "lib"}
    assert used_by(python, level=9) == WHEEL


def test_the_user_site_counts_only_where_python_uses_it(tmp_path):
    add_wheel(tmp_path / ".local" / PACKAGES)
    options = {"HOME": tmp_path, "LD_LIBRARY_PATH": real(9) / "lib"}
    assert used_by(BASE_PYTHON, **options) == WHEEL
    assert used_by(venv(tmp_path / "open", "--system-site-packages"), **options) == WHEEL
    assert used_by(venv(tmp_path / "closed"), **options) == {real(9) / "lib"}


def test_pythonpath_and_the_packages_of_a_loaded_extension_are_searched(tmp_path):
    packages = tmp_path / "elsewhere/site-packages"
    add_wheel(packages)
    python = venv(tmp_path / "venv")
    assert used_by(python, PYTHONPATH=packages) == WHEEL
    assert used_by(python, library(packages / "framework/core.so")) == WHEEL


@pytest.mark.parametrize("option", ["-I", "-BE", "-s"])
@pytest.mark.parametrize("launcher", [[], [TOOL, "run", "--"]], ids=["alone", "run"])
def test_what_an_option_hides_from_python_is_not_searched(tmp_path, option, launcher):
    packages = tmp_path / (".local/" + PACKAGES if option == "-s" else "added")
    add_wheel(packages)
    variables = {"HOME": tmp_path, "PYTHONPATH": tmp_path / "added"}
    name = "libcudnn.so.8" if launcher else shim(8)
    script = f"import ctypes; assert ctypes.CDLL('{name}').cudnnGetVersion()"
    for options, code in (([], 0), (["-X", "utf8", option], 1)):
        done = run(*launcher, BASE_PYTHON, *options, "-c", script, check=False, **variables)
        assert done.returncode == code


@pytest.mark.parametrize(
    "edit", [("^", "\ufeff"), ("(?m)^home.*", r"\g<0>/"), ("(?m)^include.*", ""), ("\n", "\r\n")]
)
def test_pyvenv_cfg_is_read_as_python_reads_it(tmp_path, edit):
    python = venv(tmp_path / "venv", "--system-site-packages")
    add_wheel(tmp_path / ".local" / PACKAGES)
    settings = tmp_path / "venv/pyvenv.cfg"
    settings.write_text(re.sub(*edit, settings.read_text()))
    assert used_by(python, HOME=tmp_path) == WHEEL


def test_a_conda_environment_that_is_not_activated_is_searched(tmp_path):
    python = venv(tmp_path)
    (tmp_path / "conda-meta").mkdir()
    for file in (real("9.20") / "lib").glob("libcudnn*"):
        (tmp_path / "lib" / file.name).symlink_to(file)
    assert used_by(python, LD_LIBRARY_PATH=real(9) / "lib") == WHEEL


def test_a_folder_that_a_pth_file_adds_is_searched(tmp_path):
    python = venv(tmp_path / "venv")
    add_wheel(tmp_path / "base layer")
    (tmp_path / "venv" / PACKAGES / "base.pth").write_text(
        f"# Below us\r\n{tmp_path}/base layer\r\n"
    )
    assert used_by(python) == WHEEL
