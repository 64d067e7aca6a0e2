"""What a process loads beyond its client's own requests: by cuDNN, by two packages, from a jar."""

import sys

import pytest
from fixing import EIGHT, KIT, NINE, User, put_all
from harness import CARD, TOOL, library, run, windows, windows_tool
from on_windows import compiled
from stand_ins import StandIns, put

LATER = NINE._replace(minor=16)


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    user.has_gpu("86", 12040)
    return user


def program(file, source, *flags):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.with_suffix(".c").write_text(source)
    run("cc", "-w", file.with_suffix(".c"), *flags, "-o", file)
    return file


def test_a_front_that_dies_of_what_its_part_opens_is_replaced(user):
    folder = put_all(EIGHT, user.home / "app/lib")
    library(
        folder / "libcudnn_cnn_infer.so.8",
        """#include <dlfcn.h>
        __attribute__((constructor)) void start() { dlopen("libcuda.so", RTLD_LAZY); }
        int cudnnCnnInferVersionCheck() { return 0; }
        int cudnnCreateConvolutionDescriptor() { return 0; }""",
    )
    (user.home / "driver/libcuda.so").unlink(missing_ok=True)
    front = library(
        folder / "libcudnn.so.8",
        """#include <dlfcn.h>
        #include <stdlib.h>
        long cudnnGetVersion() { return 8900; }
        int cudnnCreate() { return 0; }
        int cudnnCreateConvolutionDescriptor() {
          dlopen("libcudnn_cnn_infer.so.8", RTLD_LAZY);
          if (dlerror()) abort();
          return 0;
        }""",
        "-Wl,-rpath,$ORIGIN",
    )
    source = "int main() { void* d; return cudnnCreateConvolutionDescriptor(&d); }"
    app = program(user.home / "app/prog", source, front, "-Wl,-rpath,$ORIGIN/lib")
    assert user.run(app).returncode != 0
    (problem,) = user.problems(app)
    assert "libcuda.so" in problem["cause"]
    assert user.fix(app).returncode == 0
    user.run(app, check=True)


def test_a_client_that_opens_one_part_by_itself_gets_all_from_there(user):
    own = put_all(EIGHT._replace(minor=6), user.home / "app/lib")
    other = put_all(EIGHT, user.home / "other")
    user.variables["LD_LIBRARY_PATH"] += f":{other}"
    source = """#include <dlfcn.h>
        int main() {
          void* d;
          return cudnnCreateTensorDescriptor(&d) || !dlopen("libcudnn_cnn_infer.so.8", RTLD_LAZY);
        }"""
    flags = (KIT.front(EIGHT), "-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib")
    app = program(user.home / "app/prog", source, *flags)

    def folders_of_parts():
        log = user.run(app, check=True, LD_DEBUG="files").stderr.splitlines()
        loaded = [line for line in log if "calling init" in line and "libcudnn_" in line]
        return {folder for folder in (own, other) for line in loaded if f"/{folder.name}/" in line}

    assert folders_of_parts() == {own, other}
    (problem,) = user.problems(app)
    assert "files from two releases" in problem["cause"]
    assert user.fix(app).returncode == 0
    assert folders_of_parts() == {own}


UNPACKS = """import ctypes, os, shutil, sys, tempfile
with tempfile.TemporaryDirectory() as folder:
    status = ctypes.CDLL(shutil.copy(sys.argv[1], folder + '/provider.so')).work()
ctypes.CDLL(None).dlopen(b'libcufft.so.11', 2) or sys.exit('no cuFFT')
sys.exit(status)"""


def test_fix_fetches_all_that_an_unpacked_client_goes_on_to_need(user):
    packed = user.package(NINE)[-1].rename(user.home / "packed")
    command = (sys._base_executable, "-c", UNPACKS, packed)
    done = user.fix("--", *command)
    assert " run " in done.stdout.partition("  fix: ")[2]
    user.run(TOOL, "run", "--", *command, check=True)


def test_a_command_that_undoes_the_repair_is_sent_to_run(user):
    packed = put_all(EIGHT, user.home / "packed")
    (packed / "libcudnn_cnn_infer.so.8").unlink()
    put_all(NINE, user.home / "app/nine")
    app = user.program(EIGHT)
    start = "rm -rf app/lib && cp -r packed app/lib && exec app/prog"
    user.has("rm", "cp")
    user.variables["CUDNN_PATH"] = app.parent / "nine"
    said = user.fix("--", "sh", "-c", start).stdout
    assert "puts its own files back" in said
    assert " run " in said.partition("  fix: ")[2].splitlines()[0]


def test_two_releases_in_a_process_that_works_are_a_note(user):
    first, second = (put_all(each, user.home / str(each.minor)) for each in (NINE, LATER))
    script = "import ctypes, sys; [ctypes.CDLL(x + '/libcudnn_graph.so.9') for x in sys.argv[1:]]"
    for ending, label in (("", "note"), ("; exit(1)", "problem")):
        said = user.run(TOOL, "doctor", "--", sys.executable, "-c", script + ending, first, second)
        assert f"{label}: one process loads two releases of cuDNN, 9.6.0 from " in said.stdout


@pytest.mark.windows
def test_on_windows_fix_gives_two_packages_one_release(tmp_path):
    kit = StandIns(is_windows=True)
    app = compiled(
        tmp_path / "app/app.exe",
        """int main(int count, char** files) {
          for (int i = 1; i < count; ++i)
            if (!LoadLibraryExA(files[i], 0, LOAD_WITH_ALTERED_SEARCH_PATH)) return 1;
          return !GetProcAddress(LoadLibraryA("cudnn64_9.dll"), "cudnnCreate");
        }""",
    )
    files = []
    for name, release in (("older", NINE), ("newer", LATER)):
        files += [
            put(kit.front(release), app.parent / name),
            *kit.put_cudnn(release, app.parent / name),
        ]
    for stem in ("cublas", "cublasLt"):
        put(kit.companion(stem, 12), app.parent)
    before = [file.read_bytes() for file in files]
    words = (*CARD, "--", windows(app), *map(windows, files))
    assert "two releases of cuDNN" in windows_tool("doctor", *words).stdout
    done = windows_tool("fix", "--yes", *words)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [file.read_bytes() for file in files] == 2 * before[len(files) // 2 :]
    windows_tool("uninstall", windows(app.parent), check=True)
    assert [file.read_bytes() for file in files] == before
