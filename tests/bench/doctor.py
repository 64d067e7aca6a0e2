"""doctor.py [COMMAND]: its time on PyTorch, TensorFlow and JAX, and on ever more files.

It needs `.ci/make_env.py clients-cuda12`, and no GPU.
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
TOOL = sys.argv[1] if sys.argv[1:] else BUILD / "linux/stage/bin/cudnnshim"
ROUNDS = 5


def once(target):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([TOOL, "doctor", "--no-gpu-test", target], capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def measure(title, target):
    wall, cpu = map(statistics.median, zip(*(once(target) for _ in range(ROUNDS)), strict=True))
    files = sum(1 for _ in target.rglob("*"))
    print(f"{title}, {files} files: {wall:.2f} s, {cpu:.2f} s of CPU")


def main():
    measure("PyTorch, TensorFlow, JAX and three more", BUILD / "env/clients-cuda12")
    with tempfile.TemporaryDirectory() as scratch:
        client = Path(scratch, "client.so")
        source = b'const char* name = "libcudnn.so.9";'
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", client], input=source, check=True)
        for count in (250, 1000):
            for number in range(count):
                folder = Path(scratch, "app", str(number))
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copy(client, folder)
            measure(f"{count} clients", Path(scratch, "app"))


if __name__ == "__main__":
    main()
