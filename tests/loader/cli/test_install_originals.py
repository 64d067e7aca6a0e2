"""Whatever has happened to a target since `install`, its original is kept."""

import fcntl
import itertools
import json
import os
import shutil
import subprocess

import pytest
from harness import BUILD, library, run, shim, tool, venv
from install_tools import RECORD, fingerprint, saboteur, snapshot

FRONT = "libcudnn.so.7"


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    front = library(folder / FRONT, "int cudnnGetVersion(void) { return 7123; }")
    source = "int cudnnGetVersion(void); int go(void) { return cudnnGetVersion(); }"
    library(folder / "client.so", source, front, "-Wl,-rpath,$ORIGIN")
    return folder


@pytest.fixture
def app(parts, tmp_path):
    return shutil.copytree(parts, tmp_path / "app/b").parent


def succeed(*words):
    return tool(*words, check=True).stdout


def spoil(record, how):
    if how == "deleted":
        record.unlink()
    else:
        record.write_bytes({"cut": record.read_bytes()[:40], "empty": b"", "other": b"[1]"}[how])


@pytest.mark.parametrize("how", ["deleted", "cut", "empty", "other"])
def test_a_lost_record_is_rebuilt_from_the_files(app, how):
    before = snapshot(app)
    succeed("install", app)
    installed = snapshot(app)
    spoil(app / RECORD, how)
    if how == "cut":
        report = tool("doctor", app)
        assert f"{RECORD} is damaged" in report.stdout
        assert "parse" not in report.stdout + report.stderr
    succeed("install", app)
    assert snapshot(app) == installed
    spoil(app / RECORD, how)
    succeed("uninstall", app)
    assert snapshot(app) == before


@pytest.mark.parametrize("command", ["install", "uninstall", "doctor"])
def test_a_fifo_named_like_the_record_is_neither_read_nor_replaced(app, command):
    os.mkfifo(app / RECORD)
    before = snapshot(app)
    done = tool(command, app, timeout=20)
    assert (done.returncode, "Move it away" in done.stdout + done.stderr) == (1, True)
    assert ((app / RECORD).is_fifo(), snapshot(app)) == (True, before)


def test_a_record_cannot_have_a_file_of_another_kind_deleted(app):
    (app / "notes").write_text("a")
    placed = {"file": "notes", "fingerprint": "1:12638187200555641996", "level": 0}
    record = {"format": 1, "complete": True, "files": [placed | {"replaces": False}]}
    (app / RECORD).write_text(json.dumps(record))
    succeed("uninstall", app)
    assert (app / "notes").exists()


@pytest.mark.parametrize("commands", [["uninstall"], ["install", "uninstall"]])
@pytest.mark.parametrize("change", ["appended to", "emptied", "linked to the backup"])
def test_a_change_to_our_copy_is_kept_and_is_no_new_original(app, change, commands):
    front, before = app / "b" / FRONT, snapshot(app)
    succeed("install", app)
    if change == "linked to the backup":
        front.unlink()
        front.symlink_to(f"{FRONT}.before-cudnnshim")
    else:
        front.write_bytes(front.read_bytes() + b"!" if change == "appended to" else b"")
    changed = snapshot(app)[front.relative_to(app)]
    (app / RECORD).unlink()
    assert f"as {FRONT}.1.changed" in "".join(succeed(command, app) for command in commands)
    assert snapshot(app) == before | {
        front.relative_to(app).with_name(f"{FRONT}.1.changed"): changed
    }


def test_a_package_that_is_linked_from_its_cache_again(app, tmp_path):
    front, cached, before = app / "b" / FRONT, tmp_path / "cached", snapshot(app)
    cached.hardlink_to(front)
    for command in ("install", "uninstall"):
        succeed("install", app)
        front.unlink()
        front.hardlink_to(cached)
        succeed(command, app)
    assert (snapshot(app), front.samefile(cached), cached.stat().st_nlink) == (before, True, 2)


def test_a_shim_that_the_application_ships_stays(app):
    shutil.copy(shim(7), app / "b" / FRONT)
    before = snapshot(app)
    for commands in (["uninstall"], ["install", "uninstall"]):
        for command in commands:
            succeed(command, app)
        assert snapshot(app) == before


class Package:
    """A package with a cuDNN and a client, in an environment."""

    def __init__(self, parts, root, manager):
        packages = root / "lib/python3.11/site-packages"
        self.folder = shutil.copytree(
            parts, root / "lib/p" if manager == "conda" else packages / "p"
        )
        self.front = self.folder / FRONT
        packages.mkdir(parents=True, exist_ok=True)
        self.listing, text = {
            "pip": (packages / "p-1.dist-info/RECORD", f"p/{FRONT},sha256=0,1\n"),
            "conda": (root / "conda-meta/p-1.json", json.dumps({"files": [f"lib/p/{FRONT}"]})),
            None: (root / "unlisted", ""),
        }[manager]
        self.listing.parent.mkdir(exist_ok=True)
        self.listing.write_text(text)


@pytest.mark.parametrize("manager", ["pip", "conda", None])
def test_a_backup_goes_with_its_package_but_not_with_our_copy(parts, tmp_path, manager):
    package = Package(parts, tmp_path, manager)
    before = snapshot(tmp_path)
    succeed("install", tmp_path)
    package.front.unlink()
    succeed("uninstall", tmp_path)
    assert snapshot(tmp_path) == before

    succeed("install", tmp_path)
    package.front.unlink()
    (package.listing if manager else package.folder / "client.so").unlink()
    succeed("uninstall", tmp_path)
    # With no word of a package, nothing shows that the original is no longer wanted.
    assert [file.name for file in package.folder.iterdir()] == ["client.so" if manager else FRONT]


@pytest.mark.parametrize("command", ["install", "install again", "uninstall"])
def test_a_command_that_fails_at_any_step_leaves_the_target_as_it_was(app, tmp_path, command):
    shutil.copytree(app / "b", app / "c")
    if command != "install":
        succeed("install", app)
        (app / "c" / FRONT).write_bytes((app / f"c/{FRONT}.before-cudnnshim").read_bytes() + b"new")
    before, preload = snapshot(app), saboteur(tmp_path)
    for step in itertools.count(1):
        done = tool(command.split()[0], app, LD_PRELOAD=preload, FAIL_AT=step)
        if done.returncode == 0:
            break
        assert (done.returncode, done.stdout, snapshot(app)) == (1, "", before), step
    assert step > 5


def test_a_second_install_that_refuses_leaves_the_first(app):
    succeed("install", app)
    source = "int cudnnBrandNew(void); int go(void) { return cudnnBrandNew(); }"
    library(app / "b/new.so", source, "-Wl,--no-as-needed", app / "b" / FRONT)
    (app / "b" / FRONT).unlink()
    before = snapshot(app)
    done = tool("install", app)
    assert (done.returncode, "cudnnBrandNew" in done.stderr, snapshot(app)) == (1, True, before)


@pytest.mark.parametrize(
    ("held", "kind", "target", "waits"),
    [
        ("app", fcntl.LOCK_EX, "alias", True),
        ("app", fcntl.LOCK_EX, "app/b", True),
        ("app", fcntl.LOCK_SH, "app", True),  # As a command on a folder below holds it.
        (".", fcntl.LOCK_SH, "app", False),  # As a command on a folder beside it does.
    ],
)
def test_a_command_waits_only_for_one_on_an_overlapping_target(app, held, kind, target, waits):
    (app.parent / "alias").symlink_to(app)
    handle = os.open(app.parent / held, os.O_RDONLY)
    fcntl.flock(handle, kind)
    command = [BUILD / "linux/stage/bin/cudnnshim", "install", app.parent / target]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        said = process.stderr.readline()
        is_untouched = not list(app.rglob(RECORD))
        os.close(handle)
    assert (said.startswith(b"waiting"), is_untouched, process.returncode) == (waits, waits, 0)


def test_what_is_added_is_readable_whatever_the_umask(parts, tmp_path):
    Package(parts, tmp_path, None).front.unlink()
    before = snapshot(tmp_path)
    command = BUILD / "linux/stage/bin/cudnnshim"
    run("sh", "-c", 'umask 077; "$0" install "$1"', command, tmp_path)
    added = {
        file.name: mode for file, (mode, _) in snapshot(tmp_path).items() if file not in before
    }
    assert {RECORD, FRONT, "client.so.before-cudnnshim"} <= added.keys()
    assert {mode & 0o666 for mode in added.values()} == {0o644}


def test_a_folder_whose_name_is_not_utf_8(app):
    (app / "b").rename(app / os.fsdecode(b"caf\xe9"))
    before = snapshot(app)
    succeed("install", app)
    assert "already installed" in succeed("install", app)
    succeed("uninstall", app)
    assert snapshot(app) == before


def as_release_0_1_installs(root, packages, own_front):
    """It wrote no receipts, and another start-up line."""
    older = shim(7).read_bytes() + b"0.1"
    below = packages.relative_to(root) / FRONT
    line = f'import ctypes, os, sys; ctypes.CDLL(os.path.join(sys.prefix, "{below}"))\n'
    own_front.rename(f"{own_front}.before-cudnnshim")
    files = []
    for file, contents in (
        (own_front, older),
        (packages / FRONT, older),
        (packages / "cudnnshim-v7.pth", line.encode()),
    ):
        file.write_bytes(contents)
        placed = {"file": str(file.relative_to(root)), "fingerprint": fingerprint(contents)}
        files.append(placed | {"level": 7 * (file.name == FRONT), "replaces": file == own_front})
    return json.dumps({"format": 1, "complete": True, "files": files})


def test_what_release_0_1_installed_is_upgraded_and_undone(parts, tmp_path):
    root = tmp_path / "env"
    venv(root)
    (packages,) = root.glob("lib/python*/site-packages")
    shutil.copytree(parts, packages / "own")
    (packages / "bare").mkdir()
    shutil.copy(parts / "client.so", packages / "bare")
    before = snapshot(root)
    succeed("install", root)
    installed = snapshot(root)
    succeed("uninstall", root)
    record = as_release_0_1_installs(root, packages, packages / "own" / FRONT)
    old = shutil.move(root, tmp_path / "old")
    for has_record, upgrades in itertools.product([True, False], repeat=2):
        shutil.copytree(old, root, symlinks=True)
        if has_record:
            (root / RECORD).write_text(record)
        if upgrades:
            succeed("install", root)
            assert snapshot(root) == installed
        succeed("uninstall", root)
        assert snapshot(root) == before
        shutil.rmtree(root)
