"""What `cudnnshim fix` fetches, asks and says."""

import os
import pty
import subprocess

import pytest
from fixing import EIGHT, KEPLERS, KIT, NINE, OLD_NINE, put_all, tensorflow
from harness import BUILD, PACKAGES, TOOL, environment_for, library
from install_tools import snapshot
from stand_ins import put


def test_it_changes_nothing_unless_it_is_told_to(user):
    program = user.program(NINE)
    before = snapshot(user.home)
    for words in (["--dry-run", "--yes"], []):
        done = user.run(TOOL, "fix", *words, program)
        assert (done.returncode, snapshot(user.home)) == (1, before)
        assert "fetch cuDNN for CUDA 12" in done.stdout
        assert "accept NVIDIA's licences" in done.stdout
    assert "add --yes" in done.stdout
    assert not user.store.exists()


@pytest.mark.parametrize(("answer", "code"), [("", 1), ("no", 1), (" Y ", 0)])
def test_at_a_terminal_it_asks(user, answer, code):
    program = user.program(NINE)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    options = {"env": environment_for(user.variables), "stdin": terminal, "capture_output": True}
    done = subprocess.run([TOOL, "fix", program], check=False, **options)
    assert done.stdout.index(b"licences") < done.stdout.index(b"Continue? [y/N]")
    assert (done.returncode, user.run(program).returncode == 0) == (code, code == 0)


def test_what_the_machine_has_is_not_fetched(user):
    program = user.program(EIGHT)
    put_all(NINE, program.parent / "third party")
    assert user.fix(program.parent).returncode == 0
    assert (user.run(program).returncode, user.stored()) == (0, {})


def test_a_client_that_lacks_only_a_companion_gets_no_shim(user):
    program = user.program(NINE)
    (put_all(NINE, program.parent / "lib") / "libcudart.so.12").unlink()
    assert user.fix(program).returncode == 0
    assert list(user.stored()) == ["nvidia-cuda-runtime-cu12"]
    assert not list(program.parent.rglob("*.before-cudnnshim"))
    assert user.run(program).returncode == 0


@pytest.mark.parametrize(
    ("gpu", "driver", "client", "entry", "version"),
    [
        ("37", 11040, KEPLERS, "cu11", "8.7.0.1"),
        ("86", 13000, EIGHT, "cu12", "8.9.0.1"),
        # 9.10 is the last that runs, but it has a known fault.
        ("61", 13000, NINE, "cu12", "9.6.0.1"),
        ("86", 13000, NINE, "cu12", "9.16.0.1"),
        ("86", 13000, OLD_NINE, "cu11", "9.2.0.1"),
    ],
)
def test_it_fits_the_gpu_the_driver_and_the_clients_cuda(user, gpu, driver, client, entry, version):
    user.has_gpu(gpu, driver)
    program = user.program(client)
    assert user.fix(program).returncode == 0
    assert user.stored()[f"nvidia-cudnn-{entry}-{version}"] == version
    assert user.run(program).returncode == 0


def test_with_no_pip_the_doctor_leaves_it_all_to_fix(user):
    user.has()
    fixes = {each["fix"] for each in user.problems(user.program(NINE))}
    assert fixes == {f"{TOOL} fix ~/app/prog"}


def test_a_cudnn_that_a_loaded_framework_refuses_is_not_taken_for_ctypes(user):
    python, *_, client = tensorflow(user, NINE, "9.5")
    library(client, "", "-Wl,-rpath,$ORIGIN/../nvidia/cudnn/lib")
    put_all(NINE._replace(minor=2), python.parents[1] / PACKAGES / "nvidia/cudnn/lib")
    user.fix(python, check=True)
    ask = f"from ctypes import *; CDLL('{client}'); print(CDLL('libcudnn.so.9').cudnnGetVersion())"
    assert user.run(python, "-c", ask).stdout == "91600\n"


def test_a_framework_is_served_at_the_first_of_its_packages(user):
    """JAX's Python code loads jaxlib, and that opens the plugin."""
    python, *_, client = user.package(NINE, name="jax_plugins/xla_cuda12")
    plugin, packages = client.rename(client.with_name("xla_cuda_plugin.so")), client.parents[2]
    code = f'void* dlopen(); int fails(void) {{ return !dlopen("{plugin}", 2); }}'
    opener = library(packages / "jaxlib/core.so", code)
    user.fix(python, check=True)
    user.run(python, "-c", f"import ctypes; exit(ctypes.CDLL('{opener}').fails())", check=True)


@pytest.mark.parametrize(
    ("gpu", "driver", "release", "oldest", "conflict"),
    [
        ("3.7", "11.4", OLD_NINE, "9.1", "9.1 or later, but this GPU (compute capability 3.7)"),
        ("3.7", "11.4", KEPLERS, "8.9", "8.9 or later, but this GPU (compute capability 3.7)"),
        ("6.1", "12.4", NINE, "9.16", "capability 6.1) is only supported up to 9.10"),
        ("8.6", "11.8", OLD_NINE, "9.16", "9.16 or later, but that needs a newer NVIDIA driver"),
        ("8.6", "11.8", NINE, "9.1", "CUDA 12, but the driver only supports CUDA up to 11.8"),
    ],
)
def test_where_nothing_fits_it_names_the_two_needs(user, gpu, driver, release, oldest, conflict):
    python = tensorflow(user, release, oldest)[0]
    before = snapshot(user.home)
    done = user.fix("--gpu", gpu, "--driver", driver, python)
    assert (done.returncode, snapshot(user.home)) == (1, before)
    assert conflict in done.stdout


def test_a_wheel_that_another_framework_needs_stays(user):
    newer = tensorflow(user, NINE, "9.16")
    packages = user.home / "env" / PACKAGES
    wheel = put_all(NINE, packages / "nvidia/cudnn/lib")
    older = user.package(NINE, KIT.front(NINE), f"-Wl,-rpath,{wheel}", name="onnxruntime/capi")
    (packages / "nvidia_cudnn_cu12-9.6.0.1.dist-info").mkdir()
    before = snapshot(wheel)
    assert user.fix(newer[0]).returncode == 0
    version = (
        "import ctypes, sys; ctypes.CDLL(sys.argv[1]).work(); print(open('/proc/self/maps').read())"
    )
    assert str(user.store) in user.run(*newer[:3], version, newer[-1]).stdout
    assert f"{wheel}/libcudnn_graph" in user.run(*older[:3], version, older[-1]).stdout
    assert before.items() <= snapshot(wheel).items()


def test_two_targets_share_the_store_and_it_can_be_cleared(user):
    first, second = user.program(NINE), user.package(EIGHT)
    assert user.fix(first).returncode == 0
    assert "Fetching" not in user.fix(second[0], check=True).stderr
    assert user.run(*second).returncode == 0

    (user.store / "nvidia-notes").mkdir()
    user.run(TOOL, "store", "clear", check=True)
    assert [each.name for each in user.store.iterdir()] == ["nvidia-notes"]
    assert user.run(first).returncode != 0
    assert (user.fix(first).returncode, user.run(first).returncode) == (0, 0)


def test_an_image_that_one_user_builds_and_another_runs(user):
    store = user.home / "opt/the store"
    programs = [[user.program(EIGHT)], user.package(NINE)]
    for command in programs:
        fix = f'umask 077; "$0" fix -y --gpu 8.6 --driver 12.4 "{command[0]}"'
        user.run("sh", "-c", fix, TOOL, CUDNNSHIM_STORE=f' "{store}/" ', check=True)
        assert user.run(*command, HOME="/nonexistent").returncode == 0
    (store / "cudnnshim-users.jsonl").unlink()  # Only its owner needs that.
    for each in [store.parent, *store.parent.rglob("*"), *user.home.glob("app/lib")]:
        assert each.stat().st_mode & 0o005 >= (5 if each.is_dir() else 4), each


def test_a_store_that_strangers_can_add_to_is_neither_filled_nor_searched(user):
    program = user.program(NINE)
    user.fix(program, check=True)
    user.run(TOOL, "uninstall", program, check=True)
    user.home.chmod(0o1777)
    done = user.fix(program)
    assert (done.returncode, "set CUDNNSHIM_STORE" in done.stderr) == (1, True)


def test_the_targets_own_pip_with_settings_that_break_its_target_option(user):
    command = user.package(NINE)
    packages = user.home / "env" / PACKAGES
    (packages / "pip").symlink_to(BUILD / "venv" / PACKAGES / "pip")
    put(KIT.companion("cudart", 12), packages / "nvidia/cuda_runtime/lib")
    put(KIT.companion("cublasLt", 12), packages / "nvidia/cublas/lib")
    user.has()
    user.fix(command[0], PIP_USER=1, PIP_PREFIX=user.home / "elsewhere", check=True)
    assert (user.run(*command).returncode, len(user.stored())) == (0, 1)
    assert not (packages / "nvidia/cudnn").exists()


def test_another_pip_that_asks_for_a_venv(user):
    program = user.program(NINE)
    (put_all(NINE, program.parent / "lib") / "libcudart.so.12").unlink()
    user.has("pip")
    user.fix(program, PIP_REQUIRE_VIRTUALENV=1, check=True)
    assert user.run(program).returncode == 0


def test_what_a_fetched_library_links_is_fetched_before_the_target_changes(user):
    program = user.program(NINE, KIT.front(NINE), '-DOPENS_COMPANION="libcurand.so.10"')
    put_all(NINE, program.parent / "lib")
    needs = ("-Wl,--no-as-needed,-rpath,$ORIGIN", KIT.companion("cufft", 12))
    library(user.home / "module/lib/libcurand.so.10", "", *needs)
    assert user.fix(program, CUDNN_PATH=user.home / "module").returncode == 0
    assert (list(user.stored()), user.run(program).returncode) == (["nvidia-cufft-cu12"], 0)


def test_a_command_is_watched_until_nothing_is_lacking(user):
    program = user.program(NINE, '-DCOMPOSED="libcudnn.so.%d"')
    script = user.home / "start.sh"
    script.write_text(f"#!/bin/sh\n'{program}'\n")
    script.chmod(0o755)
    before = snapshot(program.parent)
    done = user.fix("--", script, check=True)
    assert user.run(script).returncode == 0
    user.run("sh", "-c", done.stdout.split("To undo the changes: ")[1].split("\n")[0], check=True)
    assert (snapshot(program.parent), os.listdir(program.parent)) == (before, ["prog"])


def test_one_program_that_is_out_of_reach_does_not_hold_back_another(user):
    other = user.program(EIGHT, own_path=put_all(EIGHT, user.home / "elsewhere"))
    other.rename(other.with_name("other")).chmod(0o555)
    program = user.program(NINE)
    put_all(NINE, user.home / "named")
    user.variables["CUDNN_PATH"] = user.home / "named"
    assert all(" fix " in each["fix"] for each in user.problems(program.parent))
    assert (user.fix(program.parent).returncode, user.run(program).returncode) == (0, 0)


def test_with_no_target_it_gives_the_machine_a_cudnn(user):
    assert user.fix(VIRTUAL_ENV="").returncode == 0
    assert len(user.stored()) == 2
