"""What each way of tracing costs for cudnnSetTensor4dDescriptor. Needs valgrind, and no GPU.

trace.py [time] [instructions] [memory]: those tables, or all three.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
PRESET = BUILD / os.environ.get("PRESET", "linux")
REAL = BUILD / "cudnn/9/lib"
SHIM = PRESET / "stage/lib/cudnnshim/v8/lib/libcudnn.so.8"
ROUNDS = 9


def traced(kind, **more):
    variables = {"TRACE": kind, "TRACE_FILE": "trace", **more}
    return SHIM, {f"CUDNNSHIM_{name}": value for name, value in variables.items()}


LOG = REAL / "libcudnn.so.9", {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": "log"}
WAYS = {
    "off": traced("off"),
    "errors": traced("errors"),
    "outside the filter": traced("text", TRACE_FILTER="*Convolution*"),
    "summary": traced("summary"),
    "text": traced("text"),
    "json": traced("json"),
    "text, a write each": traced("text", TRACE_BUFFER="off"),
    "json, a write each": traced("json", TRACE_BUFFER="off"),
}


def loop(library, variables, calls, threads=1, tool=()):
    with tempfile.TemporaryDirectory() as scratch:
        return subprocess.run(
            [*tool, PRESET / "tests/call_loop", library, str(calls // threads), str(threads)],
            env=os.environ | {"CUDNNSHIM_PATH": str(REAL)} | variables,
            cwd=scratch,
            capture_output=True,
            text=True,
            check=True,
        )


def time():
    ways = {"cuDNN's log": LOG} | WAYS
    # In turns, so that all see the same machine.
    rounds = [
        [float(loop(*way, 50_000).stdout.split()[0]) for way in ways.values()]
        for _ in range(ROUNDS)
    ]
    costs = [statistics.median(each) for each in zip(*rounds, strict=True)]
    print("way | ns | times cheaper")
    for name, cost in zip(ways, costs, strict=True):
        print(f"{name} | {cost:.0f} | {costs[0] / cost:.1f}")


def instructions():
    def each(way, threads):
        def total(calls):
            done = loop(*way, calls, threads, ("valgrind", "--tool=callgrind", "--fair-sched=yes"))
            return int(re.search(r"Collected : (\d+)", done.stderr)[1])

        # The difference leaves out all that happens once.
        return round((total(32_000) - total(16_000)) / 16_000)

    print("way | instructions, cuDNN's included | at 16 threads")
    for name, way in WAYS.items():
        print(name, each(way, 1), each(way, 16), sep=" | ")


def memory():
    print("way | peak MB after 10,000 calls | after 1,000,000")
    for name, way in WAYS.items():
        peaks = (float(loop(*way, calls).stdout.split()[1]) for calls in (10_000, 1_000_000))
        print(name, *(f"{peak:.1f}" for peak in peaks), sep=" | ")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (time, instructions, memory)}
    for name in sys.argv[1:] or tables:
        tables[name]()
