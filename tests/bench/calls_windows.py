"""The instructions that a call of cudnnSetTensor4dDescriptor gains on Windows. Needs Wine."""

import os
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
REAL = BUILD / "cudnn/8-windows/bin"
# Another folder can be named in place of the preset's.
WINDOWS = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else BUILD / "windows"


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


def shim(level):
    return WINDOWS / f"stage/lib/cudnnshim/v{level}/bin/cudnn64_{level}.dll"


def instructions(library, variables):
    wine = {"WINEPREFIX": str(BUILD / "wine"), "WINEDEBUG": "-all", "WINEPATH": windows(REAL)}
    done = subprocess.run(
        ["wine", WINDOWS / "tests/call_steps.exe", windows(library)],
        env=os.environ | wine | {"CUDNNSHIM_PATH": windows(REAL)} | variables,
        capture_output=True,
        text=True,
        check=True,
    )
    return float(done.stdout)


if __name__ == "__main__":
    ways = {
        "the bare part": (REAL / "cudnn_ops_infer64_8.dll", {}),
        "NVIDIA's front": (REAL / "cudnn64_8.dll", {}),
        "level 8, guard off": (shim(8), {"CUDNNSHIM_GUARD": "off"}),
        "level 8": (shim(8), {}),
        "level 8, guard fatal": (shim(8), {"CUDNNSHIM_GUARD": "fatal"}),
    }
    counts = {name: instructions(*way) for name, way in ways.items()}
    print("way | instructions added")
    for name, count in counts.items():
        print(f"{name} | {count - counts['the bare part']:.0f}")
