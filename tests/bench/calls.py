"""What the guard adds to cudnnSetTensor4dDescriptor. Needs valgrind, and no GPU."""

import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
REAL = BUILD / "cudnn/9/lib"
FRONT = REAL / "libcudnn.so.9"
ROUNDS = 9


def shim(level):
    return BUILD / f"linux/stage/lib/cudnnshim/v{level}/lib/libcudnn.so.{level}"


def loop(library, variables, calls, threads=1, tool=()):
    with tempfile.TemporaryDirectory() as scratch:
        return subprocess.run(
            [*tool, BUILD / "linux/tests/call_loop", library, str(calls), str(threads)],
            env=os.environ | {"CUDNNSHIM_PATH": str(REAL)} | variables,
            cwd=scratch,
            capture_output=True,
            text=True,
            check=True,
        )


def instructions(*way):
    def total(calls):
        done = loop(*way, calls, tool=("valgrind", "--tool=callgrind"))
        return int(re.search(r"Collected : (\d+)", done.stderr)[1])

    # The difference leaves out all that happens once.
    return round((total(20_000) - total(10_000)) / 10_000)


def times(ways, calls, threads=1):
    # In turns, so that all see the same machine.
    rounds = [
        [float(loop(*way, calls, threads).stdout.split()[0]) for way in ways.values()]
        for _ in range(ROUNDS)
    ]
    return dict(zip(ways, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def guard_costs():
    ways = {
        "the bare part": (REAL / "libcudnn_ops.so.9", {}),
        "NVIDIA's front": (FRONT, {}),
        "level 9, guard off": (shim(9), {"CUDNNSHIM_GUARD": "off"}),
        "level 9": (shim(9), {}),
        "level 8": (shim(8), {}),
        "level 8, guard fatal": (shim(8), {"CUDNNSHIM_GUARD": "fatal"}),
        "level 7, an adapter": (shim(7), {}),
    }
    counts = {name: instructions(*way) for name, way in ways.items()}
    one, sixteen = times(ways, 2_000_000), times(ways, 125_000, 16)
    print("way | instructions added | ns | of the front's time | ns at 16 threads")
    for name in ways:
        added, ratio = counts[name] - counts["the bare part"], one[name] / one["NVIDIA's front"]
        print(f"{name} | {added} | {one[name]:.0f} | {ratio:.2f} | {sixteen[name]:.0f}")


if __name__ == "__main__":
    guard_costs()
