"""`cudnnshim run` gives each process of the command what it lacks, and nothing else."""

import json
import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    BUILD,
    MINGW,
    NINE_DLLS,
    PACKAGES,
    TOOL,
    answers,
    backend_folders,
    build_client,
    healthy,
    library,
    link_copy,
    mapped,
    real,
    run,
    tool,
    venv,
    windows,
    windows_tool,
)
from serving import NEW, calling, cublas_in, older_glibc, opens, paddle_in, source

sys.path.append(str(Path(__file__).with_name("doctor")))
from set_ups import SetUp

NEWEST = real(9) / "lib"
LAUNCHERS = pytest.mark.parametrize("launcher", [[], ["env", "A=1"]], ids=["direct", "launched"])


def program(file, body="", *flags, before=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.with_suffix(".c").write_text(source(body, before))
    run("cc", "-w", file.with_suffix(".c"), "-Wl,--no-as-needed", *flags, "-o", file)
    return file


def served(*command, **options):
    done = tool("run", "--", *command, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done


@LAUNCHERS
@pytest.mark.parametrize("way", ["linked", "opened"])
def test_a_program_without_cudnn_gets_cublas_and_what_that_needs(tmp_path, launcher, way):
    files = cublas_in(tmp_path / "toolkit/lib64")
    link = [min(files), f"-Wl,-rpath-link,{tmp_path}/toolkit/lib64"] if way == "linked" else []
    app = program(tmp_path / "app", opens("libcublas.so.12") * (way == "opened"), *link)
    assert run(app, check=False, CUDA_HOME=tmp_path / "toolkit").returncode != 0
    assert mapped(served(*launcher, app, CUDA_HOME=tmp_path / "toolkit"), "cublas") == files


def test_a_served_library_knows_its_own_folder(tmp_path):
    own = library(tmp_path / "toolkit/lib64/private/libown.so")
    flags = ("-Wl,--no-as-needed,-rpath,$ORIGIN/private", own)
    library(tmp_path / "toolkit/lib64/libnccl.so.2", "", *flags)
    app = program(tmp_path / "app", opens("libnccl.so.2"))
    assert mapped(served(app, CUDA_HOME=tmp_path / "toolkit"), "libown") == {own}


@pytest.mark.parametrize("damage", [None, 0, 3000], ids=["whole", "empty", "cut short"])
def test_a_program_keeps_its_own_library_unless_that_is_damaged(tmp_path, damage):
    own, other = (library(tmp_path / name / "lib/libcufft.so.11") for name in ("own", "toolkit"))
    app = program(tmp_path / "app", "", own, f"-Wl,--enable-new-dtags,-rpath,{own.parent}")
    if damage is not None:
        os.truncate(own, damage)
    done = served(app, CUDA_HOME=tmp_path / "toolkit")
    assert mapped(done, "cufft") == {own if damage is None else other}


def test_a_program_that_tries_each_cuda_in_turn_keeps_the_one_that_it_has(tmp_path):
    own = library(tmp_path / "own/libcudart.so.12")
    newer = library(tmp_path / "toolkit/lib/libcudart.so.13")
    options = {"path": [own.parent], "CUDA_HOME": tmp_path / "toolkit"}
    either = program(tmp_path / "either", opens(newer.name, own.name))
    assert mapped(served(either, **options), "cudart") == {own}
    only = program(tmp_path / "only", opens(newer.name))
    assert mapped(served(only, **options), "cudart") == {newer}


def test_a_grandchild_gets_the_wheels_of_its_own_venv(tmp_path):
    outer, inner = venv(tmp_path / "outer"), venv(tmp_path / "my venv é")
    cublas_in(tmp_path / "outer" / PACKAGES / "nvidia/cublas/lib")
    files = cublas_in(inner.parents[1] / PACKAGES / "nvidia/cublas/lib")
    client = library(tmp_path / "client.so", source(opens("libcublas.so.12")))
    spawn = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
    for name in (inner, "python"):
        done = served(outer, "-c", spawn, name, *calling(client), PATH=inner.parent)
        assert mapped(done, "cublas") == files


def test_the_store_serves_nvrtc_with_its_builtins(tmp_path):
    folder = tmp_path / "store/nvidia-cuda-nvrtc-cu12-12.8/nvidia/cuda_nvrtc/lib"
    builtins = library(folder / "libnvrtc-builtins.so.12.8")
    at_load = f"__attribute__((constructor)) static int start() {{ {opens(builtins.name)}; }}"
    nvrtc = library(folder / "libnvrtc.so.12", "#include <dlfcn.h>\n" + at_load, "-w")
    done = served(program(tmp_path / "app", opens(nvrtc.name)), CUDNNSHIM_STORE=tmp_path / "store")
    assert mapped(done, "nvrtc") == {nvrtc, builtins}


@LAUNCHERS
def test_bare_names_are_answered_at_the_frameworks_majors(tmp_path, launcher):
    python, client, cublas = paddle_in(tmp_path)
    assert mapped(served(*launcher, python, *calling(client)), "cublas") == cublas


@LAUNCHERS
def test_a_client_of_the_parts_gets_those_of_the_chosen_cudnn(tmp_path, launcher):
    app = build_client(tmp_path / "app", 9, "-Wl,--no-as-needed", NEW / "libcudnn_adv.so.9")
    done = served(*launcher, app, CUDNNSHIM_PATH=NEW, path=[NEWEST])
    assert (answers(done), backend_folders(done)) == (healthy(92000, 9), {NEW})


@pytest.mark.releases
@LAUNCHERS
def test_a_client_of_another_majors_parts_gets_the_aliases(tmp_path, launcher):
    part = real(8) / "lib/libcudnn_adv_infer.so.8"
    app = build_client(tmp_path / "app", 8, "-Wl,--no-as-needed", part)
    done = served(*launcher, app, CUDNN_PATH=NEW)
    assert (answers(done), backend_folders(done)) == (healthy(8907), {NEW})


@pytest.mark.releases
@pytest.mark.parametrize("first", ["", "libcudnn.so.8"], ids=["alone", "after another client"])
def test_a_bundled_front_is_reached_behind_a_launcher(tmp_path, first):
    (front,) = real("ctranslate2").glob("libcudnn-*")
    flags = ("-shared", "-fPIC", f"-Wl,--disable-new-dtags,-rpath,{front.parent}")
    client = build_client(tmp_path / "client.so", 8, *flags, front=front)
    script = f"import ctypes; ctypes.CDLL({first!r} or None); {calling(client)[1]}"
    done = served("env", venv(tmp_path), "-c", script, CUDNN_PATH=NEW)
    assert (answers(done), backend_folders(done)) == (healthy(8907), {NEW})


@pytest.mark.parametrize("level", [[], ["--level", 9]], ids=str)
def test_a_cudnn_that_is_opened_by_its_path_runs_behind_the_shim(tmp_path, level):
    front = link_copy(NEW, tmp_path / "artifact") / "libcudnn.so.9"
    call = f'((long (*)())dlsym(dlopen("{front}", RTLD_LAZY | RTLD_DEEPBIND), "cudnnGetVersion"))()'
    app = program(tmp_path / "runtime/app", f"{call}; {call}")
    done = tool("run", "--trace", *level, "--", app, path=[NEWEST])
    assert done.stderr.count("cudnnGetVersion() -> 92000") == 2
    assert backend_folders(done) == {NEW}


def test_a_grandchild_that_needs_a_newer_function_runs_as_it_does_alone(tmp_path):
    code = "int cudnnBrandNew(void) { return 0; }"
    front = library(tmp_path / "new/libcudnn.so.9", code)
    app = program(tmp_path / "app", "cudnnBrandNew()", front, f"-Wl,-rpath,{front.parent}")
    done = tool("run", "--", "sh", "-c", "$HIDDEN", HIDDEN=app)
    assert (done.returncode, "needs cudnnBrandNew" in done.stderr) == (0, True)


def test_the_process_sees_no_child_and_no_file_of_ours(tmp_path):
    cublas_in(tmp_path / "toolkit/lib")
    script = """import ctypes, os, signal
signal.signal(signal.SIGCHLD, lambda *_: print("a child has ended"))
os.close(0)
before = os.listdir("/proc/self/fd")
ctypes.CDLL("libcublasLt.so.12")
assert os.listdir("/proc/self/fd") == before
assert not open("/proc/self/task/%d/children" % os.getpid()).read()
signal.signal(signal.SIGCHLD, signal.SIG_DFL)
if os.fork() == 0:
    os._exit(not ctypes.CDLL("libcublas.so.12"))
print(os.wait()[1])"""
    assert served(venv(tmp_path), "-c", script, CUDA_HOME=tmp_path / "toolkit").stdout == "0\n"


@pytest.mark.parametrize("size", [2600, 800_000])
def test_a_program_with_much_static_tls_starts(tmp_path, size):
    code = f"__thread char room[{size}]; char* get(void) {{ return room; }}"
    large = library(tmp_path / "liblarge.so", code, "-ftls-model=initial-exec")
    app = program(tmp_path / "app", "", large, f"-Wl,-rpath,{tmp_path}")
    assert mapped(served(app), "large") == {large}
    python = venv(tmp_path / "venv")
    script = tmp_path / "script"
    script.write_text(f"#!{python}\nimport sys; print(sys.prefix, sys.argv[1:])")
    script.chmod(0o755)
    assert served("env", f"LD_PRELOAD={large}", script, "a").stdout == f"{tmp_path}/venv ['a']\n"


def test_a_program_with_address_sanitizer_starts(tmp_path):
    served(program(tmp_path / "app", "", "-fsanitize=address"))


def test_a_crash_in_cudnn_is_still_contained(tmp_path):
    call = 'dlsym(dlopen("libcudnn.so.8", RTLD_NOW), "cudnnSetTensor4dDescriptor")'
    app = program(tmp_path / "app", f"if (!((int (*)()){call})(8L, 0, 0, 1, 1, 1, 1)) return 1")
    done = tool("run", "--", "env", app, CUDNN_PATH=NEW)
    assert (done.returncode, "SIGSEGV" in done.stderr) == (0, True)


def test_linking_the_parts_without_a_call_is_no_bypass(tmp_path):
    app = program(tmp_path / "app", "", NEW / "libcudnn.so.9", NEW / "libcudnn_adv.so.9")
    assert backend_folders(served("env", app, CUDNN_PATH=NEW)) == {NEW}


def test_on_an_older_glibc_the_search_path_serves(tmp_path):
    older = older_glibc(tmp_path)
    files = cublas_in(tmp_path / "toolkit/lib")
    body = f'{opens("libcublas.so.12")}; if (getenv("LD_AUDIT")) return 2'
    app = program(tmp_path / "app", body, before="#include <stdlib.h>")
    done = served("env", app, LD_PRELOAD=older, CUDA_HOME=tmp_path / "toolkit")
    assert mapped(done, "cublas") == files


def test_the_doctor_can_watch_it(tmp_path, cublas):
    app = build_client(tmp_path / "app/app", 8)
    done = tool(
        "doctor", "--json", "--", TOOL, "run", "--", "env", app, CUDNN_PATH=NEW, path=[cublas]
    )
    assert "version=8907" in done.stderr
    assert json.loads(done.stdout)["verdict"] == "works"


def has_all_that_it_needs(set_up):
    """Whether a cuDNN that the client takes, and all companions, fit and are where we search."""
    facts, wanted = set_up.facts, set_up.release
    searched = [*set_up.path, *[set_up.root / "named/lib"] * facts["CUDNN_PATH"]]
    if set_up.is_python or set_up.is_windows or facts["own path"]:
        searched += [set_up.own_folder(wheel) for wheel in ("cudnn", "cublas", "other")]

    def fits(cuda, oldest_gpu):
        if facts["GPUs"] is None:
            return True
        gpu = int(facts["GPUs"].split(",")[int(facts.get("visible", 0))])
        is_sound = facts["driver's state"] in ("sound", "no NVML")
        return is_sound and cuda <= facts["driver"] // 1000 and gpu >= oldest_gpu

    def serves(name, place):
        release = facts.get(name)
        return (
            release is not None
            and release[:2] >= wanted[:2]
            and not facts[f"{name} fault"]
            and fits(release.cuda, release.oldest_gpu)
            and {facts[place], facts[f"{name}'s cuBLAS"]} <= set(searched)
        )

    # A whole cuDNN that the program finds by itself is kept, since not every call needs cuBLAS.
    it, other = facts["it"], facts.get("other")
    keeps_one_without_cublas = (
        (it.major, facts["cuDNN"], facts["it fault"]) == (wanted.major, set_up.path[0], None)
        and facts["it's cuBLAS"] not in searched
        and (other is None or other.cuda != it.cuda)
    )
    return (
        (serves("it", "cuDNN") or serves("other", "other cuDNN"))
        and not keeps_one_without_cublas
        and fits(wanted.cuda, wanted.oldest_gpu)
        and facts["cudart"] in searched
        and (facts["cufft"] in searched or not facts["opens cufft"])
    )


def start_generated(root, sample, kind, also=()):
    tally, faults, is_windows = Counter(), [], kind == "windows"
    command = BUILD / "windows/stage/bin/cudnnshim.exe" if is_windows else TOOL
    for seed in sorted({*range(int(os.environ.get("RUN_SET_UPS", sample))), *also}):
        set_up = SetUp(seed, root / str(seed), kind)
        works_alone = set_up.start(*set_up.program).returncode == 0
        if not works_alone and not has_all_that_it_needs(set_up):
            tally["beyond help"] += 1
            continue
        tally["kept" if works_alone else "served"] += 1
        for launcher in [[]] if is_windows else [[], ["env"]]:
            words = map(set_up.shown, set_up.program)
            done = set_up.start(command, "run", "--", *launcher, *words)
            # Windows prefers a broken cuDNN that lies beside the client.
            is_referred = is_windows and not works_alone and "`cudnnshim install`" in done.stderr
            has_warned_in_vain = re.search("needs (lib)?cublas.*, which was not found", done.stderr)
            if (done.returncode != 0 or has_warned_in_vain) and not is_referred:
                faults.append(f"seed {seed} {launcher}: {done.stderr}\n{set_up.facts}")
    print(dict(tally))
    assert not faults, "\n\n".join(faults).replace(str(root), "")
    assert tally["kept"] > 0 and tally["served"] > 0


def test_generated_set_ups_start(tmp_path):
    # That one ships a cuDNN of another major, without its cuBLAS.
    start_generated(tmp_path, 12, "stand-ins", also=[55])


@pytest.mark.releases
def test_generated_set_ups_start_with_real_cudnn(beside_cudnn):
    start_generated(beside_cudnn, 12, "real")


@pytest.mark.windows
def test_generated_set_ups_start_under_wine(tmp_path):
    # Those have the front of cuDNN 8 beside them, and the parts of 9 or of 8 elsewhere.
    start_generated(tmp_path, 2, "windows", also=[26, 59])


@pytest.mark.windows
def test_on_windows_companions_and_parts_are_served_also_behind_a_bat_file(tmp_path):
    code = "int used(void) { return 0; }"
    lt = library(tmp_path / "toolkit/bin/cublasLt64_12.dll", code, compiler=MINGW)
    needs_lt = "int used(void); int cublas(void) { return used(); }"
    cublas = library(lt.with_name("cublas64_12.dll"), needs_lt, lt, compiler=MINGW)
    code = "int cudnnGetVersion(void) { return 0; }"
    part = library(tmp_path / "link/cudnn_ops_infer64_8.dll", code, compiler=MINGW)
    home = tmp_path / "my app"
    home.mkdir()
    (home / "main.c").write_text(
        "int cublas(), cudnnGetVersion(); int main() { return cublas() + cudnnGetVersion() % 100; }"
    )
    run(MINGW, "main.c", cublas, part, "-o", "app.exe", cwd=home)
    (home / "start.bat").write_text('@"%~dp0app.exe"\r\n@exit /b %errorlevel%\r\n')
    options = {"CUDA_PATH": windows(tmp_path / "toolkit"), "CUDNN_PATH": windows(NINE_DLLS)}
    for name in ("app.exe", "start.bat"):
        done = windows_tool("run", "--", windows(home / name), **options)
        assert (done.returncode, done.stderr) == (7, "")


@pytest.mark.windows
def test_on_windows_what_an_extension_links_is_left_to_install(tmp_path):
    packages = tmp_path / "Lib/site-packages"
    code = "int used(void) { return 0; }"
    cublas = library(packages / "nvidia/cublas/bin/cublas64_12.dll", code, compiler=MINGW)
    extension = packages / "framework/core.pyd"
    extension.parent.mkdir()
    uses = tmp_path / "uses.c"
    uses.write_text("int used(void); int more(void) { return used(); }")
    build_client(extension, 8, "-shared", uses, cublas, compiler=MINGW)
    (tmp_path / "main.c").write_text("__declspec(dllexport) int Py_Main; int main(void) {}")
    run(MINGW, "main.c", "-o", "python.exe", cwd=tmp_path)
    said = windows_tool("run", "--", windows(tmp_path / "python.exe")).stderr
    assert "needs cublas64_12.dll, which Python does not look for on PATH" in said
    assert "Use `cudnnshim install`" in said
