"""Only our own files are deleted, and no file in a target leads to another."""

import os
import shutil

import pytest
from fixing import EIGHT, KIT, NINE, put_all
from harness import TOOL
from install_tools import RECORD, as_symbolic_link, snapshot
from stand_ins import PARTS, put
from test_fetching import serving

CUDNN, CUDART = "nvidia-cudnn-cu12-9.16.0.1", "libcudart.so.12"


def write(file, text="mine"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    file.write_text(text)
    return file


def fill_store(user, source):
    program = user.program(NINE)
    if source in ("uv", "pip"):
        user.has(source, "python3")
        user.fix(program, check=True)
        return program
    with serving(user):
        user.fix(program, check=True)
    user.has("uv", "python3")
    if source == "archive of an earlier release":
        for record in user.store.glob("*/*.dist-info/RECORD"):
            record.unlink()
    return program


def clear(user):
    return user.run(TOOL, "store", "clear", check=True).stdout


@pytest.mark.parametrize("source", ["uv", "pip", "archive", "archive of an earlier release"])
def test_clearing_the_store_deletes_what_was_fetched_and_nothing_else(user, source):
    program = fill_store(user, source)
    assert len(user.stored()) == 3
    shutil.copytree(user.store / CUDNN, user.store / "nvidia-cudnn-copy", symlinks=True)
    elsewhere = shutil.copytree(user.store / CUDNN, user.home / "elsewhere", symlinks=True)
    (user.store / "nvidia-cudnn-cu11").symlink_to(elsewhere)
    write(user.store / "nvidia-experiments/nvidia/results.txt")
    write(user.store / "nvidia-cufft-cu12/nvidia/cufft/lib/libcufft.so.11")
    added = [write(user.store / CUDNN / name) for name in ("notes", "nvidia/cudnn/lib/mine.so")]
    os.utime(added[1], (2**32, 2**32))
    fetched = (CUDNN, "nvidia-cublas-cu12", "nvidia-cuda-runtime-cu12")
    before = snapshot(elsewhere)
    others = {
        file: value
        for file, value in snapshot(user.store).items()
        if file.parts[0] not in (*fetched, "cudnnshim-users.jsonl") or user.store / file in added
    }
    assert f"kept {CUDNN}/notes" in clear(user)
    assert (snapshot(user.store), snapshot(elsewhere), user.stored()) == (others, before, {})
    assert not (user.store / "nvidia-cublas-cu12").exists()

    shutil.rmtree(user.store / "nvidia-cudnn-copy")
    (user.store / "nvidia-cudnn-cu11").unlink()
    user.fix(program, check=True)
    assert user.run(program).returncode == 0
    assert [file.read_text() for file in added] == ["mine", "mine"]


def test_a_changed_file_of_the_store_outlives_a_new_fetch_and_a_clearing(user):
    program = fill_store(user, "archive")
    part = write(user.store / CUDNN / "nvidia/cudnn/lib/libcudnn_adv.so.9")
    assert "libcudnn_adv.so.9.1.changed" in user.fix(program, check=True).stderr
    assert user.run(program).returncode == 0
    clear(user)
    assert [file.name for file in snapshot(user.store)] == [f"{part.name}.1.changed"]


@pytest.mark.parametrize("source", ["store", "toolkit", "target"])
def test_a_new_release_that_is_copied_over_the_target_changes_nothing_else(user, source):
    links = [KIT.front(EIGHT), *(KIT.part(EIGHT, part) for part in PARTS[8])]
    program = user.program(EIGHT, *links)
    if source == "toolkit":
        user.variables["CUDA_HOME"] = put_all(EIGHT, user.home / "cuda/lib64").parent
    elif source == "target":
        put_all(EIGHT, program.parent / "third party")
    user.fix(program.parent, check=True)
    assert user.run(program).returncode == 0
    given = list(program.parent.glob("lib/lib*"))
    assert CUDART in [file.name for file in given]
    before = snapshot(user.home)
    for file in given:
        file.write_bytes(b"newer")
    after = snapshot(user.home)
    assert {user.home / file for file in before if before[file] != after[file]} == set(given)


@pytest.mark.parametrize("command", ["fix", "install", "uninstall", "fix with the file gone"])
def test_the_links_of_an_earlier_release_become_copies_and_are_undone(user, command):
    program = user.program(NINE)
    app, given = program.parent, put_all(NINE, program.parent / "lib") / CUDART
    original = put(given, user.home / "cuda/lib64")
    given.unlink()
    before = snapshot(app)
    user.fix(program, CUDA_HOME=user.home / "cuda", check=True)
    fixed = snapshot(app)
    as_symbolic_link(app, given, original)
    assert "would change the original" in user.run(TOOL, "doctor", program, check=True).stdout
    if command == "fix with the file gone":
        original.unlink()
    if command.startswith("fix"):
        user.fix(program, check=True)
        assert snapshot(app) == fixed
    else:
        user.run(TOOL, command, program, check=True)
    assert not given.is_symlink()
    assert user.run(program).returncode == 0 or command == "uninstall"
    user.run(TOOL, "uninstall", program, check=True)
    assert (snapshot(app), original.exists()) == (before, "gone" not in command)


def test_with_every_record_lost_our_library_is_not_taken_for_a_newer_original(user):
    program = user.program(NINE)
    broken = write(put_all(NINE, program.parent / "lib") / CUDART, "\x7fELF, cut short")
    user.fix(program, check=True)
    for record in (program.with_name(RECORD), *program.parent.rglob(".*receipt")):
        record.unlink()
    user.run(TOOL, "uninstall", program.parent, check=True)
    assert broken.read_text() == "\x7fELF, cut short"
