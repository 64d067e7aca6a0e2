"""Real environments, broken as people break them. The driver's log judges what `fix` has done."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, TOOL, link_copy, real, run
from mock_gpu import kernels, mock_gpu
from shipped import environment

PROBES = ROOT / "loader/cli/target/probes.py"
FRAMEWORKS = ("onnxruntime", "ctranslate2", "tensorflow", "jax", "paddle", "torch", "cupy")
SITE = "lib/python3.11/site-packages"
UV = BUILD / "venv/bin/uv"
# JAX asks for the driver's device file first.
HAS_DEVICE_FILE = """import os
os.path.exists = lambda path, real=os.path.exists: path == "/dev/nvidia0" or real(path)"""


class Broken:
    """One framework of a larger environment, in hard links. Each method is one fault."""

    def __init__(self, folder, framework, source, maker):
        self.root, self.framework, self.path = folder / "env", framework, []
        self.gpu, self.driver = 86, 13000
        source, self.packages = environment(source).resolve(), self.root / SITE
        if maker == "conda":
            run("cp", "-al", source, self.root)
            return
        python = source / "bin/python"
        if maker == "uv":
            run(UV, "venv", "--python", python, self.root)
        else:
            run(python, "-m", "venv", "--without-pip", self.root)
        others = ("triton", "functorch", *set(FRAMEWORKS) - {framework}, *["pip"] * (maker == "uv"))
        wanted = [each for each in (source / SITE).iterdir() if not each.name.startswith(others)]
        run("cp", "-al", *wanted, self.packages)
        (self.packages / "sitecustomize.py").write_text(HAS_DEVICE_FILE)

    def as_installed(self):
        pass

    def wheels_on_the_path(self):
        self.path += sorted(self.packages.glob("nvidia/*/lib"))

    def without(self, name):
        for folder in self.packages.glob(f"nvidia/{name}"):
            shutil.rmtree(folder)
        for file in self.root.glob(f"lib/lib{name}*"):
            file.unlink()

    def without_part(self, part):
        for file in self.root.rglob(f"libcudnn_{part}.so*"):
            file.unlink()

    def cudnn(self, name):
        self.without("cudnn")
        link_copy(real(name) / "lib", self.packages / "nvidia/cudnn/lib")

    def path_has(self, name):
        self.path.insert(0, real(name) / "lib")

    def driver_for(self, cuda):
        self.driver = int(cuda) * 1000 + 40

    def cpu_build(self, spec):
        run(UV, "pip", "install", "--python", self.root / "bin/python", "--no-deps", spec)

    def run(self, *command, **options):
        store = {
            "CUDNNSHIM_STORE": BUILD / "env/store",
            "PATH": f"{UV.parent}:{os.environ['PATH']}",
        }
        variables = mock_gpu(self.gpu, self.driver, self.path) | store | options
        return run(*command, check=False, timeout=1800, **variables)

    def convolves(self):
        with tempfile.TemporaryDirectory() as scratch:
            python, log = self.root / "bin/python", Path(scratch, "log")
            log.touch()
            done = self.run(python, "-B", PROBES, self.framework, "run", scratch, MOCK_GPU_LOG=log)
            launched = " ".join(kernels(log.read_text().splitlines()))
        return "cudnnshim ran" in done.stdout and bool(re.search("cudnn|conv|fprop", launched))


TWELVE, ELEVEN = "clients-cuda12", "clients-cuda11"
# The framework, its environment, who makes it, the faults, and the cause if `fix` cannot cure it.
SET_UPS = [
    ("onnxruntime", TWELVE, "pip", "as_installed", None),
    ("onnxruntime", TWELVE, "uv", "without cudnn", None),
    ("onnxruntime", TWELVE, "pip", "without cufft, wheels_on_the_path", None),
    ("onnxruntime", TWELVE, "uv", "cudnn 8, wheels_on_the_path", None),
    ("onnxruntime", TWELVE, "pip", "without_part heuristic, wheels_on_the_path", None),
    ("onnxruntime", TWELVE, "pip", "driver_for 11", "built for CUDA 12"),
    ("onnxruntime", TWELVE, "uv", "cpu_build onnxruntime==1.20.1", "CPU"),
    ("onnxruntime", ELEVEN, "pip", "as_installed", None),
    ("onnxruntime", ELEVEN, "uv", "cudnn 9.2, wheels_on_the_path", None),
    ("ctranslate2", TWELVE, "pip", "as_installed", None),
    ("ctranslate2", TWELVE, "uv", "without cublas", None),
    ("ctranslate2", TWELVE, "pip", "cudnn 8, wheels_on_the_path", None),
    ("ctranslate2", TWELVE, "pip", "driver_for 11", "built for CUDA 12"),
    ("ctranslate2", ELEVEN, "uv", "without cudnn", None),
    ("paddle", ELEVEN, "pip", "as_installed", None),
    ("paddle", ELEVEN, "uv", "cudnn 9.2", None),
    ("paddle", ELEVEN, "pip", "wheels_on_the_path", None),
    ("cupy", TWELVE, "pip", "as_installed", None),
    ("cupy", TWELVE, "uv", "wheels_on_the_path", None),
    ("cupy", "cupy", "conda", "as_installed", None),
    ("cupy", "cupy", "conda", "without cublas", None),
    ("torch", TWELVE, "pip", "cudnn 9.2", None),
    ("torch", TWELVE, "uv", "without cufft", None),
    ("torch", TWELVE, "pip", "without_part engines_precompiled", None),
    ("torch", TWELVE, "pip", "driver_for 11", "built for CUDA 12"),
    ("torch", "torch-2.3", "pip", "as_installed", None),
    ("torch", "torch-2.3", "uv", "without cudnn", None),
    ("jax", TWELVE, "pip", "cudnn 9.2", None),
    ("jax", TWELVE, "uv", "without cufft", None),
    ("tensorflow", TWELVE, "pip", "without cudnn", None),
    ("tensorflow", TWELVE, "uv", "without cusolver", None),
    ("tensorflow", TWELVE, "pip", "path_has 9.2", None),
]


@pytest.fixture
def folder():
    # Beside the wheels, because hard links do not cross file systems.
    with tempfile.TemporaryDirectory(dir=BUILD / "env") as scratch:
        yield Path(scratch).resolve()


def made(folder, framework, source, maker, faults):
    env = Broken(folder, framework, source, maker)
    for fault in faults.split(", "):
        name, *words = fault.split()
        getattr(env, name)(*words)
    return env


@pytest.mark.parametrize(("framework", "source", "maker", "faults", "cause"), SET_UPS)
def test_one_fix_cures_it_or_names_the_cause(folder, framework, source, maker, faults, cause):
    env = made(folder, framework, source, maker, faults)
    assert not env.convolves()
    done = env.run(TOOL, "fix", "--yes", env.root)
    print(done.stdout, done.stderr)
    assert done.returncode == (cause is not None)
    if cause:
        assert cause in done.stdout
        assert "  fix: " in done.stdout
    else:
        assert "ran a convolution on the GPU" in done.stdout
        assert env.convolves()


@pytest.mark.parametrize(
    ("framework", "source", "ways"),
    [
        *((each, TWELVE, "as_installed") for each in ("torch", "jax", "tensorflow")),
        *((each, TWELVE, "wheels_on_the_path") for each in ("onnxruntime", "ctranslate2", "cupy")),
        ("torch", "torch-2.3", "cudnn 8"),
    ],
)
def test_one_that_works_is_healthy(folder, framework, source, ways):
    env = made(folder, framework, source, "pip", ways)
    said = env.run(TOOL, "doctor", env.root).stdout
    assert re.match(r"Healthy.*\nTest: .* ran ", said), said
