"""NVIDIA's archives from a local server, and all that can go wrong on the way."""

import contextlib
import itertools
import signal
import subprocess
import threading

import pytest
from fixing import KEPLERS, NINE
from harness import TOOL, environment_for
from install_tools import saboteur, snapshot
from mirror import Archives, only_from


@contextlib.contextmanager
def serving(user, **options):
    archives = Archives(**options)
    user.has("curl", "tar")
    with archives.served() as address:
        user.variables |= {"CUDNNSHIM_ARCHIVES": f' "{address}/"', "NO_PROXY": "*", "no_proxy": "*"}
        yield archives


@pytest.fixture
def archives(user):
    with serving(user) as served:
        yield served


def assert_refused(user, cause, program=None, **options):
    program = program or user.program(NINE)
    before = snapshot(program.parent)
    done = user.fix(program, **options)
    assert (done.returncode, snapshot(program.parent)) == (1, before)
    assert cause in done.stderr.splitlines()[-1]
    assert not list(user.store.glob(".*"))
    assert not any("cudnn" in name for name in user.stored())


@pytest.mark.parametrize("lists_folders", [True, False])
def test_a_kepler_card_with_no_python(user, archives, lists_folders):
    archives.faults["redist/"] = None if lists_folders else 403
    user.has_gpu("37", 11040)
    program = user.program(KEPLERS)
    user.fix(program, check=True)
    assert sorted(archives.downloads()) == [
        "cuda_cudart-linux-x86_64-11.8.0.1_cuda11-archive.tar.xz",
        "cudnn-linux-x86_64-8.7.0.1_cuda11-archive.tar.xz",
        "libcublas-linux-x86_64-11.8.0.1_cuda11-archive.tar.xz",
    ]
    assert user.run(program).returncode == 0
    assert len(list(user.store.glob("*/LICENSE"))) == 3


def test_a_pip_that_has_no_such_wheel(user, archives, tmp_path):
    user.has("uv", "python3", "curl", "tar")
    program = user.program(NINE)
    user.fix(program, check=True, **only_from(tmp_path))
    assert (len(archives.downloads()), user.run(program).returncode) == (3, 0)


@pytest.mark.parametrize(
    ("path", "fault", "cause"),
    [
        (".xz", "changed", "does not have the SHA-256 that its manifest gives"),
        (".xz", "cut", "curl could not download"),
        (".xz", 500, "curl could not download"),
        (".json", 503, "the server answered 503"),
        (".json", "changed", "is not one of NVIDIA's manifests"),
        (".json", 404, "has no archive of it for linux-x86_64"),
        ("redist/", "cut", "CUDNNSHIM_ARCHIVES can name a mirror"),
    ],
)
def test_a_bad_server(user, archives, path, fault, cause):
    archives.faults[path] = fault
    assert_refused(user, cause)


@pytest.mark.parametrize(
    "entries",
    [
        {"top/../../../../../escaped": b"x"},
        {"HOME/escaped": b"x"},
        {"top/out": "HOME", "top/out/escaped": b"x"},
        {"top/lib/libcudnn_x.so.9": "../../../../../driver"},
    ],
)
def test_an_archive_with_a_path_that_leads_outside(user, entries):
    home = str(user.home)
    more = {k.replace("HOME", home): home if v == "HOME" else v for k, v in entries.items()}
    with serving(user, more=more):
        assert_refused(user, "has a path that leads outside")
    assert not list(user.home.parent.rglob("escaped"))


def test_with_neither_pip_nor_curl(user):
    user.has()
    assert_refused(user, "need curl, which is not installed")


@pytest.mark.parametrize("programs", [("curl", "tar"), ("uv", "python3")])
def test_a_full_disk(user, archives, programs):
    user.has(*programs, "unshare", "mount", "ls")
    user.store.mkdir()
    program = user.program(NINE)
    script = 'mount -t tmpfs -o size=64k,mode=755 none "$0" && "$@"; ls -A "$0"'
    done = user.run("unshare", "-rm", "sh", "-c", script, user.store, TOOL, "fix", "-y", program)
    assert "MB of free space" in done.stderr.splitlines()[-1]
    assert "unfinished" not in done.stdout
    assert list(snapshot(program.parent)) == [program.relative_to(program.parent)]


def test_a_target_that_cannot_be_changed_is_named_before_anything_is_fetched(user):
    user.has("uv", "python3", "unshare", "mount")
    program = user.program(NINE)
    script = 'mount --bind -o ro "$0" "$0" && "$@"'
    done = user.run(
        "unshare", "-rm", "sh", "-c", script, program.parent, TOOL, "fix", "-y", program
    )
    assert (done.returncode, "Run this as its owner" in done.stderr) == (1, True)
    assert not user.store.exists()


def start_fix(user, program):
    options = {"env": environment_for(user.variables), "text": True, "stdout": subprocess.DEVNULL}
    return subprocess.Popen([TOOL, "fix", "-y", program], stderr=subprocess.PIPE, **options)


@contextlib.contextmanager
def held_download(user, archives, program):
    """Gives a `fix` whose first download is under way."""
    is_asked, may_answer = threading.Event(), threading.Event()
    archives.faults[".xz"] = lambda: (is_asked.set(), may_answer.wait())
    fix = start_fix(user, program)
    try:
        assert is_asked.wait(120)
        del archives.faults[".xz"]
        yield fix
    finally:
        may_answer.set()


def test_killed_in_a_download(user, archives):
    program = user.program(NINE)
    before = snapshot(program.parent)
    with held_download(user, archives, program) as fix:
        fix.send_signal(signal.SIGKILL)
        fix.wait()
        assert (snapshot(program.parent), user.stored()) == (before, {})
        user.fix(program, check=True)
    assert (user.run(program).returncode, list(user.store.glob(".*"))) == (0, [])


def test_a_second_fix_at_once_waits_and_fetches_nothing_twice(user, archives):
    program = user.program(NINE)
    with held_download(user, archives, program) as first:
        second = start_fix(user, program)
        assert "waiting for another command" in second.stderr.readline()
    for fix in (first, second):
        said = fix.communicate()[1]
        assert fix.returncode == 0, said
    assert (len(archives.downloads()), user.run(program).returncode) == (3, 0)


def test_killed_at_any_step_of_changing_the_target(user, tmp_path):
    program = user.program(NINE)
    before, killer = snapshot(program.parent), saboteur(tmp_path)
    user.fix(program, check=True)
    for step in itertools.count(1):
        user.run(TOOL, "uninstall", program.parent, check=True)
        assert snapshot(program.parent) == before, step
        if user.fix(program, LD_PRELOAD=killer, KILL_AT=step).returncode == 0:
            break
        if step % 2:
            assert (user.fix(program).returncode, user.run(program).returncode) == (0, 0), step
    assert step > 8
