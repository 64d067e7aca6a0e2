"""Fetches NVIDIA's files into build/cudnn/NAME, once. Nothing fetched is ever committed."""

from __future__ import annotations

import asyncio
import hashlib
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "build/cudnn"
NEWEST = "nvidia-cudnn-cu12==9.29.0.40"
WINDOWS = ("--platform", "win_amd64")

# For each name: pip's arguments, and the folder in the wheels to keep.
WHEELS = {
    "8": (("nvidia-cudnn-cu12==8.9.7.29",), "nvidia/cudnn"),
    "9": ((NEWEST,), "nvidia/cudnn"),
    # A build that runs on Pascal; one that asks for a part that it lacks; the JIT edition.
    "9.2": (("nvidia-cudnn-cu11==9.2.1.18",), "nvidia/cudnn"),
    # Known to compute wrongly.
    "9.10": (("nvidia-cudnn-cu12==9.10.2.21",), "nvidia/cudnn"),
    "9.20": (("nvidia-cudnn-cu13==9.20.0.48",), "nvidia/cudnn"),
    "9-jit": (("nvidia-cudnn-jit-cu13==9.19.0.56",), "nvidia/cudnn_jit"),
    # It bundles NVIDIA's 8 front under a hashed name.
    "ctranslate2": (("ctranslate2==4.4.0", "--python-version", "3.11"), "ctranslate2.libs"),
    # The oldest that there is a wheel of.
    "8-windows": (("nvidia-cudnn-cu11==8.9.4.25", *WINDOWS), "nvidia/cudnn"),
    "9-windows": ((NEWEST, *WINDOWS), "nvidia/cudnn"),
    "9-aarch64": ((NEWEST, "--platform", "manylinux_2_27_aarch64"), "nvidia/cudnn"),
    # What cuDNN for CUDA 12 opens once it has a GPU, and a runtime for its clients.
    "cuda-12": (
        (
            "nvidia-cublas-cu12==12.9.3.13",
            "nvidia-cuda-nvrtc-cu12==12.9.86",
            "nvidia-cuda-runtime-cu12==12.9.79",
        ),
        "nvidia",
    ),
    # What the Windows wheels of TensorFlow and others need, as their users have it from a toolkit.
    "cuda-11-windows": (
        (
            "nvidia-cublas-cu11==11.11.3.6",
            "nvidia-cuda-runtime-cu11==11.8.89",
            "nvidia-cufft-cu11==10.9.0.58",
            "nvidia-curand-cu11==10.3.0.86",
            "nvidia-cusolver-cu11==11.4.1.48",
            "nvidia-cusparse-cu11==11.7.5.86",
            *WINDOWS,
        ),
        "nvidia",
    ),
    "cuda-12-windows": (
        ("nvidia-cublas-cu12==12.9.1.4", "nvidia-cuda-nvrtc-cu12==12.9.86", *WINDOWS),
        "nvidia",
    ),
    # With 12.9's, some algorithms of cuDNN 8.9.7 fail: their workspace is not aligned as it asks.
    "cublas-12.1": (("nvidia-cublas-cu12==12.1.3.1",), "nvidia/cublas"),
    # nvcc and the CUDA headers, to compile our cudnn.h with.
    "cuda": (
        (
            "nvidia-cuda-nvcc==13.0.88",
            "nvidia-cuda-crt==13.0.88",
            "nvidia-nvvm==13.0.88",
            "nvidia-cuda-runtime==13.0.96",
            "nvidia-cuda-cccl==13.0.85",
        ),
        "nvidia/cu13",
    ),
}
CONDA = {
    "7": "cudnn ==7.6.5.32 h01f27c4_1",
    # Unlike the wheel's, the parts of this 8 have no RUNPATH.
    "8-conda": "cudnn ==8.9.7.29 h092f7fd_3",
    # Theano 0.9's code includes them.
    "cublas-headers": "libcublas-dev ==13.1.0.3 h676940d_0",
    # The toolkit's stub of the driver, without which CuPy does not load.
    "driver-stub": "cuda-driver-dev_linux-64 ==12.1.105 h59595ed_0",
}


def from_wheels(name: str, scratch: Path) -> Path:
    arguments, inside = WHEELS[name]
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-cache-dir"]
    subprocess.run([*pip, "--only-binary", ":all:", "--target", scratch, *arguments], check=True)
    return scratch / inside


def from_conda(name: str, scratch: Path) -> Path:
    # Imported here, because the example needs only wheels.
    from rattler import Gateway
    from rattler.package_streaming import extract

    query = Gateway(cache_dir=scratch / "index").query(
        ["conda-forge"], ["linux-64", "noarch"], [CONDA[name]], recursive=False
    )
    record = next(record for records in asyncio.run(query) for record in records)
    archive = scratch / record.file_name
    urllib.request.urlretrieve(record.url, archive)
    if hashlib.sha256(archive.read_bytes()).digest() != record.sha256:
        sys.exit(f"{record.file_name} arrived damaged; run this again")
    unpack = extract if archive.suffix == ".conda" else shutil.unpack_archive
    unpack(archive, scratch / "package")
    return scratch / "package"


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:]:
        if (FOLDER / name).exists():
            continue
        print(f"fetching build/cudnn/{name}", flush=True)
        # Moved into place last, so that an interrupted fetch starts again.
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            fetch = from_conda if name in CONDA else from_wheels
            fetch(name, Path(scratch)).rename(FOLDER / name)


if __name__ == "__main__":
    main()
