"""Types the commands of the README and docs/fix.md as a user would, and compares their output.

.ci/run has the other two: examples/run and tests/run.
"""

import os
import re
import shutil

import pytest
from harness import (
    BASE_PYTHON,
    BUILD,
    MINGW,
    NINE_DLLS,
    PACKAGES,
    ROOT,
    answers,
    build_client,
    healthy,
    library,
    link_copy,
    real,
    run,
    windows,
    wine,
)
from shipped import environment, git_url, package, venv_with

pytestmark = pytest.mark.packages


def steps(page, prompt):
    """Each command after that prompt, with its output."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    text = "".join(block for block in blocks if block.startswith(prompt))
    found = [each.split("\n", 1) for each in re.split(f"(?m)^{re.escape(prompt)}", text)[1:]]
    assert any(command.startswith("cudnnshim fix") for command, _ in found)
    return found


def expect(shown, said):
    """Three dots stand for some lines."""
    assert re.fullmatch(r"(.*\n)*".join(map(re.escape, shown.split("...\n"))), said), said


def test_on_linux(tmp_path):
    run("git", "clone", git_url(tmp_path / "cudnnshim.git"), checkout := tmp_path / "cudnnshim")
    run(BASE_PYTHON, "-m", "venv", tools := tmp_path / "tools")
    whisper = venv_with(tmp_path / "whisper", "--no-deps", "-r", ROOT / ".ci/locks/ctranslate2.txt")
    wheels = tmp_path / "whisper" / PACKAGES / "nvidia"
    link_copy(real(9) / "lib", wheels / "cudnn/lib")
    # The real cuBLAS links cuBLASLt too, and the README counts both among the added files.
    light = library(wheels / "cublas/lib/libcublasLt.so.12")
    library(light.with_name("libcublas.so.12"), "", "-Wl,--no-as-needed,-rpath,$ORIGIN", light)
    program = (whisper, ROOT / "tests/frameworks/programs/ctranslate2_calls.py")
    assert run(*program, check=False).returncode != 0

    user = {"PATH": f"{tools}/bin:{os.environ['PATH']}", "HOME": tmp_path}
    quickly = {"CMAKE_ARGS": "-DCMAKE_CXX_FLAGS_RELEASE=-O0", "timeout": 1800}
    for command, shown in steps("README.md", "$ "):
        # pip's settings are in the real home folder.
        home = {"HOME": os.environ["HOME"]} if command.startswith("pip") else {}
        options = {"cwd": checkout, "check": "Not healthy" not in shown} | user | quickly | home
        expect(shown, run("sh", "-c", f"{command} 2>&1", **options).stdout)
    assert answers(run(*program))["tensor"] == "0"
    (record,) = (tools / PACKAGES).glob("cudnnshim-*/WHEEL")
    assert "Tag: py3-none-linux_x86_64" in record.read_text()


@pytest.fixture
def myapp():
    folder = BUILD / "wine/drive_c/myapp"
    shutil.rmtree(folder, ignore_errors=True)
    yield link_copy(NINE_DLLS, folder)
    shutil.rmtree(folder)


def test_on_windows(tmp_path, myapp):
    app = build_client(myapp / "app.exe", 8, compiler=MINGW)
    for name in ("cublas", "cublasLt"):
        library(myapp / f"{name}64_12.dll", compiler=MINGW)
    assert wine(app, check=False).returncode != 0

    # Zig does not run under Wine, so pip is given what it has built on Linux.
    wine(environment("python-windows") / "python.exe", "-m", "venv", windows(tmp_path))
    wine(tmp_path / "Scripts/pip.exe", "install", "--no-index", windows(package("win_amd64.whl")))
    for command, shown in steps("docs/fix.md", "> "):
        options = {"path": [tmp_path / "Scripts"], "check": "Not healthy" not in shown}
        expect(shown, wine("cmd", "/c", command, **options).stdout)
    assert answers(wine(app)) == healthy(8907)
