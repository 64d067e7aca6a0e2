"""What level 7 adds to cudnnConvolutionForward on float, over level 8. Needs valgrind, and no GPU.

The descriptors are real cuDNN 9's, and the convolution itself does nothing. An argument names
another installed tree to measure.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
BUILD = TESTS.parent / "build"
REAL = (BUILD / "cudnn/9/lib").resolve()
ROUNDS = 5


class Loop:
    def __init__(self, prefix: Path, scratch: Path) -> None:
        self.prefix, self.scratch = prefix, scratch
        parts = [REAL / f"libcudnn_{part}.so.9" for part in ("graph", "ops", "cnn")]
        sources = [TESTS / "stand_ins/relabelled.c", TESTS / "bench/idle_convolution.c"]
        backend = [*sources, "-shared", "-fPIC", "-Wl,--no-as-needed"]
        for arguments in (
            [*backend, *parts, f"-Wl,-rpath,{REAL}", "-o", "libcudnn_graph.so.9"],
            [TESTS / "bench/convolution_loop.c", "-pthread", "-ldl", "-o", "loop"],
        ):
            subprocess.run(["cc", "-O2", *map(str, arguments)], cwd=scratch, check=True)

    def run(self, level: int, calls: int, threads: int = 1, *tool: str) -> str:
        shim = self.prefix / f"lib/cudnnshim/v{level}/lib/libcudnn.so.{level}"
        done = subprocess.run(
            [*tool, "./loop", str(shim), str(calls), str(threads)],
            env=os.environ | {"CUDNNSHIM_PATH": str(self.scratch), "FAKE_VERSION": "91900"},
            cwd=self.scratch,
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stdout + done.stderr

    def figures(self, level: int, calls: int, threads: int = 1) -> list[float]:
        """Nanoseconds, allocations and megabytes."""
        return [float(word) for word in self.run(level, calls, threads).split()[:3]]

    def instructions(self, level: int) -> int:
        # The difference leaves out all that happens once.
        said = "".join(self.run(level, n, 1, "valgrind", "--tool=callgrind") for n in (1000, 11000))
        few, many = map(int, re.findall(r"Collected : (\d+)", said))
        return round((many - few) / 10_000)


def main() -> None:
    prefix = Path(sys.argv[1]).resolve() if sys.argv[1:] else BUILD / "linux/stage"
    with tempfile.TemporaryDirectory() as scratch:
        loop = Loop(prefix, Path(scratch))
        seven, eight = loop.instructions(7), loop.instructions(8)
        print(f"instructions: {seven} at level 7, {eight} at level 8, {seven - eight} added")
        # In turns, so that both see the same machine.
        rounds = [[loop.figures(7, 800_000 // n, n)[0] for n in (1, 16)] for _ in range(ROUNDS)]
        one, sixteen = map(statistics.median, zip(*rounds, strict=True))
        print(f"ns at level 7: {one:.0f} in one thread, {sixteen:.0f} in 16")
        few, many = loop.figures(7, 10_000), loop.figures(7, 10_000_000)
        print(f"allocations per call: {many[1]:.3f}")
        print(f"MB: {few[2]:.1f} after 10,000 calls, {many[2]:.1f} after 10,000,000")


if __name__ == "__main__":
    main()
