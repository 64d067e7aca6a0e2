"""One `fix --yes` on generated set-ups, whose client is then really started.

FIX_SET_UPS is how many seeds are tried, from FIX_FIRST_SEED on.
"""

import os
import shutil
from collections import Counter

import pytest
from harness import BUILD, windows
from install_tools import snapshot
from mirror import only_from, programs, wheels
from set_ups import SetUp


def what_stands_in_the_way(set_up):
    """From how it was made, and not from what the command says."""
    facts, cuda = set_up.facts, set_up.release.cuda
    if facts["GPUs"] is not None:
        is_pascal = facts["GPUs"] == "61" or facts.get("visible") == "0"
        if facts["driver's state"] in ("stub", "upgraded"):
            return "the driver"
        needs_newer_gpu = cuda == 13 or (facts["oldest"] or 0) > 10
        if cuda > facts["driver"] // 1000 or (is_pascal and needs_newer_gpu):
            return "its build"
    return None


def faults_of(set_up, tally):
    tool = BUILD / (
        "windows/stage/bin/cudnnshim.exe" if set_up.is_windows else "linux/stage/bin/cudnnshim"
    )
    # Files do not tell a name that is put together.
    is_watched = set_up.binding == "composed"
    target = (
        ["--", *map(set_up.shown, set_up.program)] if is_watched else [set_up.shown(set_up.target)]
    )
    home, store = set_up.root.parent, set_up.root.parent / "the store"
    set_up.variables["USERPROFILE"] = set_up.shown(home)

    def command(*words):
        return set_up.start(tool, *words, *target, CUDNNSHIM_STORE=set_up.shown(store))

    def fix():
        return command("fix", "--yes", "--no-gpu-test")  # No driver here computes.

    before = snapshot(home)
    has_worked = set_up.start(*set_up.program).returncode == 0
    done = fix()
    after, said = snapshot(home), done.stdout + done.stderr
    started = set_up.start(*set_up.program)
    obstacle = what_stands_in_the_way(set_up)
    if has_worked:
        tally["healthy"] += 1
        if (done.returncode, after) != (0, before):
            yield f"it was healthy, but: {said}"
    elif done.returncode == 0 and started.returncode == 0:
        tally["repaired"] += 1
    elif is_watched and set_up.is_windows:
        tally["not seen"] += 1  # Windows does not tell of a request that fails.
    elif done.returncode == 0 or obstacle is None:
        yield f"it is left with {started.stderr} after: {said}"
    else:
        tally[f"left: {obstacle}"] += 1
    if (again := fix()).returncode != done.returncode or snapshot(home) != after:
        yield f"a second fix did more: {again.stdout}{again.stderr} after: {said}"
    set_up.start(tool, "uninstall", set_up.shown(set_up.home if is_watched else set_up.target))
    shutil.rmtree(store, ignore_errors=True)
    if snapshot(home) != before:
        yield f"uninstall did not restore it after: {said}"


def repair(root, sample, kind, path=(), **variables):
    tally, faults = Counter(), []
    first = int(os.environ.get("FIX_FIRST_SEED", "0"))
    for seed in range(first, first + int(os.environ.get("FIX_SET_UPS", sample))):
        set_up = SetUp(seed, root / str(seed), kind)
        set_up.variables |= variables
        set_up.path += path
        faults += [f"seed {seed}: {each}\n{set_up.facts}" for each in faults_of(set_up, tally)]
    print(dict(tally))
    assert not faults, "\n\n".join(faults).replace(windows(root), "").replace(str(root), "")
    assert tally["repaired"] > 0


def test_on_linux(tmp_path):
    repair(tmp_path, 8, "stand-ins", PATH=programs("uv", "python3"), **only_from(wheels()))


@pytest.mark.releases
def test_with_real_cudnn(beside_cudnn):
    """What it fetches is still a stand-in."""
    repair(beside_cudnn, 6, "real", PATH=programs("uv", "python3"), **only_from(wheels()))
