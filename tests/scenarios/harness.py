"""Where things are, and how a client is built and run. tests/run has built and fetched it all."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CLIENT = ROOT / "tests/clients/report.c"
MINGW = "x86_64-w64-mingw32-gcc-posix"
LEVELS = range(4, 10)


def real(name):
    folder = (BUILD / "cudnn" / str(name)).resolve()
    assert folder.is_dir(), f"{folder} is missing: run tests/run"
    return folder


def run(*command, cwd=None, check=True, **variables):
    """Runs with none of the caller's variables that steer cuDNN or the shim."""
    steering = ("CUDNN", "LD_", "CUDA", "CPATH", "LIBRARY_PATH")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(steering)}
    environment |= {k: str(v) for k, v in variables.items()}
    done = subprocess.run(
        list(map(str, command)),
        env=environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def answers(done):
    lines = done.stdout.splitlines()
    return dict(line.split("=", 1) for line in lines if not line.startswith("mapped="))


def mapped(done):
    return {Path(path) for path in re.findall(r"^mapped=(.*)$", done.stdout, re.MULTILINE)}


def healthy(version, level=8):
    return {
        **dict.fromkeys(("rnn", "rnn_again", "tensor", "at_exit"), "0"),
        "version": str(version),
        "bad": "2000" if level == 9 else "3",
        "text": "CUDNN_STATUS_BAD_PARAM",
    }


def link_copy(source, target, without=()):
    """An install made of links to a real one's files."""
    target.mkdir(parents=True)
    for file in source.iterdir():
        if "cudnn" in file.name and not any(word in file.name for word in without):
            (target / file.name).symlink_to(file)
    return target


def elf_exports(file):
    """Each defined name, with its version node."""
    lines = run("nm", "-D", "--defined-only", file).stdout.splitlines()
    return dict(line.split()[2].partition("@@")[::2] for line in lines if line.split()[1] != "A")


def dll_exports(file):
    text = run("x86_64-w64-mingw32-objdump", "-p", file).stdout
    return set(re.findall(r"^\t\[ *\d+\] (\w+)$", text, re.MULTILINE))
