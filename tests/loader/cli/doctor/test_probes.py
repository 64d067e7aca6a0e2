"""The doctor's probes, on a stand-in for PyTorch that loads libraries in ways no file shows."""

import json
import shutil

import pytest
from fixing import KIT, NINE, OLD_NINE, User, put_all
from harness import BUILD, PACKAGES, TOOL, library, run, windows, windows_tool
from stand_ins import Release, put

# It does what `on_import` and `on_gpu` say, and otherwise answers anything with itself.
TORCH = """import ctypes, os, sys, time
here = os.path.dirname(__file__)
class Anything:
    def __getattr__(self, name): return self
    def __call__(self, *words, **options): return self
    def getCompileVersion(self): return {built}
    def synchronize(self): {on_gpu}
version = type("version", (), dict(cuda={cuda!r}))
backends = _C = cuda = nn = ones = Anything()
{on_import}
"""
OPENER = """#include <dlfcn.h>
int opens(const char* name) { return dlopen(name, RTLD_NOW) != 0; }"""
WORK = "assert ctypes.CDLL(here + '/lib/libnet.so').work() == 0"


def put_torch(folder, on_import="", on_gpu="pass", built=(9, 2, 0), cuda="12.4"):
    folder.mkdir(parents=True, exist_ok=True)
    text = TORCH.format(on_import=on_import, on_gpu=on_gpu, built=built, cuda=cuda)
    (folder / "__init__.py").write_text(text)
    (folder / "version.py").write_text(f"__version__ = '2.5.0'\ncuda = {cuda!r}\n")
    (folder.parent / "torch-2.5.0.dist-info").mkdir(exist_ok=True)
    (folder.parent / "torch-2.5.0.dist-info/METADATA").write_text("Name: torch\nVersion: 2.5.0\n")


class Torch(User):
    def __init__(self, home):
        super().__init__(home)
        self.has_gpu("86", 12040)
        self.folder = home / "env" / PACKAGES / "torch"
        self.package(NINE, KIT.front(NINE), "-Wl,-rpath,$ORIGIN", name="torch/lib")
        put_all(NINE, self.folder / "lib")
        library(self.folder / "lib/libopener.so", OPENER)

    def behaves(self, **ways):
        put_torch(self.folder, **ways)

    def is_harmed_by_its_repair(self):
        (self.folder / "lib/libcudnn_adv.so.9").unlink()
        put_all(NINE, self.folder.parent / "nvidia/cudnn/lib")
        self.behaves(
            on_import="any('cudnnshim' in x for x in os.listdir(here + '/lib')) and os.abort()"
        )

    def doctor(self, *words):
        return json.loads(self.run(TOOL, "doctor", "--json", *words, "env").stdout)


@pytest.fixture
def torch(tmp_path):
    return Torch(tmp_path)


def causes(report, severity="problem"):
    return [each["cause"] for each in report["findings"] if each["severity"] == severity]


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("words", "checked"),
    [
        ([], "run"),
        (["--no-gpu-test"], "loaded"),
        (["--gpu", "8.6", "--driver", "12.4"], "loaded"),
        (["--inspect-only"], "read"),
    ],
)
def test_it_says_how_far_it_has_gone_and_leaves_nothing(torch, words, checked):
    marks = {stage: f"open('{torch.home}/{stage}', 'w')" for stage in ("loaded", "run")}
    torch.behaves(on_import=marks["loaded"], on_gpu=marks["run"])
    (torch.home / "torch.py").write_text("open('the working folder', 'w')")
    before = files_in(torch.home / "env")
    assert [each["checked"] for each in torch.doctor(*words)["frameworks"]] == [checked]
    reached = {name for name in (*marks, "the working folder") if (torch.home / name).exists()}
    assert reached == {"run": {"loaded", "run"}, "loaded": {"loaded"}, "read": set()}[checked]
    assert files_in(torch.home / "env") == before


@pytest.mark.parametrize(
    ("ways", "verdict", "words"),
    [
        ({"on_gpu": "os.abort()"}, "fails", "crashed in a small test on the GPU (signal 6)"),
        ({"on_gpu": "os._exit(0)"}, "fails", "crashed in a small test on the GPU"),
        ({"on_import": "os.abort()"}, "fails", "crashed on import"),
        ({"on_gpu": "time.sleep(99)"}, "fails", "did not respond within 10 s in a small test"),
        ({"on_import": "time.sleep(99)"}, "unknown", "did not respond within 10 s on import"),
        ({"on_gpu": "raise RuntimeError('CUDA error 7')"}, "fails", "RuntimeError: CUDA error 7"),
        ({"on_import": "raise OSError('a.so: undefined symbol')"}, "fails", "undefined symbol"),
        ({"on_import": "import no_such"}, "works", "could not be tested (ModuleNotFoundError"),
        ({"on_gpu": "raise RuntimeError('CUDA out of memory')"}, "works", "could not be tested"),
    ],
)
def test_a_probe_that_stops_is_a_finding(torch, ways, verdict, words):
    torch.behaves(**ways)
    report = torch.doctor("--timeout", 10 if "sleep" in str(ways) else 60)
    assert report["verdict"] == verdict
    assert any(words in each["cause"] for each in report["findings"]), report["findings"]


@pytest.mark.parametrize(
    "asking",
    ["assert ctypes.CDLL(here + '/lib/libopener.so').opens(b'{}')", "ctypes.CDLL('{}')"],
)
def test_a_library_that_it_asks_for_in_vain_is_given(torch, asking):
    torch.behaves(on_gpu=asking.format("libcufft.so.11"))
    put(KIT.companion("cufft", 12), torch.folder.parent / "nvidia/cufft/lib")
    assert torch.doctor("--inspect-only")["verdict"] == "works"
    (cause,) = causes(torch.doctor())
    assert "libcufft.so.11" in cause
    said = torch.run(TOOL, "fix", "--yes", "env").stdout
    assert "ran a convolution on the GPU" in said, said
    # No later look at the files alone takes that for needless.
    assert "The plan" not in torch.fix("env").stdout


def test_what_is_fetched_goes_with_the_wheels_that_it_has(torch):
    torch.behaves(on_gpu="ctypes.CDLL('libcusolver.so.11')")
    (torch.folder.parent / "nvidia_cublas_cu12-12.4.5.8.dist-info").mkdir()
    assert "nvidia-cusolver-cu12==11.6.1.9" in torch.run(TOOL, "fix", "--dry-run", "env").stdout


def test_one_that_it_does_without_is_no_problem(torch):
    torch.behaves(on_gpu="ctypes.CDLL(here + '/lib/libopener.so').opens(b'libcufft.so.11')")
    assert torch.doctor()["verdict"] == "works"


def test_its_own_word_on_its_build_counts_and_the_shim_is_kept_to_it(torch):
    version = "ctypes.CDLL(here + '/lib/libcudnn.so.9').cudnnGetVersion()"
    put_all(OLD_NINE._replace(cuda=12), torch.folder / "lib")
    put_all(NINE, torch.folder.parent / "nvidia/cudnn/lib")
    torch.behaves(built=(9, 5, 1), on_gpu=f"{WORK}; assert {version} >= 90500")
    assert torch.doctor("--inspect-only")["verdict"] == "works"
    (cause,) = causes(torch.doctor("--no-gpu-test"))
    assert "requires cuDNN 9.5 or later" in cause
    assert torch.fix("env").returncode == 0
    torch.run(
        torch.home / "env/bin/python", "-c", "import torch; torch.cuda.synchronize()", check=True
    )


def test_a_library_that_it_finds_by_itself_is_not_missing(torch):
    (torch.folder / "hidden").mkdir()
    (torch.folder / "lib/libcudart.so.12").rename(torch.folder / "hidden/libcudart.so.12")
    torch.behaves(on_import="ctypes.CDLL(here + '/hidden/libcudart.so.12')", on_gpu=WORK)
    assert torch.doctor("--inspect-only")["verdict"] == "fails"
    assert torch.doctor()["verdict"] == "works"


def test_a_folder_of_the_search_path_that_breaks_it_is_named(torch):
    other = library(torch.home / "toolkit/libcudart.so.12", "int of_another_toolkit;").parent
    torch.variables["LD_LIBRARY_PATH"] += f":{other}"
    runtime = "ctypes.CDLL(here + '/lib/libnet.so', os.RTLD_LAZY)"
    torch.behaves(on_gpu=f"assert not hasattr({runtime}, 'of_another_toolkit')")
    (problem,) = [each for each in torch.doctor()["findings"] if each["severity"] == "problem"]
    assert "toolkit, and it works without those" in problem["cause"]
    torch.run("sh", "-c", f"{problem['fix']} && {TOOL} doctor env", check=True)


def test_fix_takes_back_a_change_that_does_harm(torch):
    torch.is_harmed_by_its_repair()
    before = files_in(torch.home / "env")
    done = torch.fix("env")
    assert done.returncode != 0
    assert "PyTorch did worse than before, so it was taken back" in done.stderr
    assert files_in(torch.home / "env") == before


@pytest.mark.parametrize(
    ("gpu", "driver", "index"),
    [("86", 12040, "cu126"), ("120", 12080, "cu128"), ("61", 11080, "cu118")],
)
def test_a_cpu_build_alone_is_a_problem_with_a_command(torch, gpu, driver, index):
    shutil.rmtree(torch.folder)
    torch.behaves(cuda=None)
    torch.has_gpu(gpu, driver)
    for words in ([], ["--inspect-only"]):
        (problem,) = torch.problems(*words, "env")
        assert "PyTorch 2.5.0 is the CPU build" in problem["cause"]
        assert " uninstall " in problem["fix"]
        assert problem["fix"].endswith(f'/whl/{index} "torch"')


def test_a_cpu_build_beside_a_user_of_the_gpu_or_without_a_gpu_is_a_note(torch):
    (torch.folder / "lib").rename(torch.folder.parent / "net")
    torch.behaves(cuda=None)
    assert "is the CPU build" in " ".join(causes(torch.doctor("--no-gpu-test"), "note"))
    assert torch.problems("env") == []
    shutil.rmtree(torch.folder.parent / "net")
    torch.variables["LD_LIBRARY_PATH"] = ""
    assert torch.problems("env") == []


def test_a_build_that_the_driver_cannot_run_has_a_command(torch):
    torch.behaves()
    torch.has_gpu("86", 11080)
    (problem,) = torch.problems("env")
    assert problem["fix"].endswith('/whl/cu118 "torch"')


def test_cupy_without_cudnn_is_a_note_until_fix_is_asked_for_it(tmp_path):
    user, eight = User(tmp_path), Release(8, 9, 12, 50)
    user.has_gpu("86", 12040)
    command = user.package(eight, KIT.front(eight), "-Wl,-rpath,$ORIGIN", name="cupy")
    put(KIT.companion("cudart", 12), command[-1].parent)
    (command[-1].parent / ".data").mkdir()
    (command[-1].parent / ".data/_wheel.json").write_text('{"cuda": "12.x"}')
    assert user.problems("env") == []
    assert user.fix("env").returncode == 0
    user.run(*command, check=True)


@pytest.mark.windows
@pytest.mark.parametrize(
    ("on_import", "said"),
    [("", "was imported"), ("time.sleep(99)", "did not respond within 20 s on import")],
)
def test_on_windows(beside_cudnn, on_import, said):
    python = beside_cudnn / "python"
    run("cp", "-al", (BUILD / "env/python-windows").resolve(), python)
    put_torch(python / "Lib/site-packages/torch", on_import)
    limit = 20 if on_import else 200
    assert said in windows_tool("doctor", "--timeout", limit, windows(python)).stdout
