"""Makes the toolchains and the clients' environments in build/env/NAME, once."""

from __future__ import annotations

import asyncio
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import rattler

FOLDER = Path(__file__).resolve().parent.parent / "build/env"
CACHE = FOLDER / ".cache"
# What the solver is told of the machine, so that every machine gets the same.
MACHINE = {"__unix": "0", "__linux": "5", "__glibc": "2.28", "__cuda": "12.1"}


@dataclass(frozen=True)
class Recipe:
    conda: tuple[str, ...]
    platform: str = "linux-64"
    # Installed in turn, so that a later one may replace what an earlier one has brought.
    pip: tuple[str, ...] = ()
    is_toolchain: bool = False


RECIPES = {
    "x86_64": Recipe(("gxx_impl_linux-64 14.3.*", "sysroot_linux-64 2.28.*"), is_toolchain=True),
    "aarch64": Recipe(
        ("gxx_impl_linux-aarch64 14.3.*", "sysroot_linux-aarch64 2.28.*"), is_toolchain=True
    ),
    "aarch64-zlib": Recipe(("libzlib 1.3.*",), "linux-aarch64"),
    "python-newest": Recipe(("python 3.15.*", "pip")),
    "python-windows": Recipe(("python 3.11.*", "pip"), "win-64"),
    "theano-1.0": Recipe(("theano 1.0.5.*", "python 3.8.*", "pygpu", "numpy <1.20")),
    "theano-0.9": Recipe(("theano 0.9.0.*", "libgfortran 3.*")),
    "cupy": Recipe(
        ("cupy ==12.3.0 py310hf4db66c_2", "cudatoolkit 11.8.*", "numpy <2", "pip"),
    ),
    "torch-2.3": Recipe(
        ("python 3.11.*", "pip"), pip=("torch==2.3.1", "numpy<2", "nvidia-cudnn-cu12==9.29.0.40")
    ),
    "torch-current": Recipe(("python 3.13.*", "pip"), pip=("torch==2.16.0", "numpy")),
}


async def install_conda(recipe: Recipe, prefix: Path) -> None:
    platform = rattler.Subdir(recipe.platform)
    facts = {"__win": "0"} if recipe.platform == "win-64" else MACHINE
    records = await rattler.solve(
        ["conda-forge"],
        recipe.conda,
        gateway=rattler.Gateway(cache_dir=CACHE),
        platforms=[platform, "noarch"],
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in facts.items()
        ],
    )
    await rattler.install(records, prefix, CACHE, platform=platform, show_progress=False)


def drop_own_rpath(prefix: Path) -> None:
    """conda's GCC would write its own folder into every binary as an RPATH."""
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        text = specs.read_text().replace(f"%{{!static:-rpath {prefix}/lib}}", "")
        specs.unlink()  # It may be a link into the cache.
        specs.write_text(text)


def main() -> None:
    for name in sys.argv[1:]:
        recipe, prefix = RECIPES[name], FOLDER / name
        # An environment cannot be moved into place, so a file tells that it is whole.
        stamp = prefix / "recipe.txt"
        if stamp.exists() and stamp.read_text() == repr(recipe):
            continue
        print(f"making build/env/{name}", flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        asyncio.run(install_conda(recipe, prefix))
        if recipe.is_toolchain:
            drop_own_rpath(prefix)
        for spec in recipe.pip:
            pip = [str(prefix / "bin/python"), "-m", "pip", "install", "-q", "--no-cache-dir"]
            subprocess.run(
                [*pip, "--no-warn-conflicts", "--root-user-action=ignore", spec], check=True
            )
        stamp.write_text(repr(recipe))


if __name__ == "__main__":
    main()
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
