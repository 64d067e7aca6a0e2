"""A program that works alone works behind the shim, on the same cuDNN, with the same output."""

import random
import shutil

import pytest
from harness import (
    MINGW,
    NINE_DLLS,
    NVML,
    PACKAGES,
    ROOT,
    answers,
    backend_folders,
    build_client,
    calls,
    joined,
    library,
    link_copy,
    mapped,
    real,
    run,
    shim,
    shim_dll,
    tool,
    venv,
    windows,
    windows_tool,
    wine,
)
from mock_gpu import cuda_12, mock_gpu

USER = ROOT / "tests/clients/user.c"
OLDER, NEWER = (real(name) / "lib" for name in ("9.20", 9))
ENGINES = ("_heuristic", "_engines_precompiled", "_engines_tensor_ir", "_ext")


def user(file, *flags):
    file.parent.mkdir(parents=True, exist_ok=True)
    run("cc", USER, *flags, "-o", file)
    return file


def own_path(kind, *folders):
    tags = {"RPATH": "disable", "RUNPATH": "enable"}[kind]
    return f"-Wl,--{tags}-new-dtags,-rpath,{joined(*folders)}"


def outcome(done):
    return done.returncode, answers(done), mapped(done, "cudnn_graph")


class Layout:
    """Two releases, one of them perhaps spread over two folders, and some ways to reach them."""

    def __init__(self, seed, root, cublas):
        self.random, self.root = random.Random(seed), root
        self.folders = [link_copy(each, root / each.parent.name) for each in (OLDER, NEWER)]
        self.random.shuffle(self.folders)
        self.cwd = self.random.choice(self.folders)
        path = [self.spelled(folder) for folder in self.some_folders()]
        if self.random.random() < 0.3:
            (extra := root / "extra").mkdir()
            part = self.random.choice(ENGINES)
            for file in (root / NEWER.parent.name).glob(f"*{part}*"):
                file.rename(extra / file.name)
            path.insert(0, extra)
        path += [*cuda_12(), cublas] if seed % 4 == 0 else [cublas]
        self.variables = mock_gpu(path=path) | {"CUDNN_PATH": self.folders[0]}
        self.program, self.later = self.build(), self.random.choice([".", "/"])

    def some_folders(self):
        return self.random.sample(self.folders, self.random.randint(0, 2))

    def spelled(self, folder):
        here = [".", "", "./"] if folder == self.cwd else []
        return self.random.choice([folder, f"{folder}/", f"../{folder.name}", *here])

    def some_own_path(self):
        folders = self.some_folders()
        return [own_path(self.random.choice(["RPATH", "RUNPATH"]), *folders)] if folders else []

    def build(self):
        link = ["-Wl,--no-as-needed", NEWER / "libcudnn.so.9"]
        flags = [self.random.choice(["-O0", "-O2"]), *self.random.choice([["-DOPENS"], link])]
        home = self.random.choice([self.root, *self.folders])
        if self.random.random() < 0.3:
            return user(home / "program", *flags, *self.some_own_path())
        flags += ["-DLIBRARY", "-shared", "-fPIC", *self.some_own_path()]
        libraries = [user(home / "libuser.so", *flags)]
        if self.random.random() < 0.3:
            other = library(self.root / "other/other.so", "", *link, *self.some_own_path())
            libraries.insert(self.random.randint(0, 1), other)
        own = self.some_own_path() or ["-Wl,--enable-new-dtags"]
        found = f"-Wl,--no-as-needed,-rpath,{self.root}/other,-rpath-link,{NEWER}"
        return user(self.root / "program", "-DONLY_MAIN", *own, found, *libraries)

    def outcome(self, *launcher):
        done = run(*launcher, self.program, self.later, cwd=self.cwd, check=False, **self.variables)
        return outcome(done), done.stderr


@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 60), marks=pytest.mark.releases)], ids=str
)
def test_generated_layouts(prefix, tmp_path, cublas, seeds):
    working = 0
    for seed in seeds:
        layout = Layout(seed, tmp_path / str(seed), cublas)
        alone = layout.outcome()
        if alone[0][1].get("compute") == "0":
            working += 1
            assert layout.outcome(prefix / "bin/cudnnshim", "run", "--level", 9, "--") == alone, (
                seed
            )
    assert working >= len(seeds) / 2


@pytest.mark.parametrize("first", [[], [shim(8)]], ids=["alone", "after another framework"])
def test_a_library_that_opens_cudnn_keeps_its_own(tmp_path, first):
    other = library(
        tmp_path / "other.so", "", "-Wl,--no-as-needed", *first, own_path("RPATH", NEWER)
    )
    flags = ("-DOPENS", "-DLIBRARY", "-shared", "-fPIC", own_path("RUNPATH", OLDER))
    own = user(tmp_path / "own.so", *flags)
    preload = joined(*first, shim(9))
    done = calls(other, own, "version", LD_PRELOAD=preload, CUDNN_PATH=NEWER)
    assert answers(done) == {"version": "92000"}


def test_it_is_kept_although_another_has_its_cublas_and_the_clients_cuda(tmp_path):
    runtime = library(tmp_path / "libcudart.so.12")
    library(tmp_path / "libcublasLt.so.12")
    machine = {"path": [OLDER, NEWER, tmp_path, NVML], "FAKE_GPUS": 86, "FAKE_CUDA": 13000}
    assert backend_folders(calls(runtime, shim(9), "cudnnGetVersion", **machine)) == {OLDER}
    assert backend_folders(calls(runtime, shim(8), "cudnnGetVersion", **machine)) == {NEWER}


@pytest.mark.parametrize(
    ("wheel", "on_path", "built_with", "expected"),
    [(OLDER, NEWER, "9.20", 92900), (NEWER, OLDER, "9.20", 92000), (NEWER, OLDER, "9.25", 92900)],
)
def test_a_framework_keeps_the_search_paths_cudnn_if_it_accepts_that(
    tmp_path, wheel, on_path, built_with, expected
):
    python, packages = venv(tmp_path), tmp_path / PACKAGES
    link_copy(wheel, packages / "nvidia/cudnn/lib")
    (packages / "tensorflow-2.18.0.dist-info").mkdir()
    (packages / "tensorflow-2.18.0.dist-info/METADATA").write_text(
        f"Version: 2.18.0\nRequires-Dist: nvidia-cudnn-cu12 =={built_with}.1.5 ; extra == 'cuda'\n"
    )
    flags = ("-DOPENS", "-DLIBRARY", "-shared", "-fPIC")
    rpath = own_path("RUNPATH", "$ORIGIN/../nvidia/cudnn/lib")
    framework = user(packages / "tensorflow/libtensorflow_framework.so.2", *flags, rpath)
    script = f"import ctypes; print(ctypes.CDLL('{framework}').version())"
    assert int(tool("run", "--", python, "-c", script, path=[on_path]).stdout) == expected


@pytest.mark.parametrize("other_parts", ["_adv", "_heuristic"])
def test_parts_of_another_release_are_not_borrowed(tmp_path, other_parts):
    own = link_copy(NEWER, tmp_path / "own", without=[other_parts])
    (extra := tmp_path / "extra").mkdir()
    (file,) = OLDER.glob(f"*{other_parts}*")
    (extra / file.name).symlink_to(file)
    done = calls(shim(9), "finalize", "cudnnAdvVersionCheck", path=[own, extra])
    assert backend_folders(done) == {NEWER}


@pytest.mark.parametrize("level", [4, 5, 6])
def test_a_real_cudnn_4_to_6_keeps_serving_its_own_level(tmp_path, level):
    library(tmp_path / f"libcudnn.so.{level}", f"long cudnnGetVersion() {{ return {level}003; }}")
    done = calls(shim(level), "cudnnGetVersion", path=[NEWER, tmp_path])
    assert (answers(done), backend_folders(done)) == (
        {"cudnnGetVersion": f"{level}003"},
        {tmp_path},
    )


def test_cudnn_gets_the_cublas_that_the_system_would_give_it(tmp_path):
    wheel = link_copy(OLDER, tmp_path / "nvidia/cudnn/lib")
    source = """#include <dlfcn.h>
        int cudnnSubquadraticOpsVersionCheck(void) { return !dlopen("libcublasLt.so.13", 2); }"""
    library(wheel / "libcudnn_ext.so.9", source)
    library(tmp_path / "nvidia/cublas/lib/libcublasLt.so.13")
    on_path = library(tmp_path / "toolkit/libcublasLt.so.13")
    done = calls(shim(9), "cudnnSubquadraticOpsVersionCheck", path=[on_path.parent, wheel])
    assert mapped(done, "cublas") == {on_path}


NEWER_CUDNN = "int cudnnBrandNew(void) { return 42; } long cudnnGetVersion(void) { return 99900; }"
LINKS = "int cudnnBrandNew(void); int main(void) { return cudnnBrandNew(); }"
ASKS = """#include <dlfcn.h>
    int main(void) { return ((int (*)())dlsym(dlopen("libcudnn.so.9", 2), "cudnnBrandNew"))(); }"""


@pytest.mark.parametrize("source", [LINKS, ASKS], ids=["links", "asks"])
@pytest.mark.parametrize("launcher", [[], ["env"], ["sh", "-c"], "script"], ids=str)
def test_run_steps_aside_for_a_function_that_is_newer_than_the_shim(tmp_path, source, launcher):
    front = library(tmp_path / "new/libcudnn.so.9", NEWER_CUDNN)
    (tmp_path / "main.c").write_text(source)
    flags = ("-Wl,-z,now", front, own_path("RUNPATH", front.parent))
    run("cc", "main.c", *flags, "-o", "app", cwd=tmp_path)
    (tmp_path / "start.sh").write_text('exec "$(dirname "$0")"/app\n')
    command = (
        ["sh", tmp_path / "start.sh"] if launcher == "script" else [*launcher, tmp_path / "app"]
    )
    done = tool("run", "--", *command)
    (warning,) = done.stderr.splitlines()
    assert (done.returncode, "cudnnBrandNew" in warning) == (42, True)


def test_a_program_that_does_not_use_the_newer_function_keeps_the_shim(tmp_path):
    install = link_copy(OLDER, tmp_path / "lib", without=["libcudnn.so"])
    library(install / "libcudnn.so.9", NEWER_CUDNN)
    program = build_client(tmp_path / "app", 9)
    for command in (["--", program], ["--level", 9, "--", "sh", "-c", program]):
        done = tool("run", "--trace", *command, path=[install])
        assert ("cudnnGetVersion() -> 92000" in done.stderr, "warning" in done.stderr) == (
            True,
            False,
        )


@pytest.mark.windows
def test_on_windows_run_steps_aside_too(tmp_path):
    front = library(tmp_path / "new/cudnn64_9.dll", NEWER_CUDNN, compiler=MINGW)
    (tmp_path / "main.c").write_text(LINKS)
    run(MINGW, "main.c", front, "-o", "app.exe", cwd=tmp_path)
    for launcher in ([], ["cmd", "/c"]):
        done = windows_tool(
            "run", "--", *launcher, windows(tmp_path / "app.exe"), path=[front.parent]
        )
        assert (done.returncode, "cudnnBrandNew" in done.stderr) == (42, True)


@pytest.mark.windows
@pytest.mark.parametrize("entry", ["nothing", "."])
def test_on_windows_a_program_keeps_the_cudnn_of_its_working_folder(tmp_path, entry):
    program = build_client(tmp_path / "app/app.exe", 9, compiler=MINGW)
    folder = link_copy(NINE_DLLS, tmp_path / "work")
    assert answers(wine(program, cwd=folder))["version"] == "92900"
    shutil.copy(shim_dll(9)[2:].replace("\\", "/"), program.parent)
    done = wine("cmd", "/c", f"set PATH={entry}&&{windows(program)}", cwd=folder)
    assert (answers(done)["version"], done.stderr) == ("92900", "")
