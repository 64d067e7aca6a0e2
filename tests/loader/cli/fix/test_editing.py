"""A program that searches no folder of its own, or finds a bad cuDNN first, is edited."""

import os
import shutil
import zipfile

import pytest
from fixing import EIGHT, KEPLERS, KIT, NINE, put_all
from harness import TOOL, library
from install_tools import RECORD, saboteur, snapshot
from mirror import only_from
from serving import cublas_in
from stand_ins import PARTS


@pytest.fixture
def program(user):
    user.variables["CUDNN_PATH"] = put_all(NINE, user.home / "named")
    return user.program(EIGHT, own_path=None)


def test_the_plan_says_so_and_uninstall_restores_every_byte(user, program):
    program.chmod(0o750)
    before, time = snapshot(user.home), program.stat().st_mtime_ns
    assert "the RPATH of prog" in user.fix("--dry-run", program).stdout
    assert snapshot(user.home) == before
    user.fix(program, check=True)
    assert (program.stat().st_mode & 0o777, program.stat().st_mtime_ns) == (0o750, time)
    moved = program.parent.rename(user.home / "moved é")
    assert user.run(moved / "prog", CUDNN_PATH="").returncode == 0
    moved.rename(program.parent)
    user.run(TOOL, "uninstall", program, check=True)
    assert snapshot(user.home) == before
    assert os.listdir(program.parent) == ["prog"]


def test_a_rebuilt_program_is_noticed_and_kept(user, program):
    user.fix(program, check=True)
    rebuilt = user.program(NINE, own_path=None).read_bytes()
    assert user.problems(program)
    user.fix(program, check=True)
    assert user.run(program).returncode == 0
    user.run(TOOL, "uninstall", program, check=True)
    assert [each.read_bytes() for each in program.parent.iterdir()] == [rebuilt]


@pytest.mark.parametrize("change", ["stripped", "every record lost"])
def test_the_original_outlives_a_change_of_the_edited_copy(user, program, change):
    original = program.read_bytes()
    user.fix(program, check=True)
    if change == "stripped":
        program.write_bytes(program.read_bytes() + bytes(8))
    else:
        for record in (program.with_name(RECORD), *program.parent.rglob(".*receipt")):
            record.unlink()
    user.run(TOOL, "uninstall", program.parent, check=True)
    assert program.read_bytes() == original


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_kill_leaves_the_program_whole(user, program, tmp_path, command):
    killer, before = saboteur(tmp_path), snapshot(program.parent)
    for step in range(1, 99):
        if command == "uninstall":
            user.run(TOOL, "install", program, check=True)
        if user.run(TOOL, command, program, LD_PRELOAD=killer, KILL_AT=step).returncode == 0:
            break
        assert program.read_bytes() == before[program.relative_to(program.parent)][1] or (
            user.run(program).returncode == 0
        )
        user.run(TOOL, "uninstall", program.parent, check=True)
        assert snapshot(program.parent) == before, step
    assert 5 < step < 98


@pytest.mark.parametrize("binding", ["links", "opens"])
def test_a_bad_cudnn_ahead_of_its_runpath(user, binding):
    links = [KIT.front(NINE)] if binding == "links" else ['-DOPENS="libcudnn.so.9"']
    program = user.program(NINE, *links, "-Wl,--enable-new-dtags")
    put_all(NINE, program.parent / "lib")
    bad = put_all(NINE._replace(minor=2), user.home / "bad")
    (bad / "libcudnn_adv.so.9").unlink()
    user.variables["LD_LIBRARY_PATH"] = bad
    assert user.run(program).returncode != 0
    user.fix(program, check=True)
    assert [user.run(program, LD_LIBRARY_PATH=path).returncode for path in (bad, "")] == [0, 0]


@pytest.mark.parametrize("path", [[], ["-Wl,--enable-new-dtags,-rpath,$ORIGIN"]], ids=str)
@pytest.mark.parametrize("binding", ["links", "opens"])
def test_a_program_that_lacks_only_cublas(user, path, binding):
    cublas = min(cublas_in(user.home / "cuda/lib64"))
    source, program = user.home / "main.c", user.home / "app/prog"
    program.parent.mkdir()
    body = 'return !dlopen("libcublas.so.12", 2);' * (binding == "opens")
    source.write_text(f"void* dlopen(); int main(void) {{ {body} }}")
    links = ["-Wl,--no-as-needed,--allow-shlib-undefined", cublas] * (binding == "links")
    user.run("cc", "-w", source, *links, *path, "-o", program, PATH="/usr/bin", check=True)
    assert user.problems(program)
    user.fix(program, CUDA_HOME=user.home / "cuda", check=True)
    assert user.run(program).returncode == 0


@pytest.mark.parametrize("reason", ["setuid", "read-only", "data appended"])
def test_a_file_that_must_not_be_edited_gets_the_reason_and_the_run_command(user, program, reason):
    if reason == "data appended":
        program.write_bytes(program.read_bytes() + b"an archive")
    else:
        program.chmod(0o4755 if reason == "setuid" else 0o555)
    before = snapshot(user.home)
    done = user.fix(program)
    assert (done.returncode, reason in done.stdout, snapshot(user.home)) == (1, True, before)
    command = done.stdout.split("  fix: ")[1].splitlines()[0]
    assert " run -- " in command
    assert user.run("sh", "-c", command).returncode == 0


@pytest.mark.parametrize("is_offered", [True, False])
def test_with_no_patchelf_it_is_fetched_and_not_kept(user, program, tmp_path, is_offered):
    (wheels := user.home / "wheels").mkdir()
    if is_offered:
        with zipfile.ZipFile(wheels / "patchelf-1-py3-none-any.whl", "w") as wheel:
            wheel.write(shutil.which("patchelf"), "patchelf-1.data/scripts/patchelf")
            facts = "Metadata-Version: 2.1\nName: patchelf\nVersion: 1\n"
            wheel.writestr("patchelf-1.dist-info/METADATA", facts)
            wheel.writestr(
                "patchelf-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true"
            )
            wheel.writestr("patchelf-1.dist-info/RECORD", "patchelf-1.data/scripts/patchelf,,\n")
    hides = """#include <string.h>
        void* dlsym();
        int stat(const char* name, void* facts) {
          if (strstr(name, "/patchelf") && !strstr(name, "-unfinished-")) name = "/none";
          return ((int (*)())dlsym((void*)-1, "stat"))(name, facts);
        }"""
    hider = library(tmp_path / "hider.so", hides)
    done = user.fix(program, LD_PRELOAD=hider, **only_from(wheels))
    assert "fetch patchelf" in done.stdout
    assert (user.run(program).returncode == 0, done.returncode == 0) == (is_offered, is_offered)
    assert is_offered or "patchelf is not installed" in done.stdout
    assert not list(user.store.rglob("*"))


def test_sub_libraries_that_are_put_in_front_keep_their_cublas(user):
    parts = [KIT.part(KEPLERS, part) for part in PARTS[8]]
    program = user.program(KEPLERS, *parts, KIT.front(KEPLERS))
    put_all(KEPLERS, program.parent / "lib")
    user.has_gpu("86", 11080)
    user.variables["LD_LIBRARY_PATH"] += f":{put_all(EIGHT, user.home / 'first')}"
    assert user.run(program).returncode != 0
    user.fix(program.parent, check=True)
    assert user.run(program).returncode == 0
