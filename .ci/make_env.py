"""make_env.py [--lock] NAME...: makes a toolchain or a client's environment in build/env/NAME.

It installs just what .ci/locks/NAME.txt lists. With --lock it writes that file from the recipe.
"""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import rattler

FOLDER = Path(__file__).resolve().parent.parent / "build/env"
LOCKS = Path(__file__).resolve().parent / "locks"
CACHE = FOLDER / ".cache"
# What the solver is told of the machine, so that every machine gets the same.
MACHINE = {"__unix": "0", "__linux": "5", "__glibc": "2.28", "__cuda": "12.1"}


@dataclass(frozen=True)
class Recipe:
    conda: tuple[str, ...]
    platform: str = "linux-64"
    # Resolved in turn, so that a later one may replace what an earlier one has brought.
    pip: tuple[str, ...] = ()
    is_toolchain: bool = False


RECIPES = {
    "x86_64": Recipe(("gxx_impl_linux-64 14.3.*", "sysroot_linux-64 2.28.*"), is_toolchain=True),
    "aarch64": Recipe(
        ("gxx_impl_linux-aarch64 14.3.*", "sysroot_linux-aarch64 2.28.*"), is_toolchain=True
    ),
    "actionlint": Recipe(("actionlint 1.7.*",)),
    "aarch64-zlib": Recipe(("libzlib 1.3.*",), "linux-aarch64"),
    "python-newest": Recipe(("python 3.15.*", "pip")),
    "python-windows": Recipe(("python 3.11.*", "pip"), "win-64"),
    "powershell": Recipe(("powershell 7.*",)),
    # The tar that comes with Windows.
    "tar-windows": Recipe(("libarchive 3.8.*",), "win-64"),
    # For the tests on Windows itself, which compile their clients.
    "mingw-windows": Recipe(("m2w64-gcc 5.3.*",), "win-64"),
    "theano-1.0": Recipe(("theano 1.0.5.*", "python 3.8.*", "pygpu", "numpy <1.20")),
    "theano-0.9": Recipe(("theano 0.9.0.*", "libgfortran 3.*")),
    "cupy": Recipe(
        ("cupy ==12.3.0 py310hf4db66c_2", "cudatoolkit 11.8.*", "numpy <2", "pip"),
    ),
    "torch-1.10": Recipe(("pytorch ==1.10.0 cuda102py37h689c94d_1", "pip")),
    "onnxruntime-1.18": Recipe(
        ("python 3.11.*", "pip"),
        pip=(
            "onnxruntime-gpu==1.18.0",
            "onnx==1.16.2",
            "numpy<2",
            "nvidia-cudnn-cu11==8.9.6.50",
            *(f"nvidia-{name}-cu11" for name in ("cuda-runtime", "cufft", "curand")),
        ),
    ),
    "torch-2.3": Recipe(
        ("python 3.11.*", "pip"), pip=("torch==2.3.1", "numpy<2", "nvidia-cudnn-cu12==9.29.0.40")
    ),
    "clients-cudnn8": Recipe(
        ("python 3.11.*", "pip"),
        pip=(
            "ctranslate2==4.4.0",
            "jax[cuda12]==0.4.26",
            "scipy==1.12.0",
            "tensorflow[and-cuda]==2.15.1",
        ),
    ),
    "tensorflow-2.14": Recipe(
        ("python 3.11.*", "pip"),
        pip=(
            "tensorflow==2.14.1",
            "numpy<2",
            "nvidia-cudnn-cu11==8.7.0.84",
            *(f"nvidia-{name}-cu11" for name in ("cuda-runtime", "cufft", "cusolver", "cusparse")),
        ),
    ),
    "torch-current": Recipe(("python 3.13.*", "pip"), pip=("torch==2.16.0", "numpy")),
    # Clients with the libraries of one CUDA, from which the doctor's tests put set-ups together.
    "clients-cuda11": Recipe(
        ("python 3.11.*", "pip"),
        pip=(
            "onnxruntime-gpu==1.18.0",
            "ctranslate2==4.4.0",
            "paddlepaddle-gpu==2.6.2",
            "numpy<2",
            "nvidia-cudnn-cu11==8.9.6.50",
            *(f"nvidia-{name}-cu11" for name in ("cuda-runtime", "cufft", "curand")),
        ),
    ),
    "clients-cuda12": Recipe(
        ("python 3.11.*", "pip"),
        pip=(
            "onnxruntime-gpu==1.20.2",
            "ctranslate2==4.6.0",
            "cupy-cuda12x==13.6.0",
            "tensorflow[and-cuda]==2.22.1",
            "jax[cuda12]==0.10.2",
            "torch==2.10.0",
        ),
    ),
    "clients-cuda13": Recipe(
        ("python 3.11.*", "pip"), pip=("onnxruntime-gpu[cuda,cudnn]==1.32.0", "ctranslate2==4.9.5")
    ),
    # 3.10 is the last Python of TensorFlow 2.10, which is the last with a GPU on Windows.
    "clients-windows": Recipe(
        ("python 3.10.*", "pip"),
        "win-64",
        pip=(
            "onnxruntime-gpu==1.17.1",  # 1.18's library for CUDA does not load without a GPU.
            "ctranslate2==4.4.0",
            "paddlepaddle-gpu==2.6.2",
            "pyinstaller==6.22.3",
            "tensorflow==2.10.1",
            "numpy<2",
            "setuptools==80.9.0",  # CTranslate2 imports its pkg_resources.
            # pip judges a requirement's markers by the system that it runs on.
            "pefile",
            "pywin32-ctypes",
        ),
    ),
}


async def solve(recipe: Recipe, specs: list[str]) -> list[rattler.RepoDataRecord]:
    facts = {"__win": "0"} if recipe.platform == "win-64" else MACHINE
    return await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=CACHE),
        platforms=[rattler.Subdir(recipe.platform), "noarch"],
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in facts.items()
        ],
    )


def conda_line(record: rattler.RepoDataRecord) -> str:
    name, digest = record.name.normalized, (record.sha256 or b"").hex()
    return f"conda {name} {record.version} {record.build} {digest}"


def platform_flags(recipe: Recipe) -> list[str]:
    return ["--platform", "win_amd64"] if recipe.platform == "win-64" else []


def pip_lines(recipe: Recipe, python_version: str) -> list[str]:
    versions = {}
    for spec in recipe.pip:
        with tempfile.TemporaryDirectory() as scratch:
            pip = [sys.executable, "-m", "pip", "install", "-q", "--dry-run", "--report=-"]
            pip += ["--python-version", python_version, "--only-binary=:all:", "--target", scratch]
            pip += platform_flags(recipe)
            for each in json.loads(subprocess.check_output([*pip, spec]))["install"]:
                name = each["metadata"]["name"].lower().replace("_", "-")
                versions[name] = each["metadata"]["version"]
    return [f"pip {name}=={version}" for name, version in versions.items()]


def lock(name: str) -> None:
    recipe = RECIPES[name]
    records = asyncio.run(solve(recipe, list(recipe.conda)))
    python = next((str(r.version) for r in records if r.name.normalized == "python"), "")
    lines = sorted([*map(conda_line, records), *pip_lines(recipe, python)])
    (LOCKS / f"{name}.txt").write_text("\n".join(lines) + "\n")


async def install_conda(recipe: Recipe, lines: list[str], prefix: Path) -> None:
    records = await solve(recipe, ["{1} =={2} {3}".format(*line.split()) for line in lines])
    if changed := set(map(conda_line, records)) ^ set(lines):
        sys.exit(f"{prefix.name} no longer resolves as it was locked: {sorted(changed)}")
    platform = rattler.Subdir(recipe.platform)
    await rattler.install(records, prefix, CACHE, platform=platform, show_progress=False)


def install_pip(recipe: Recipe, specs: list[str], prefix: Path, lines: list[str]) -> None:
    python, flags = str(prefix / "bin/python"), platform_flags(recipe)
    if flags:
        # That environment's own Python does not run here.
        python = sys.executable
        version = next(line.split()[2] for line in lines if line.startswith("conda python "))
        flags += ["--python-version", version, "--only-binary=:all:", "--no-compile", "--upgrade"]
        flags += ["--target", str(prefix / "Lib/site-packages")]
    pip = [python, "-m", "pip", "install", "-q", "--no-cache-dir", "--no-deps", *flags]
    subprocess.run([*pip, "--root-user-action=ignore", *specs], check=True)


def drop_own_rpath(prefix: Path) -> None:
    """conda's GCC would write its own folder into every binary as an RPATH."""
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        text = specs.read_text().replace(f"%{{!static:-rpath {prefix}/lib}}", "")
        specs.unlink()  # It may be a link into the cache.
        specs.write_text(text)


def make(name: str) -> None:
    recipe, prefix = RECIPES[name], FOLDER / name
    locked = (LOCKS / f"{name}.txt").read_text()
    # An environment cannot be moved into place, so a file tells that it is whole.
    stamp = prefix / "recipe.txt"
    if stamp.exists() and stamp.read_text() == locked:
        return
    print(f"making build/env/{name}", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    lines = locked.splitlines()
    asyncio.run(install_conda(recipe, [x for x in lines if x.startswith("conda ")], prefix))
    if recipe.is_toolchain:
        drop_own_rpath(prefix)
    if specs := [line.split()[1] for line in lines if line.startswith("pip ")]:
        install_pip(recipe, specs, prefix, lines)
    stamp.write_text(locked)


def main() -> None:
    is_locking = sys.argv[1:2] == ["--lock"]
    for name in sys.argv[1 + is_locking :]:
        (lock if is_locking else make)(name)


if __name__ == "__main__":
    main()
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
