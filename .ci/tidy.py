#!/usr/bin/env python3
"""tidy.py [FOLDER...]: clang-tidy on all C and C++, or on that in some folders.

Most of its time goes on the standard headers, so the files that are compiled as one unit are
checked as one too. They are pasted together, because some checks skip what is only included.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILDS = ROOT / "build/lint"
# In a whole unit the analyser would follow each call into every other file, for minutes.
BOUNDED = ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=10000")


@dataclass(frozen=True)
class Unit:
    files: tuple[Path, ...]
    flags: tuple[str, ...]


def output_of(*command: str) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


def compiled_units(preset: str) -> Iterator[Unit]:
    output_of("cmake", "--preset", preset, "-B", str(BUILDS / preset), "-DCUDNNSHIM_TESTS=ON")
    for entry in json.loads((BUILDS / preset / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        members = re.findall(r'#include "(.*)"', file.read_text()) if "Unity" in file.parts else []
        flags = re.findall(r"(?<!\S)(?:-isystem \S+|-[ID]\S+|-std=\S+)", entry["command"])
        yield Unit(tuple(map(Path, members or [file])), tuple(shlex.split(" ".join(flags))))


def windows_units() -> Iterator[Unit]:
    # clang does not find the headers of Debian's MinGW by itself.
    runtime = Path(output_of("x86_64-w64-mingw32-g++-posix", "-print-libgcc-file-name")).parent
    headers = (runtime / "include/c++", runtime / "include/c++/x86_64-w64-mingw32")
    target = ("--target=x86_64-w64-mingw32", *(f"-isystem{folder}" for folder in headers))
    for unit in compiled_units("mingw"):
        yield Unit(unit.files, (*unit.flags, *target))


def all_units(wanted: set[Path]) -> Iterator[Unit]:
    """Each wanted file once. What only Linux's build lacks is checked as Windows has it."""
    for unit in (*compiled_units("linux"), *windows_units()):
        if files := tuple(file for file in unit.files if file in wanted):
            wanted -= set(files)
            yield Unit(files, unit.flags)
    # The tests compile the rest themselves.
    jni = Path(shutil.which("javac") or "").resolve().parents[1] / "include"
    headers = (BUILDS / "linux/generated/v8/include", jni, jni / "linux")
    for file in wanted:
        yield Unit((file,), (f"-I{ROOT}", *(f"-isystem{folder}" for folder in headers)))


def complaints_about(unit: Unit) -> str:
    texts = [file.read_text() for file in unit.files]
    places = [
        f"{file}:{number + 1}"
        for file, text in zip(unit.files, texts, strict=True)
        for number in range(text.count("\n"))
    ]
    first = unit.files[0]
    configs = (folder / ".clang-tidy" for folder in first.parents)
    with tempfile.TemporaryDirectory() as scratch:
        # The nearest configuration may inherit from the one above it.
        folder = Path(scratch)
        for config in reversed([config for config in configs if config.exists()]):
            (folder := folder / "below").mkdir()
            shutil.copy(config, folder)
        pasted = folder / first.name
        pasted.write_text("".join(texts))
        done = subprocess.run(
            [
                "clang-tidy",
                "--quiet",
                pasted,
                "--",
                *unit.flags,
                *BOUNDED,
                f"-iquote{first.parent}",
            ],
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode == 0:
        return ""
    return re.sub(rf"{pasted}:(\d+)", lambda at: places[int(at[1]) - 1], done.stdout) or done.stderr


def main() -> None:
    listed = output_of(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", *sys.argv[1:]
    )
    wanted = {ROOT / name for name in listed.splitlines() if name.endswith((".c", ".cpp"))}
    units = sorted(all_units(wanted), key=lambda unit: -len(unit.files))
    has_complaints = False
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for complaints in filter(None, pool.map(complaints_about, units)):
            print(complaints, flush=True)
            has_complaints = True
    sys.exit(has_complaints)


if __name__ == "__main__":
    main()
