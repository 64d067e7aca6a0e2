"""The doctor and `fix` on real wheels, working and broken, beside what the framework then does."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, joined, link_copy, real, run, tool
from mock_gpu import logged
from shipped import environment, package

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

    def start(self, command):
        variables = {
            "LD_LIBRARY_PATH": joined(*self.path, self.root / "stubs"),
            "PATH": f"{BUILD}/linux/stage/bin:{os.environ['PATH']}",
        }
        return run("sh", "-c", command, check=False, timeout=1800, **variables)

    def works(self, before=""):
        done = self.start(f"{before}{self.root}/bin/python {PROGRAM} {self.framework}")
        print(done.stderr)
        # onnxruntime only tells of it, and goes on with the CPU.
        return done.returncode == 0 and "Failed to load library" not in done.stdout + done.stderr

    def compare(self, expected, before=""):
        """Returns the fixes, when the doctor and the framework both agree with `expected`."""
        truth = "works" if self.works(before) else "fails"
        report = json.loads(self.start(f"{before}cudnnshim doctor --json {self.root}").stdout)
        assert (truth, report["verdict"]) == (expected, expected), report["findings"]
        return [each["fix"] for each in report["findings"] if each["severity"] == "problem"]

    def fix(self):
        """It fetches with the real pip, into a store that only it is told of."""
        done = self.start(f"CUDNNSHIM_STORE={BUILD}/env/store cudnnshim fix --yes {self.root}")
        assert done.returncode == 0, done.stdout + done.stderr
        return "changed" if "The plan:" in done.stdout else "healthy"

    def repair(self):
        self.compare("fails")
        assert self.fix() == "changed"
        self.compare("works")
        assert self.fix() == "healthy"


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


IN_NEED = [
    *(("onnxruntime", cuda, cuda) for cuda in (11, 12, 13)),
    *(("ctranslate2", source, 12) for source in (11, 12, 13)),
    ("paddle", 11, 11),
]
FAILING = pytest.mark.parametrize(("framework", "source", "cuda"), IN_NEED)
# That CuPy does not reach cuDNN is only a note.
UNREACHED = pytest.mark.parametrize(("framework", "source", "cuda"), [*IN_NEED, ("cupy", 12, 12)])


@FAILING
def test_fix_gives_it_the_wheels_that_it_does_not_reach(make, framework, source, cuda):
    make(framework, source, cuda).repair()


@pytest.mark.parametrize("source", [11, 12])
def test_ctranslate2_then_finds_them_by_itself(make, source):
    env = make("ctranslate2", source, 12)
    env.fix()
    cases = PROGRAM.with_name("ctranslate2_cases.py")
    said = logged(env.root / "bin/python", "-B", cases, "/float32/batch=1").stdout
    assert "case convolution/float32/batch=1 ok" in said


@UNREACHED
def test_so_does_run(make, framework, source, cuda):
    assert make(framework, source, cuda).works("cudnnshim run -- ")


@UNREACHED
def test_so_does_activate(make, framework, source, cuda):
    env = make(framework, source, cuda)
    shutil.unpack_archive(package("_x86_64.whl"), env.packages, "zip")
    (env.packages / "sitecustomize.py").write_text("import cudnnshim; cudnnshim.activate()")
    assert env.works()


@pytest.mark.parametrize("fault", ["its cuDNN is too old", "a wheel is gone"])
@pytest.mark.parametrize("framework", ["tensorflow", "jax", "torch"])
def test_fix_fetches_what_is_lacking(make, framework, fault):
    env = make(framework, 12)
    assert env.fix() == "healthy"
    if fault == "a wheel is gone":
        env.remove("cufft")
    else:
        env.take_cudnn("9.2")
        env.path = [wheels(11) / "nvidia/cublas/lib"]
    env.repair()


@FAILING
def test_so_do_the_doctors_commands(make, framework, source, cuda):
    env = make(framework, source, cuda)
    if cuda == 12:
        env.take_cudnn(9)  # For its own 9.10.2, which computes wrongly, they would fetch another.
    fixes = env.compare("fails")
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
