"""The doctor's verdict on real wheels, working and broken, beside what the framework then does."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, joined, link_copy, real, run, tool
from shipped import environment

PROGRAM = ROOT / "tests/frameworks/programs/loads_cuda.py"
FRAMEWORKS = ("onnxruntime", "ctranslate2", "tensorflow", "jax", "paddle", "torch", "cupy")
SITE = "lib/python3.11/site-packages"


def wheels(cuda):
    return environment(f"clients-cuda{cuda}") / SITE


class Environment:
    """A venv of hard links, with one framework and NVIDIA's wheels for one CUDA."""

    def __init__(self, root, framework, source, cuda):
        run(
            environment(f"clients-cuda{source}") / "bin/python", "-m", "venv", "--without-pip", root
        )
        self.root, self.framework, self.packages, self.path = root, framework, root / SITE, []
        others = ("nvidia", "triton", "functorch", *set(FRAMEWORKS) - {framework})
        entries = [each for each in wheels(source).iterdir() if not each.name.startswith(others)]
        run("cp", "-al", *entries, *wheels(cuda).glob("nvidia*"), self.packages)

    def put_wheels_on_the_path(self):
        self.path = sorted(self.packages.glob("nvidia/*/lib"))

    def remove(self, wheel):
        shutil.rmtree(self.packages / "nvidia" / wheel)

    def take_cudnn(self, name):
        self.remove("cudnn")
        link_copy(real(name) / "lib", self.packages / "nvidia/cudnn/lib")

    def compare(self, expected, before=""):
        """Returns the fixes, when the doctor and the framework both agree with `expected`."""
        path = joined(*self.path, self.root / "stubs")
        variables = {
            "LD_LIBRARY_PATH": path,
            "PATH": f"{BUILD}/linux/stage/bin:{os.environ['PATH']}",
        }

        def start(command):
            return run("sh", "-c", before + command, check=False, **variables)

        done = start(f"{self.root}/bin/python {PROGRAM} {self.framework}")
        # onnxruntime only tells of it, and goes on with the CPU.
        has_failed = done.returncode != 0 or "Failed to load library" in done.stdout + done.stderr
        report = json.loads(start(f"cudnnshim doctor --json {self.root}").stdout)
        truth = "fails" if has_failed else "works"
        assert (truth, report["verdict"]) == (expected, expected), (done.stderr, report["findings"])
        return [each["fix"] for each in report["findings"] if each["severity"] == "problem"]


@pytest.fixture
def make():
    # Beside the wheels, because hard links do not cross file systems.
    with tempfile.TemporaryDirectory(dir=BUILD / "env") as scratch:

        def made(framework, source, cuda=None):
            env = Environment(Path(scratch).resolve() / "venv", framework, source, cuda or source)
            (env.root / "stubs").mkdir()
            stub = real("driver-stub") / "targets/x86_64-linux/lib/stubs/libcuda.so"
            (env.root / "stubs/libcuda.so.1").symlink_to(stub)
            return env

        yield made


@pytest.mark.parametrize(
    ("framework", "source", "cuda"),
    [
        *(("onnxruntime", cuda, cuda) for cuda in (11, 12, 13)),
        *(("ctranslate2", source, 12) for source in (11, 12, 13)),
        ("paddle", 11, 11),
        ("cupy", 12, 12),
    ],
)
def test_wheels_that_it_does_not_reach_until_the_fix(make, framework, source, cuda):
    env = make(framework, source, cuda)
    fixes = env.compare("fails")
    assert all(fix.startswith(("export ", "ln ", "cudnnshim install ")) for fix in fixes)
    assert not any(" pip " in fix for fix in fixes)
    env.compare("works", "".join(f"{fix} >&2 && " for fix in fixes))


@pytest.mark.parametrize(("framework", "source"), [("onnxruntime", 11), ("ctranslate2", 13)])
def test_the_wheels_of_another_cuda(make, framework, source):
    env = make(framework, source, 13)
    env.put_wheels_on_the_path()
    assert any("pip install" in fix and "nvidia-cublas-cu1" in fix for fix in env.compare("fails"))


@pytest.mark.parametrize("framework", ["tensorflow", "jax", "torch"])
def test_it_works_until_its_cudnn_is_too_old_or_a_wheel_is_gone(make, framework):
    env = make(framework, 12)
    env.compare("works")
    env.take_cudnn("9.2")
    env.path = [wheels(11) / "nvidia/cublas/lib"]
    (fix,) = env.compare("fails")
    assert fix.endswith('"nvidia-cudnn-cu12>=9.16"')
    env.take_cudnn(9)
    env.compare("works")
    env.remove("cufft")
    (fix,) = env.compare("fails")
    assert fix.endswith(" nvidia-cufft-cu12")


def test_a_watched_program_that_loads_the_wheels_itself(make):
    env = make("onnxruntime", 13)
    model = "ort.__path__[0] + '/datasets/mul_1.onnx'"
    session = f"ort.InferenceSession({model}, providers=['CUDAExecutionProvider'])"
    for first, verdict in (("pass", "fails"), ("ort.preload_dlls()", "works")):
        script = f"import onnxruntime as ort; {first}; {session}"
        words = ("--json", "--", env.root / "bin/python", "-c", script)
        done = tool("doctor", *words, path=[env.root / "stubs"])
        assert ("Failed to load library" in done.stderr) == (verdict == "fails")
        assert json.loads(done.stdout)["verdict"] == verdict
