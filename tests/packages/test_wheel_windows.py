"""The win_amd64 wheel, installed by pip into a venv of the real Python for Windows, under Wine."""

import importlib.metadata
import re
import shutil
import sysconfig

import pytest
from harness import (
    EIGHT_DLLS,
    MINGW,
    NINE_DLLS,
    ROOT,
    answers,
    build_client,
    healthy,
    library,
    link_copy,
    mapped,
    windows,
    wine,
)
from shipped import environment, package

pytestmark = pytest.mark.packages
ACTIVATE = "import cudnnshim; cudnnshim.activate()\n"
CALL = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main()\n"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel") / "my venv é"
    wine(environment("python-windows") / "python.exe", "-m", "venv", windows(folder))
    pip = (folder / "Scripts/python.exe", "-m", "pip", "install", "--no-index")
    wine(*pip, windows(package("win_amd64.whl")))
    link_copy(NINE_DLLS, folder / "Lib/site-packages/nvidia/cudnn/bin")
    return folder


def extension(folder):
    return windows(build_client(folder / "old.pyd", 8, "-shared", compiler=MINGW))


def python(root, script, *words, **options):
    return wine(root / "Scripts/python.exe", "-c", script, *words, **options)


def expect_on_the_venvs_wheel(root, done):
    assert (answers(done), done.stderr) == (healthy(8907), "")
    (folder,) = {file.parent for file in mapped(done, "cudnn_")}
    # The client prints paths in its code page.
    assert folder.match(f"{root.parent}/my venv ?/Lib/site-packages/nvidia/cudnn/bin")


def test_the_check_that_the_workflow_runs_on_windows(root):
    script = windows(ROOT / "tests/packages/programs/check_windows_install.py")
    done = wine(root / "Scripts/python.exe", script, windows(NINE_DLLS.parent))
    assert done.stdout.endswith("a crash inside cuDNN: 4\n")


def test_pips_build_on_windows_brings_its_tools():
    """As far as it goes under Wine, where Zig does not compile."""
    ask = "from scikit_build_core import build; print(*build.get_requires_for_build_wheel())"
    borrowed = {"PYTHONPATH": windows(sysconfig.get_path("purelib")), "PYTHONDONTWRITEBYTECODE": 1}
    done = wine(environment("python-windows") / "python.exe", "-c", ask, cwd=ROOT, **borrowed)
    assert re.findall(r"[a-z]+", done.stdout) == ["cmake", "ninja"]
    tested = f"ziglang=={importlib.metadata.version('ziglang')}; sys_platform == 'win32'"
    assert tested in (ROOT / "pyproject.toml").read_text()


def test_the_command_runs_a_program_and_passes_its_exit_code_on(root, tmp_path):
    command = (root / "Scripts/cudnnshim.exe", "run", "--")
    program = build_client(tmp_path / "app.exe", 8, compiler=MINGW)
    expect_on_the_venvs_wheel(root, wine(*command, windows(program)))
    ask = "import subprocess, sys; print(hex(subprocess.call(sys.argv[1:])))"
    done = python(
        root, ask, *map(windows, command[:1]), *command[1:], "cmd", "/c", "exit -1073740791"
    )
    assert done.stdout == "0xc0000409\n"


def test_activate_gives_an_extension_the_cudnn_that_is_not_installed(root, tmp_path):
    old = extension(tmp_path)
    assert "Could not find module" in python(root, CALL, old, check=False).stderr
    expect_on_the_venvs_wheel(root, python(root, ACTIVATE + CALL, old))


def test_activate_gives_an_extension_the_library_of_a_wheel(root, tmp_path):
    fft = root / "Lib/site-packages/nvidia/cufft/bin/cufft64_11.dll"
    library(fft, "int used(void) { return 0; }", compiler=MINGW)
    code = "int used(void); int main(void) { return used(); }"
    client = windows(library(tmp_path / "fft.pyd", code, fft, compiler=MINGW))
    assert "Could not find module" in python(root, CALL, client, check=False).stderr
    assert python(root, ACTIVATE + CALL, client).stderr == ""


@pytest.mark.parametrize("by_path", [False, True])
def test_activate_beats_a_front_beside_the_extension(root, tmp_path, by_path):
    """PyTorch loads every DLL of its folder by path."""
    old, front = extension(tmp_path), tmp_path / "cudnn64_8.dll"
    shutil.copy(EIGHT_DLLS / front.name, front)
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[2])\n" * by_path + CALL
    assert python(root, script, old, windows(front), check=False).returncode == 0xC0000409 & 0xFF
    done = python(root, ACTIVATE + script, old, windows(front))
    assert (answers(done), done.stderr) == (healthy(8907), "")


def test_install_needs_no_change_to_the_program(root):
    old, command = extension(root / "Lib/site-packages/framework"), root / "Scripts/cudnnshim.exe"
    wine(command, "install", windows(root))
    expect_on_the_venvs_wheel(root, python(root, CALL, old))

    child = root.with_name("child")
    wine(
        environment("python-windows") / "python.exe", "-m", "venv", "--without-pip", windows(child)
    )
    inherit = "import site, sys; site.addsitedir(sys.argv[2])\n"
    done = python(child, inherit + CALL, old, windows(root / "Lib/site-packages"))
    assert (answers(done), done.stderr) == (healthy(8907), "")

    start = "import ctypes, subprocess, sys; ctypes.CDLL(sys.argv[1])\n"
    start += "sys.exit(subprocess.call(sys.argv[2:]))"
    in_use = python(root, start, old, windows(command), "uninstall", windows(root), check=False)
    assert (in_use.returncode, "close it and try again" in in_use.stderr) == (1, True)
    assert "already installed" in wine(command, "install", windows(root)).stdout

    wine(command, "uninstall", windows(root))
    assert not list(root.glob("Lib/site-packages/*.cudnnshim.*"))
    assert "Could not find module" in python(root, CALL, old, check=False).stderr
