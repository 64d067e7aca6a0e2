"""Puts the libraries of stand_in.c into folders. Each is compiled once, and then copied."""

import functools
import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import MINGW, real, run
from mock_gpu import DRIVER

SOURCE = Path(__file__).with_name("stand_in.c")
PARTS = {
    8: ("ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train"),
    9: (
        *("graph", "ops", "cnn", "adv"),
        *("heuristic", "engines_precompiled", "engines_runtime_compiled"),
    ),
}


class Release(NamedTuple):
    major: int
    minor: int
    cuda: int
    oldest_gpu: int


@functools.cache
def scratch():
    return tempfile.TemporaryDirectory()


@functools.cache
def compiled(compiler, name, *flags):
    file = Path(tempfile.mkdtemp(dir=scratch().name), name)
    if "-DMAIN" not in flags:
        flags += ("-shared", "-fPIC") + ((f"-Wl,-soname,{name}",) if compiler == "cc" else ())
    run(compiler, "-w", "-s", SOURCE, "-Wl,--no-as-needed", *flags, "-o", file)
    return file


def put(file, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file.name).unlink(missing_ok=True)
    if file.is_relative_to(real("")):
        # NVIDIA's own files are large. So a test must replace one, and never write into it.
        os.link(file, folder / file.name)
        return folder / file.name
    return Path(shutil.copy(file, folder))


class StandIns:
    releases = (
        *(Release(8, 6, 11, 35), Release(8, 9, 12, 50)),
        *(Release(9, 2, 11, 50), Release(9, 6, 12, 50), Release(9, 16, 13, 75)),
    )

    def __init__(self, is_windows=False):
        self.is_windows = is_windows
        self.build = functools.partial(compiled, MINGW if is_windows else "cc")

    def name(self, stem, major):
        if (stem, major) == ("cudart", 11):
            return "cudart64_110.dll" if self.is_windows else "libcudart.so.11.0"
        return f"{stem}64_{major}.dll" if self.is_windows else f"lib{stem}.so.{major}"

    def driver(self, status=0):
        if status == 0 and not self.is_windows:
            return DRIVER / "libcuda.so.1"
        name = "nvcuda.dll" if self.is_windows else "libcuda.so.1"
        return self.build(name, f"-DDRIVER_STATUS={status}")

    def zlib(self):
        return self.build("zlibwapi.dll", "-DZLIB")

    def companion(self, stem, cuda):
        name = self.name(stem, cuda - (stem == "cufft"))
        flags = [f"-DCOMPANION={stem}", f"-DCUDA={cuda}"] + ["-DCUBLAS"] * ("cublas" in stem)
        return self.build(name, *flags)

    def of_cudnn(self, name, release, finds_parts, *flags):
        flags += tuple(f"-D{key.upper()}={value}" for key, value in release._asdict().items())
        path = "-Wl,--enable-new-dtags,-rpath,$ORIGIN:$ORIGIN/../../cublas/lib"
        return self.build(name, *flags, *[path] * (finds_parts and not self.is_windows))

    def patch_of(self, release):
        return 0

    def front(self, release, finds_parts=True, name=None):
        name = name or self.name("cudnn", release.major)
        return self.of_cudnn(name, release, finds_parts, "-DFRONT")

    def part(self, release, part):
        flags = ["-DBASE"] if part == PARTS[release.major][0] else []
        if self.is_windows and part == "cnn_infer":
            flags = ["-DNEEDS_ZLIB", self.zlib()]
        name = self.name(f"cudnn_{part}", release.major)
        return self.of_cudnn(name, release, True, f"-DPART={part}", *flags)

    def put_cudnn(self, release, folder, finds_parts=True):
        put(self.front(release, finds_parts), folder)
        return [put(self.part(release, part), folder) for part in PARTS[release.major]]


class RealCudnn(StandIns):
    """For Linux: NVIDIA's cuDNN among stand-ins, and if asked its cuBLAS for CUDA 12."""

    releases = (Release(8, 9, 12, 50), Release(9, 20, 13, 75), Release(9, 29, 12, 75))

    def __init__(self, has_real_cublas):
        super().__init__()
        self.has_real_cublas = has_real_cublas

    def folder(self, release):
        return real("9.20" if release.minor == 20 else release.major) / "lib"

    def patch_of(self, release):
        return 7 if release.major == 8 else 0

    def front(self, release, finds_parts=True):
        return self.folder(release) / self.name("cudnn", release.major)

    def part(self, release, part):
        return self.folder(release) / self.name(f"cudnn_{part}", release.major)

    def put_cudnn(self, release, folder, finds_parts=True):
        for file in self.folder(release).glob("libcudnn*"):
            put(file, folder)
        # A convolution does without the last engines, so their absence would not show.
        parts = [part for part in PARTS[release.major] if part != "engines_runtime_compiled"]
        return [folder / self.part(release, part).name for part in parts]

    def companion(self, stem, cuda):
        if self.has_real_cublas and "cublas" in stem and cuda == 12:
            return real("cuda-12") / "cublas/lib" / self.name(stem, cuda)
        return super().companion(stem, cuda)
