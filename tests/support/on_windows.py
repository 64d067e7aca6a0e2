"""What the tests of the command on Windows share."""

import tempfile
from pathlib import Path

from harness import BUILD, MINGW, run, windows, wine
from shipped import environment

TOOL = BUILD / "windows/stage/bin/cudnnshim.exe"


def python():
    return environment("python-windows") / "python.exe"


def compiled(file, source, *flags):
    """A program, from C."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        (text := Path(folder, "main.c")).write_text("#include <windows.h>\n" + source)
        run(MINGW, "-w", text, *flags, "-o", file)
    return file


def batch_file(file, line):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(f"@{line}\r\n@exit /b %errorlevel%\r\n".encode())
    return file


def python_venv(root):
    wine(python(), "-m", "venv", "--without-pip", windows(root))
    return root / "Scripts/python.exe"


def start(home, *command, **options):
    variables = {
        "CUDNNSHIM_STORE": windows(home / "the store é"),
        "WINEDLLOVERRIDES": "winedbg.exe=d",
    }
    return wine(*command, **{"check": False, **variables} | options)


def fix(home, *words, **options):
    return start(home, TOOL, "fix", "--yes", *words, **options)
