"""Time and memory from loading cuDNN to the end of the first descriptor call. Needs no GPU."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
SHIM = BUILD / "linux/stage/lib/cudnnshim/v9/lib/libcudnn.so.9"
REAL = BUILD / "cudnn/9/lib"
ROUNDS = 41


def measure(library, path):
    environment = os.environ | {"LD_LIBRARY_PATH": ":".join(map(str, path))}
    command = [BUILD / "linux/tests/first_call", library]
    return list(map(float, subprocess.check_output(command, env=environment).split()))


def compare(title, path):
    # In turns, so that both see the same machine.
    rounds = [(*measure(REAL / "libcudnn.so.9", path), *measure(SHIM, path)) for _ in range(ROUNDS)]
    own_ms, own_mb, shim_ms, shim_mb = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{title}: NVIDIA {own_ms:.1f} ms, {own_mb:.1f} MB; shim {shim_ms:.1f} ms, {shim_mb:.1f} MB"
    )


def main():
    compare("1 install", [REAL])
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(200)]
        for folder in folders:
            folder.mkdir()
        for folder in folders[::10]:
            for file in REAL.iterdir():
                (folder / file.name).symlink_to(file)
        compare("20 installs, 200 folders", folders)


if __name__ == "__main__":
    main()
