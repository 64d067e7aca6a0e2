"""`cudnnshim install` and `uninstall`."""

import itertools
import json
import re
import shutil
from pathlib import Path

import pytest
from harness import (
    EIGHT_DLLS,
    MINGW,
    NINE_DLLS,
    PACKAGES,
    answers,
    backend_folders,
    build_client,
    healthy,
    library,
    link_copy,
    real,
    run,
    tool,
    venv,
    windows,
    windows_tool,
    wine,
)
from install_tools import RECORD, saboteur, snapshot

NEW = real("9.20") / "lib"


class Environment:
    """A venv with only cuDNN 9, a client that bundles the 8 front, and one that wants a 7."""

    def __init__(self, folder):
        self.root = folder / "my venv é"
        self.python = venv(self.root)
        self.packages = self.root / PACKAGES
        link_copy(NEW, self.packages / "nvidia/cudnn/lib")
        (original,) = real("ctranslate2").glob("libcudnn-*")
        self.cached = shutil.copy(original, folder / "cached")
        self.front = self.packages / "translate.libs" / original.name
        self.front.parent.mkdir()
        self.front.hardlink_to(self.cached)
        # As auditwheel leaves it: only the extension has the RPATH.
        core = self.front.with_name("libcore.so")
        build_client(core, 8, "-shared", "-fPIC", "-Wl,-soname,libcore.so", front=self.front)
        rpath = "-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN/translate.libs"
        library(self.packages / "translate.so", "", rpath, core)
        build_client(self.packages / "old.so", 7, "-shared", "-fPIC")

    def use(self, name):
        script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main()"
        return run(self.python, "-B", "-c", script, self.packages / f"{name}.so", check=False)

    def works(self):
        runs = {8907: self.use("translate"), 7605: self.use("old")}
        return all(
            (
                answers(done),
                backend_folders(done) - {self.front.parent, self.packages / "cudnnshim.libs"},
            )
            == (healthy(version), {NEW})
            for version, done in runs.items()
        )


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


@pytest.mark.releases
def test_install_is_idempotent_and_uninstall_restores_every_byte(environment, tmp_path, cublas):
    before = snapshot(tmp_path)
    assert environment.use("translate").returncode != 0
    plan = tool("install", "--dry-run", environment.root, check=True).stdout
    front = environment.front.relative_to(environment.root)
    assert f"would replace {front} (cudnnshim, standing in for cuDNN 8)" in plan
    assert snapshot(tmp_path) == before

    done = tool("install", environment.python, check=True).stdout
    planned = re.sub(r"would (\w+?)e? ", r"\1ed ", plan)
    assert done.splitlines()[:-1] == planned.splitlines()[:-1]
    assert environment.works()
    assert tool("doctor", environment.root, path=[cublas]).returncode == 0
    installed = snapshot(tmp_path)
    assert installed[Path("cached")] == before[Path("cached")]
    assert "already installed" in tool("install", f"{environment.root}/", check=True).stdout
    tool("uninstall", "--dry-run", environment.root, check=True)
    assert snapshot(tmp_path) == installed

    for _ in range(2):
        tool("uninstall", environment.root, check=True)
        assert snapshot(tmp_path) == before


@pytest.mark.releases
def test_an_upgrade_is_noticed_and_kept(environment, cublas):
    tool("install", environment.root, check=True)
    upgraded = environment.cached.read_bytes() + b"newer"
    environment.front.unlink()
    environment.front.write_bytes(upgraded)
    report = tool("doctor", environment.root, path=[cublas])
    assert (report.returncode, "probably by an upgrade" in report.stdout) == (1, True)

    tool("install", environment.root, check=True)
    assert environment.works()
    tool("uninstall", environment.root, check=True)
    assert list(environment.front.parent.glob("libcudnn*")) == [environment.front]
    assert environment.front.read_bytes() == upgraded


@pytest.mark.releases
def test_a_bundled_front_is_served_again_after_our_copy_was_removed(environment):
    tool("install", environment.root, check=True)
    installed = snapshot(environment.root)
    environment.front.unlink()
    tool("install", environment.root, check=True)
    assert snapshot(environment.root) == installed


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.releases
def test_killed_at_any_step_it_can_be_undone_or_done_again(environment, tmp_path, command):
    killer = saboteur(tmp_path)
    before = snapshot(environment.root)
    for step, again in ((step, again) for step in itertools.count(1) for again in (False, True)):
        if command == "uninstall":
            tool("install", environment.root, check=True)
        if tool(command, environment.root, LD_PRELOAD=killer, KILL_AT=step).returncode == 0:
            break
        if again:
            tool("install", environment.root, check=True)
            assert environment.works(), step
        tool("uninstall", environment.root, check=True)
        assert snapshot(environment.root) == before, step
    assert step > 8


@pytest.mark.releases
def test_an_application_keeps_its_own_7_as_the_backend(tmp_path):
    own = link_copy(real(7) / "lib", tmp_path / "lib", without=["7.6.5"])
    program = build_client(tmp_path / "bin/app", 7, "-Wl,-rpath,$ORIGIN/../lib")
    before = snapshot(tmp_path)
    tool("install", tmp_path, check=True)
    done = run(program, CUDNNSHIM_TRACE=1)
    assert (answers(done), backend_folders(done)) == (healthy(7605), {own, real(7) / "lib"})
    assert "cudnnGetVersion() -> 7605" in done.stderr
    tool("uninstall", tmp_path, check=True)
    assert snapshot(tmp_path) == before


@pytest.mark.releases
def test_a_folder_that_is_a_link_out_of_the_target_is_not_written_to(tmp_path):
    cache = link_copy(real(8) / "lib", tmp_path / "cache")
    build_client(tmp_path / "app/app", 8, "-Wl,-rpath,$ORIGIN/lib")
    (tmp_path / "app/lib").symlink_to(cache)
    before = snapshot(tmp_path)
    tool("install", tmp_path / "app", check=True)
    assert answers(run(tmp_path / "app/app", CUDNNSHIM_TRACE=1)) == healthy(8907)
    assert {
        file for file in snapshot(tmp_path) if file not in before and file.parts[0] != "app"
    } == set()


def test_a_record_of_format_1_is_read_and_others_are_refused(tmp_path):
    (tmp_path / "libcudnn.so.8").write_text("a")
    (tmp_path / "libcudnn.so.8.before-cudnnshim").write_text("original")
    placed = {
        "file": "libcudnn.so.8",
        "fingerprint": "1:12638187200555641996",
        "level": 8,
        "replaces": True,
    }
    record = {"format": 1, "complete": True, "files": [placed]}
    for change, cause in (
        ({"format": 4}, "a later cudnnshim"),
        ({"files": [placed | {"file": "../x"}]}, "outside the target"),
    ):
        (tmp_path / RECORD).write_text(json.dumps(record | change))
        done = tool("uninstall", tmp_path)
        assert (done.returncode, cause in done.stderr) == (1, True)
    (tmp_path / RECORD).write_text(json.dumps(record))
    tool("uninstall", tmp_path, check=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["original"]


@pytest.mark.windows
def test_on_windows_a_package_that_loads_its_front_by_full_path(tmp_path):
    package = tmp_path / "Lib/site-packages/translate"
    program = build_client(package / "core.exe", 8, compiler=MINGW)
    shutil.copy(EIGHT_DLLS / "cudnn64_8.dll", package)
    (tmp_path / "pyvenv.cfg").write_text("home = C:\\Python312\n")
    before = snapshot(tmp_path)
    assert wine(program, path=[NINE_DLLS], check=False).returncode != 0
    windows_tool("install", windows(tmp_path), check=True)
    assert answers(wine(program, path=[NINE_DLLS])) == healthy(8907)
    assert (package / "zlibwapi.dll").exists()
    windows_tool("uninstall", windows(tmp_path), check=True)
    assert snapshot(tmp_path) == before
