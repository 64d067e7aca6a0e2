"""Where things are, and how a client is built and run. tests/run has built and fetched it all."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CLIENT = ROOT / "tests/clients/linked.c"
FAULTY = BUILD / "linux/tests/faulty"
TOOL = BUILD / "linux/stage/bin/cudnnshim"
NVML = BUILD / "linux/tests/fake_nvml"
CPU_CUDNN, CPU_DRIVER = BUILD / "linux/cpu_cudnn/lib", BUILD / "linux/cpu_cudnn/driver"
CARD = ("--gpu", "8.6", "--driver", "12.4")
BASE_PYTHON = Path(sys.executable).resolve()
PACKAGES = f"lib/python{sysconfig.get_python_version()}/site-packages"
EIGHT_DLLS, NINE_DLLS = (BUILD / f"cudnn/{major}-windows/bin" for major in (8, 9))
WINE = {"WINEDEBUG": "-all", "WINEPREFIX": BUILD / "wine", "LC_ALL": "C.UTF-8"}
# tests/windows/run.py runs tests on Windows itself.
NATIVE = os.name == "nt"
# Debian's Wine has no preloader, so a randomly placed heap can take the page that it needs at
# 0x7ffe0000. About one start in 8,000 then fails.
WINE_COMMAND = () if NATIVE else ("setarch", "-R", "wine")
MINGW = "gcc" if NATIVE else "x86_64-w64-mingw32-gcc-posix"
DLLTOOL = "dlltool" if NATIVE else "x86_64-w64-mingw32-dlltool"


def real(name):
    return (BUILD / "cudnn" / str(name)).resolve()


def environment_for(variables):
    """With none of the caller's variables that steer cuDNN or the shim, nor their store."""
    steering = ("CUDNN", "LD_", "CUDA", "CONDA", "CPATH", "LIBRARY_PATH", "PYTHON", "EBROOT")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(steering)}
    # No test may reach NVIDIA's server.
    nowhere = {"CUDNNSHIM_STORE": "/dev/null/store", "CUDNNSHIM_ARCHIVES": "file:///dev/null"}
    return inherited | nowhere | {k: str(v) for k, v in variables.items()}


def run(*command, cwd=None, check=True, timeout=300, **variables):
    words = list(map(str, command))
    # Tests paste the doctor's commands, and a wrong diagnosis could restart this machine.
    assert not any("sudo " in word for word in words), words
    done = subprocess.run(
        words,
        env=environment_for(variables),
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        check=False,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def report_of(done, code):
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def answers(done):
    lines = done.stdout.splitlines()
    return dict(line.split("=", 1) for line in lines if not line.startswith("mapped="))


def mapped(done, word="cudnn"):
    """The files in the client's memory that have the word in their names."""
    paths = re.findall(f"^mapped={'' if NATIVE else '(?:Z:)?'}(.*)$", done.stdout, re.MULTILINE)
    return {file for path in paths if word in (file := Path(path.replace("\\", "/"))).name}


def backend_folders(done):
    return {file.parent for file in mapped(done) if "/lib/cudnnshim/" not in file.as_posix()}


def shim(level, build="linux"):
    return BUILD / f"{build}/stage/lib/cudnnshim/v{level}/lib/libcudnn.so.{level}"


def joined(*folders):
    return ":".join(map(str, folders))


def calls(*words, path=(), **options):
    """Runs clients/calls.c, with `path` as LD_LIBRARY_PATH."""
    return run(BUILD / "linux/tests/calls", *words, LD_LIBRARY_PATH=joined(*path), **options)


def crash(level_or_file, *words, **options):
    """Runs clients/crash.cpp, on stand_ins/faulty.cpp unless CUDNNSHIM_PATH is given."""
    file = shim(level_or_file) if isinstance(level_or_file, int) else level_or_file
    return run(BUILD / "linux/tests/crash", file, *words, **{"CUDNNSHIM_PATH": FAULTY} | options)


def tool(*words, path=(), **options):
    options = {"LD_LIBRARY_PATH": joined(*path), "check": False} | options
    return run(TOOL, *words, **options)


def venv(root, *flags):
    run(BASE_PYTHON, "-m", "venv", "--without-pip", *flags, root)
    return root / "bin/python"


def windows(path):
    return ("" if NATIVE else "Z:") + str(path).replace("/", "\\")


def shim_dll(level):
    return windows(BUILD / f"windows/stage/lib/cudnnshim/v{level}/bin/cudnn64_{level}.dll")


def wine(*command, path=(), **options):
    if not NATIVE:
        return run(*WINE_COMMAND, *command, WINEPATH=";".join(map(windows, path)), **WINE | options)
    # As under Wine: none of the machine's own tools, and one byte of the exit code.
    system = Path(os.environ["SYSTEMROOT"], "System32")
    done = run(*command, PATH=";".join(map(str, [*path, system])), **options)
    done.returncode = done.returncode & 0xFF or int(done.returncode != 0)
    return done


def windows_tool(*words, **options):
    return wine(BUILD / "windows/stage/bin/cudnnshim.exe", *words, **{"check": False} | options)


def build_client(file, level, *flags, front=None, compiler="cc"):
    """clients/linked.c, linked to a level's front, or to the one given."""
    build = BUILD / ("linux" if compiler == "cc" else "windows")
    root = build / f"stage/lib/cudnnshim/v{level}"
    file.parent.mkdir(parents=True, exist_ok=True)
    # MinGW orders imports by their libraries' paths. "/." puts ours first wherever the checkout is.
    linked = [front] if front else [f"-L{'' if NATIVE else '/.'}{root}/lib", "-lcudnn"]
    run(compiler, CLIENT, f"-I{build}/generated/v{level}/include", *linked, *flags, "-o", file)
    return file


def library(file, source="", *flags, compiler="cc"):
    """A stand-in library, built from C."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        (text := Path(folder, "library.c")).write_text(source, encoding="utf-8")
        name = [f"-Wl,-soname,{file.name}"] if compiler == "cc" else []
        run(compiler, "-shared", "-fPIC", text, *name, *flags, "-o", file)
    return file


def healthy(version, level=8):
    return {
        **dict.fromkeys(("rnn", "rnn_again", "tensor", "at_exit"), "0"),
        "version": str(version),
        "bad": "2000" if level == 9 else "3",
        "text": "CUDNN_STATUS_BAD_PARAM",
    }


def link(name, file):
    """Wine hides a symbolic link from programs, and Windows would not."""
    (name.hardlink_to if NATIVE else name.symlink_to)(file)


def link_copy(source, target, without=()):
    """An install made of links to a real one's files."""
    target.mkdir(parents=True)
    for file in source.iterdir():
        if "cudnn" in file.name and not any(word in file.name for word in without):
            link(target / file.name, file)
    return target


def elf_exports(file):
    """Each defined name, with its version node."""
    lines = run("nm", "-D", "--defined-only", file).stdout.splitlines()
    return dict(line.split()[2].partition("@@")[::2] for line in lines if line.split()[1] != "A")


def dll_exports(file):
    text = run("x86_64-w64-mingw32-objdump", "-p", file).stdout
    return set(re.findall(r"^\t\[ *\d+\] (\w+)$", text, re.MULTILINE))


def broken_install(folder, part, fault):
    """9.20 with one part missing, damaged or of another release. Returns that part."""
    install = link_copy(real("9.20") / "lib", folder / "lib", without=[f"_{part}."])
    file = install / f"libcudnn_{part}.so.9"
    if fault == "damaged":
        with (real("9.20") / "lib" / file.name).open("rb") as whole:
            file.write_bytes(whole.read(100_000))
    elif fault == "of another release":
        file.symlink_to(real("9.2") / "lib" / file.name)
    return file
