"""What the host spends on a training step of PyTorch 2.3, on the mock driver. Needs valgrind.

training.py [time] [instructions] [search]: those tables, or all three.
"""

import re
import statistics
import sys
import tempfile
from pathlib import Path

BENCH = Path(__file__).resolve().parent
sys.path.append(str(BENCH.parent / "support"))

from harness import real, run, shim  # noqa: E402
from mock_gpu import cuda_12, mock_gpu  # noqa: E402
from shipped import environment  # noqa: E402

NETWORKS = ("resnet", "lstm")
ROUNDS = 5
COUNTED_STEPS = 10
# The folder that has the libcudnn.so.8 which PyTorch gets, and the cuDNN behind the shim.
WAYS = {
    "alone on 8.9.7": (real(8) / "lib", ""),
    "the shim on 8.9.7": (shim(8).parent, real(8)),
    "the shim on 9": (shim(8).parent, real(9)),
}


def train(way: str, *words: object, tool: tuple[str, ...] = (), **options: object) -> list[float]:
    folder, backend = WAYS[way]
    options |= mock_gpu(path=[folder, *cuda_12()]) | {"CUDNNSHIM_PATH": backend}
    options |= {"PYTHONHASHSEED": 0, "OMP_NUM_THREADS": 1}
    python = environment("torch-2.3") / "bin/python"
    done = run(*tool, python, "-B", BENCH / "training_steps.py", *words, timeout=3600, **options)
    return [float(word) for word in done.stdout.split()]


def print_times(network: str, *words: object) -> None:
    # In turns, so that all see the same machine.
    rounds = [{way: train(way, network, *words) for way in WAYS} for _ in range(ROUNDS)]
    for way in WAYS:
        first, later = (statistics.median(each[way][i] for each in rounds) for i in (0, 1))
        print(f"{network} | {way} | {first:.0f} | {later:.2f}", flush=True)


def time() -> None:
    print("network | way | ms, first step | ms, later step")
    for network in NETWORKS:
        print_times(network, 200)


def search() -> None:
    print("with benchmark=True | way | ms, first step | ms, later step")
    print_times("resnet", 200, "benchmark")


def instructions_in(profile: Path) -> tuple[int, int]:
    """All, and those of NVIDIA's front or the shim. Callgrind knows no file for a fast thunk."""
    total = front = 0
    file, function, is_of_callee = "", "", False
    for line in profile.read_text().splitlines():
        if line.startswith("ob="):
            file = line
        elif line.startswith("fn="):
            function = line
        elif (cost := re.fullmatch(r"\d+ (\d+)", line)) and not is_of_callee:
            total += int(cost[1])
            if "/libcudnn.so.8" in file or "cudnnshim_fast" in function:
                front += int(cost[1])
        is_of_callee = line.startswith("calls=")
    return total, front


def instructions() -> None:
    print("network | way | instructions in a step | of those in libcudnn.so.8")
    with tempfile.TemporaryDirectory() as scratch:
        counting, profile = Path(scratch, "counting.so"), Path(scratch, "profile")
        run("cc", "-shared", "-fPIC", BENCH / "counting.c", "-o", counting)
        tool = ("valgrind", "--tool=callgrind", "--instr-atstart=no", "--compress-strings=no")
        tool += ("--compress-pos=no", f"--callgrind-out-file={profile}")
        for network in NETWORKS:
            for way in WAYS:
                train(way, network, COUNTED_STEPS, tool=tool, COUNTING=counting)
                counts = instructions_in(profile.with_suffix(".1"))
                each = (f"{count // COUNTED_STEPS:,}" for count in counts)
                print(network, way, *each, sep=" | ", flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (time, instructions, search)}
    for name in sys.argv[1:] or tables:
        tables[name]()
