"""Real Windows wheels under Wine: each is broken, repaired, and judged by loading it."""

import json
import sys

import pytest
from harness import (
    BUILD,
    CARD,
    EIGHT_DLLS,
    MINGW,
    NINE_DLLS,
    ROOT,
    library,
    real,
    run,
    windows,
    wine,
)
from on_windows import TOOL, fix, start
from shipped import environment

PROGRAM = ROOT / "tests/frameworks/programs/loads_cuda_on_windows.py"
FRAMEWORKS = ("onnxruntime", "ctranslate2", "tensorflow", "paddle")
# What TensorFlow asks before it opens its libraries.
DRIVER = """#include <string.h>
int cuInit() { return 0; }
int cuDriverGetVersion(int* version) { return *version = 12040, 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device) { return *device = 0; }
int cuDeviceGetName(char* name) { return !strcpy(name, "Stand-in"); }
int cuDeviceGetPCIBusId(char* name) { return !strcpy(name, "0000:01:00.0"); }
int cuDeviceTotalMem_v2(long long* size) { return *size = 8LL << 30, 0; }
int cuDeviceComputeCapability(int* major, int* minor) { return *major = 8, *minor = 6, 0; }
int cuDeviceGetAttribute(int* value, int which) {
  return *value = which == 75 ? 8 : which == 76 ? 6 : 32, 0;
}"""


def cuda(major, without=""):
    """Folders for PATH, where a toolkit's would be."""
    folders = real(f"cuda-{major}-windows").glob("*/bin")
    return sorted(each for each in folders if each.parent.name != without)


class Machine:
    """A venv of hard links with one framework, and what is on PATH."""

    def __init__(self, home, framework):
        base = environment("clients-windows")
        self.home, self.framework, self.target, self.path = home, framework, home / "env", []
        wine(base / "python.exe", "-m", "venv", "--without-pip", windows(self.target))
        others = tuple(set(FRAMEWORKS) - {framework})
        wheels = (base / "Lib/site-packages").iterdir()
        entries = [each for each in wheels if not each.name.startswith(others)]
        run("cp", "-al", *entries, self.target / "Lib/site-packages")
        self.command = [self.target / "Scripts/python.exe", windows(PROGRAM), framework]
        self.driver = library(home / "driver/nvcuda.dll", DRIVER, compiler=MINGW).parent

    def start(self, *command, **options):
        options |= {"PYTHONPYCACHEPREFIX": windows(BUILD / "env/compiled"), "timeout": 1800}
        return start(self.home, *command, path=[self.driver, *self.path], **options)

    def freeze(self):
        """From here on it is the application that PyInstaller makes of the program."""
        python = self.command[0]
        self.path = [environment("clients-windows") / "Library/bin"]  # As conda would have it.
        left_out = [f"--exclude-module={each}" for each in FRAMEWORKS if each != self.framework]
        words = ("--name", "app", *left_out, windows(PROGRAM))
        self.start(python, "-m", "PyInstaller", *words, cwd=self.home, check=True)
        self.target, self.path = self.home / "dist/app", []
        self.command = [self.target / "app.exe", self.framework]

    def compare(self, expected):
        done = self.start(*self.command)
        truth = "works" if "all loaded" in done.stdout else "fails"
        said = self.start(TOOL, "doctor", "--json", *CARD, windows(self.target)).stdout
        report = json.loads(said)
        assert (truth, report["verdict"]) == (expected, expected), (done.stderr, report["findings"])

    def repair(self, **options):
        self.compare("fails")
        path = [self.driver, *self.path]
        fix(self.home, *CARD, windows(self.target), path=path, check=True, timeout=1800, **options)
        self.compare("works")


@pytest.fixture
def make(beside_cudnn):
    return lambda framework: Machine(beside_cudnn, framework)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_framework_for_cudnn_8_on_a_machine_with_9(make, framework):
    machine = make(framework)
    machine.path = [NINE_DLLS, *cuda(11), *cuda(12)]
    machine.repair()


def test_tensorflow_without_curand_gets_it_from_pip(make, tmp_path):
    machine = make("tensorflow")
    machine.path = [EIGHT_DLLS, *cuda(11, without="curand")]
    download = ("download", "-q", "--no-deps", "--platform=win_amd64", "--dest", tmp_path)
    run(sys.executable, "-m", "pip", *download, "nvidia-curand-cu11==10.3.0.86")
    machine.repair(PIP_NO_INDEX=1, PIP_FIND_LINKS=windows(tmp_path), PIP_CONFIG_FILE="nul")


def test_a_pyinstaller_application(make):
    machine = make("ctranslate2")
    machine.freeze()
    own, given = machine.target / "_internal", []
    for folder in (EIGHT_DLLS, real("cuda-11-windows/cublas/bin"), *cuda(12)):
        given += [each for each in folder.glob("*.dll") if not (own / each.name).exists()]
    for file in [*given, TOOL.with_name("zlibwapi.dll")]:
        (own / file.name).hardlink_to(file)
    machine.compare("works")

    for file in given:
        (own / file.name).unlink()
    store = machine.home / "the store é"
    for entry, source in (("cudnn", NINE_DLLS.parent), ("cublas", real("cuda-12-windows/cublas"))):
        (folder := store / f"nvidia-{entry}-cu12/nvidia").mkdir(parents=True)
        run("cp", "-al", source, folder / entry)
    machine.repair()
    watched = machine.start(
        TOOL, "doctor", *CARD, "--", *map(windows, machine.command[:1]), machine.framework
    )
    assert ("all loaded" in watched.stdout, watched.returncode) == (True, 0), watched.stdout
