"""Nothing runs from a place that nobody named and that strangers can add to, and nothing hangs."""

import json
import os
import shutil
import socket

import pytest
from harness import (
    BUILD,
    NVML,
    PACKAGES,
    answers,
    backend_folders,
    build_client,
    calls,
    library,
    link_copy,
    mapped,
    real,
    run,
    shim,
    tool,
    venv,
)

CUDNN = real("9.20") / "lib"
TELLS = """#include <stdio.h>
    __attribute__((constructor)) static void tell(void) { fclose(fopen("%s", "w")); }
    long cudnnGetVersion(void) { return 7123; }
    int inflate(void) { return 0; }"""


@pytest.fixture
def planted(tmp_path):
    """Makes a library that leaves a file behind when it is loaded."""

    def plant(file):
        return library(file, TELLS % plant.trace)

    plant.trace = tmp_path / "it ran"
    return plant


def shared(folder):
    folder.mkdir(exist_ok=True)
    folder.chmod(0o1777)
    return folder


@pytest.mark.parametrize("beside", ["program", "shim"])
def test_a_cudnn_beside_us_in_a_folder_like_tmp_is_passed_over(tmp_path, planted, beside):
    folder = shared(tmp_path / "shared")
    file = planted(folder / "libcudnn.so.7")
    words = [BUILD / "linux/tests/calls", shim(6), "cudnnGetVersion"]
    index = ["program", "shim"].index(beside)
    words[index] = shutil.copy(words[index], folder)

    assert f"skipped {file}: anyone could" in run(*words).stderr
    told = run(*words, CUDNN_PATH=CUDNN, CUDNNSHIM_LOG="info").stderr
    assert f"info: skipped {file}" in told
    assert not planted.trace.exists()

    assert answers(run(*words, CUDNN_PATH=folder)) == {"cudnnGetVersion": "6021"}
    folder.chmod(0o777)
    assert answers(run(*words)) == {"cudnnGetVersion": "6021"}


def test_nor_is_a_companion_taken_from_there(tmp_path, planted):
    install = link_copy(CUDNN, tmp_path / "lib")
    source = """#include <dlfcn.h>
        int cudnnSubquadraticOpsVersionCheck(void) { return !dlopen("libcublasLt.so.13", 2); }"""
    library(install / "libcudnn_ext.so.9", source)
    folder = shared(tmp_path / "shared")
    planted(folder / "libcublasLt.so.13")
    planted(folder / "libz.so.1")
    words = (shutil.copy(BUILD / "linux/tests/calls", folder), shim(9))
    run(*words, "cudnnSubquadraticOpsVersionCheck", CUDNNSHIM_PATH=install)
    assert not planted.trace.exists()
    folder.chmod(0o755)
    run(*words, "cudnnSubquadraticOpsVersionCheck", CUDNNSHIM_PATH=install)
    assert planted.trace.exists()


@pytest.mark.parametrize("entry", ["shared", "."])
def test_nor_a_wheel_below_such_an_entry_of_pythonpath(tmp_path, planted, entry):
    folder = shared(tmp_path / "shared") if entry == "shared" else tmp_path
    planted(folder / "nvidia/cudnn/lib/libcudnn.so.7")
    command = (
        venv(tmp_path / "venv"),
        "-c",
        f"import ctypes; ctypes.CDLL('{shim(6)}').cudnnGetVersion()",
    )
    run(*command, cwd=tmp_path, PYTHONPATH=entry)
    assert not planted.trace.exists()
    folder.chmod(0o755)
    run(*command, PYTHONPATH=folder)
    assert planted.trace.exists()


def test_the_working_folder_is_not_searched(client, tmp_path):
    """An empty entry makes the system look there, but only for the program's own cuDNN."""
    folder = link_copy(CUDNN, tmp_path / "work")
    for level, behind, version in (
        (9, [], "0"),
        (8, [""], "0"),
        (9, [""], "92000"),
        (8, ["."], "8907"),
    ):
        assert answers(client(level, behind, cwd=folder))["version"] == version


@pytest.mark.parametrize(
    "variable", ["CUDNNSHIM_PATH", "CUDNN_PATH", "CONDA_PREFIX", "LD_LIBRARY_PATH"]
)
def test_a_relative_path_is_from_where_the_shim_was_loaded(tmp_path, planted, variable):
    link_copy(CUDNN, tmp_path / "first/own/lib")
    planted(tmp_path / "later/own/lib/libcudnn.so.7")
    script = f"import ctypes, os; cudnn = ctypes.CDLL('{shim(6)}'); os.chdir('../later')\n"
    script += "print(cudnn.cudnnGetVersion())"
    value = "own/lib" if variable == "LD_LIBRARY_PATH" else "own"
    done = run(venv(tmp_path / "venv"), "-c", script, cwd=tmp_path / "first", **{variable: value})
    assert (done.stdout, planted.trace.exists()) == ("6021\n", False)


def test_a_leading_tilde_is_the_home_folder(tmp_path):
    link_copy(CUDNN, tmp_path / "my cudnn")
    files = {"CUDNNSHIM_LOG_FILE": "~/log", "CUDNNSHIM_TRACE_FILE": "'~/trace'"}
    options = {"HOME": tmp_path, "CUDNNSHIM_LOG": "info", "CUDNNSHIM_TRACE": 1, **files}
    done = calls(shim(9), "cudnnGetVersion", CUDNNSHIM_PATH='/none:"~/my cudnn"', **options)
    assert (backend_folders(done), done.stderr) == ({CUDNN}, "")
    assert all("cuDNN 9 runs on" in (tmp_path / name).read_text() for name in ("log", "trace"))
    assert tool("doctor", "--inspect-only", "~/my cudnn", HOME=tmp_path).returncode == 0


def test_the_driver_comes_only_from_the_systems_path(tmp_path, planted):
    folder = link_copy(CUDNN, tmp_path / "app")
    planted(folder / "libnvidia-ml.so.1")
    program = shutil.copy(BUILD / "linux/tests/calls", folder)
    run(program, shim(8), "probe", CUDNN_PATH=folder, CUDA_HOME=folder)
    build_client(folder / "client", 9, f"-Wl,-rpath,{folder}")
    tool("doctor", "--no-gpu-test", folder, cwd=folder, path=["/none", ""])
    assert not planted.trace.exists()


@pytest.mark.parametrize(
    ("folder", "words"), [("stubs", "hello"), ("lib", "this is a stub library")]
)
def test_a_stub_of_nvml_is_not_called(tmp_path, folder, words):
    source = f'int puts(const char*); int nvmlInit_v2(void) {{ return puts("{words}"); }}'
    stub = library(tmp_path / folder / "libnvidia-ml.so.1", source)
    machine = {"path": [stub.parent, NVML, CUDNN], "FAKE_GPUS": 86, "FAKE_CUDA": 13000}
    assert mapped(calls(shim(9), "probe", **machine), "nvidia-ml") == {(NVML / stub.name).resolve()}
    assert json.loads(tool("doctor", "--json", "--inspect-only", **machine).stdout)["machine"][
        "gpus"
    ]


def test_the_doctor_can_be_told_to_run_nothing(tmp_path, planted):
    planted(tmp_path / "lib/libcudnn.so.7")
    done = tool("doctor", "--inspect-only", tmp_path / "lib")
    assert ("7.1" not in done.stdout, "* 7, complete" in done.stdout) == (True, True)
    assert not planted.trace.exists()
    tool("doctor", tmp_path / "lib")
    assert planted.trace.exists()


def make_socket(file):
    with socket.socket(socket.AF_UNIX) as end:
        folder = os.open(file.parent, os.O_PATH)  # The whole path may be too long for a socket.
        end.bind(f"/proc/self/fd/{folder}/{file.name}")
        os.close(folder)


@pytest.mark.parametrize(
    "make", [os.mkfifo, make_socket, lambda file: file.symlink_to("/dev/zero")]
)
def test_what_only_has_the_name_of_a_file_is_passed_over(tmp_path, make):
    python, packages = venv(tmp_path), tmp_path / PACKAGES
    names = [
        "libcudnn.so.8",
        "libcudnn_graph.so.9",
        "libnvidia-ml.so.1",
        "libcublasLt.so.13",
        "x.so",
    ]
    names += ["torch/version.py", "torch-2.dist-info/METADATA", "pyvenv.cfg"]
    for name in names:
        (packages / name).parent.mkdir(exist_ok=True)
        make(packages / name)
    quickly = {"path": [packages, CUDNN], "timeout": 20}
    assert backend_folders(calls(shim(8), "probe", "cudnnGetVersion", **quickly)) == {CUDNN}
    for target in (python, packages):
        assert tool("doctor", "--inspect-only", target, **quickly).returncode in (0, 1)
    assert tool("doctor", packages / "x.so", **quickly).returncode == 2
    assert tool("run", "--", packages / "x.so", **quickly).returncode == 126
