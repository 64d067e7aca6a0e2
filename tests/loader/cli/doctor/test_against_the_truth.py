"""The client of a generated set-up is really started, and the doctor must have foretold its fate.

DOCTOR_SET_UPS is how many seeds are tried, from DOCTOR_FIRST_SEED on.
"""

import json
import os
from collections import Counter

import pytest
from harness import BUILD, windows
from mock_gpu import kernels
from set_ups import SetUp


def disagreements(set_up, tally):
    tool = BUILD / (
        "windows/stage/bin/cudnnshim.exe" if set_up.is_windows else "linux/stage/bin/cudnnshim"
    )

    def doctor(*words):
        done = set_up.start(tool, "doctor", "--json", *words)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    # No driver here computes.
    words = ["--no-gpu-test"]
    started = set_up.start(*set_up.program, MOCK_GPU_LOG="/dev/stdout")
    truth = "works" if started.returncode == 0 else "fails"
    if truth == "works" and set_up.facts["GPUs"] and not set_up.is_windows:
        assert kernels(started.stdout.splitlines())
    read = doctor(*words, set_up.shown(set_up.target))
    watched = doctor(*words, "--", *map(set_up.shown, set_up.program))
    tally[truth] += 1
    for way, report in (("read", read), ("watched", watched)):
        # Files do not tell a name that is put together, nor does Windows tell of a failed request.
        is_hidden = set_up.binding == "composed" and (way == "read" or set_up.is_windows)
        if report["verdict"] == "unknown" and is_hidden:
            tally[f"unknown when {way}"] += 1
        elif report["verdict"] != truth:
            yield f"it {truth} ({started.stderr}), but {way}: {report['findings']}"

    fixes = [each["fix"] for each in read["findings"] if each["severity"] == "problem"]
    is_offline = not any(
        word in fix for fix in fixes for word in ("pip", "conda", " fix ", "reboot", "shutdown")
    )
    if fixes and all(fixes) and is_offline and set_up.binding != "composed":
        tally["cured"] += 1
        if (after := set_up.start_after(fixes)).returncode != 0:
            yield f"{fixes} left {after.stderr}"


def compare(root, sample, kind, also=()):
    tally, faults = Counter(), []
    first = int(os.environ.get("DOCTOR_FIRST_SEED", "0"))
    for seed in sorted(
        {*range(first, first + int(os.environ.get("DOCTOR_SET_UPS", sample))), *also}
    ):
        set_up = SetUp(seed, root / str(seed), kind)
        faults += [f"seed {seed}: {each}\n{set_up.facts}" for each in disagreements(set_up, tally)]
    print(dict(tally))
    assert not faults, "\n\n".join(faults).replace(windows(root), "").replace(str(root), "")
    assert min(tally["works"], tally["fails"]) > 0


def test_on_linux(tmp_path):
    compare(tmp_path, 8, "stand-ins", also=[205])  # Its CUDA runtime lies beside the script.


@pytest.mark.releases
def test_with_real_cudnn(beside_cudnn):
    compare(beside_cudnn, 12, "real")


@pytest.mark.windows
def test_under_wine(tmp_path):
    compare(tmp_path, 4, "windows")
