"""Runs workload/ on the mock driver. WORKLOAD_SEEDS multiplies the number of its problems."""

import os
from typing import NamedTuple

from harness import BUILD, real, shim
from mock_gpu import cuda_12, logged


class Call(NamedTuple):
    status: int
    work: list  # The driver's lines.


def calls_of(library, level, written_for, family, seeds, gpu, backend=9, **variables):
    """Each call, by its problem and its name."""
    count = seeds * int(os.environ.get("WORKLOAD_SEEDS", "1"))
    words = (BUILD / "linux/tests/workload", library, level, written_for, family, 0, count)
    path = [real("cublas-12.1") / "lib"] * (backend == 8) + cuda_12()
    done = logged(*words, gpu=gpu, path=path, timeout=300 + count, **variables)
    calls, problem, work = {}, "", []
    for line in done.stdout.splitlines():
        kind, _, rest = line.partition(" ")
        assert kind != "unwritten", line
        if kind == "problem":
            problem = rest
        elif kind == "call":
            name, status = rest.split()
            calls[problem, name], work = Call(int(status), work), []
        elif kind != "unknown":
            work.append(line)
    return calls


def alone(level, *problems, **variables):
    library = real(level) / f"lib/libcudnn.so.{level}"
    return calls_of(library, level, level, *problems, level, **variables)


def through_shim(level, *problems, backend=9, **variables):
    variables["CUDNNSHIM_PATH"] = real(backend)
    return calls_of(shim(level), level, level, *problems, backend, **variables)


def ported(level, *problems, **variables):
    """On real cuDNN 9, as a person would rewrite that level's calls."""
    return calls_of(real(9) / "lib/libcudnn.so.9", 9, level, *problems, **variables)
