"""Where the trace goes, and that it is whole there however the program ends."""

import fcntl
import json
import os
import random
import subprocess
import time
from collections import Counter

import pytest
from harness import calls, crash, real, run, shim
from tracing import (
    HOST,
    LINE,
    SYSTEMS,
    TRACED,
    call_lines,
    count_calls,
    events_of,
    host,
    rows_of,
    traced,
)


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("buffer", ["off", "on"])
@pytest.mark.parametrize("kind", ["text", "json"])
def test_threads_and_two_levels_share_a_file_without_loss_or_mixing(tmp_path, kind, buffer, system):
    options = {"kind": kind, "system": system, "CUDNNSHIM_TRACE_BUFFER": buffer}
    traced("threads", file=tmp_path / "trace", **options)
    text = (tmp_path / "trace").read_text()
    if kind == "json":
        threads = [event["tid"] for event in events_of(text) if event["ph"] == "X"]
    else:
        threads = [LINE.fullmatch(line)[1] for line in text.splitlines() if " runs on " not in line]
    assert list(Counter(threads).values()) == 8 * [501]


@pytest.mark.parametrize("attempt", range(6))
def test_processes_that_share_a_file_leave_one_json_array(tmp_path, attempt):
    """In each, two levels race to open it."""
    variables = {"CUDNNSHIM_TRACE": "json", "CUDNNSHIM_TRACE_FILE": tmp_path / "all.json"}
    variables["CUDNNSHIM_PATH"] = real(9)
    for process in [subprocess.Popen([TRACED, "threads"], env=variables) for _ in range(6)]:
        assert process.wait() == 0
    events = json.loads((tmp_path / "all.json").read_text())
    assert list(Counter(event["pid"] for event in events).values()) == 6 * [8 * 501 + 2]


@pytest.mark.parametrize("kind", ["text", "json"])
def test_the_exit_takes_the_spare_room_off_a_mapped_file(tmp_path, kind):
    host("repeats", 1000, kind=kind, CUDNNSHIM_TRACE_FILE=tmp_path / "trace")
    text = (tmp_path / "trace").read_text()
    assert count_calls(kind, text) == 1002
    assert "  " not in text


@pytest.mark.parametrize("kind", ["text", "json"])
def test_a_parent_and_its_children_share_a_mapped_file(tmp_path, kind):
    host("forks_late", kind=kind, CUDNNSHIM_TRACE_FILE=tmp_path / "trace")
    assert count_calls(kind, (tmp_path / "trace").read_text()) == 2 + 2000 + 5 + 3 * 3000


@pytest.mark.parametrize(
    ("kind", "ending"), [("text", "_exit"), ("json", "_exit"), ("summary", "exit")]
)
def test_a_forked_child_has_a_file_of_its_own(tmp_path, kind, ending):
    options = {"CUDNNSHIM_TRACE_FILE": tmp_path / "%p"}
    host("forks", ending, kind=kind, **options)
    count = {
        "text": lambda text: len(call_lines(text)),
        "json": lambda text: len(json.loads(text)) - 1,
        "summary": lambda text: sum(calls for calls, _ in rows_of(text).values()),
    }[kind]
    texts = [file.read_text() for file in tmp_path.iterdir()]
    assert [count(text) for text in texts] == [6, 6]
    assert all("cuDNN 8 runs on" in text for text in texts)


@pytest.mark.parametrize("variable", ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_each_rank_has_a_file_of_its_own(tmp_path, variable):
    traced("graph", CUDNNSHIM_TRACE_FILE=tmp_path / "rank-%r", **{variable: 3})
    assert len(call_lines((tmp_path / "rank-3").read_text())) == 5


@pytest.mark.parametrize("kind", ["text", "json", "summary"])
def test_odd_paths_stay_text(tmp_path, kind):
    folder = tmp_path / 'café {0} "x" \\ %s\n.d'
    folder.symlink_to(real(9) / "lib")
    file = tmp_path / "{} 'é'.log"
    calls(
        shim(9),
        "cudnnGetVersion",
        CUDNNSHIM_PATH=folder,
        CUDNNSHIM_TRACE=kind,
        CUDNNSHIM_TRACE_FILE=file,
    )
    if kind == "json":
        assert str(folder) in events_of(file.read_text())[0]["args"]["choice"]
    else:
        assert str(folder).replace("\n", r"\u000a") in file.read_text().splitlines()[0]


@pytest.mark.parametrize(
    ("scene", "guard", "results"),
    [
        ("warm", "on", ["SUCCESS", "INTERNAL_ERROR"]),
        ("warm", "fatal", ["SUCCESS"]),
        ("outside", "on", 2 * ["SUCCESS"]),
    ],
)
def test_no_call_is_lost_in_a_crash(tmp_path, scene, guard, results):
    options = {"CUDNNSHIM_TRACE": "json", "CUDNNSHIM_TRACE_FILE": tmp_path / "trace"}
    crash(8, scene, "segfault", CUDNNSHIM_GUARD=guard, check=False, **options)
    events = json.loads((tmp_path / "trace").read_text())
    assert [event["args"]["result"] for event in events[1:3]] == [
        f"CUDNN_STATUS_{r}" for r in results
    ]


def test_a_full_disk_or_an_unwritable_path_gives_one_warning(tmp_path):
    (warning,) = traced("threads", CUDNNSHIM_TRACE_FILE="/dev/full").stderr.splitlines()
    assert "the trace stops here, because /dev/full cannot be written to" in warning
    warning, *rest = traced("graph", CUDNNSHIM_TRACE_FILE=tmp_path / "no/trace").stderr.splitlines()
    assert f"cannot write to {tmp_path}/no/trace, so using stderr" in warning
    assert len(call_lines("\n".join(rest))) == 5


def test_a_closed_pipe_or_a_size_limit_gives_one_warning_and_no_signal(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for file, script in (
        ("pipe", 'head -c 9 pipe & exec "$0" threads'),
        ("file", 'ulimit -f 9; exec "$0" threads'),
    ):
        options = {"CUDNNSHIM_TRACE": 1, "CUDNNSHIM_TRACE_FILE": file, "CUDNNSHIM_PATH": real(9)}
        (warning,) = run("sh", "-c", script, TRACED, cwd=tmp_path, **options).stderr.splitlines()
        assert "the trace stops here" in warning


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("kind", ["text", "json"])
@pytest.mark.parametrize(("count", "buffer"), [(40, "on"), (1000, "on"), (1000, "off")])
def test_a_kill_loses_nothing_and_the_next_run_appends(tmp_path, kind, system, count, buffer):
    file = tmp_path / "trace é"
    options = {"kind": kind, "system": system, "file": file, "CUDNNSHIM_TRACE_BUFFER": buffer}
    for runs in (1, 2):
        assert traced("dies", count, check=False, **options).returncode != 0
        text = file.read_text()
        assert count_calls(kind, text) == runs * (count + 1)
        assert kind != "json" or text.endswith("]\n")
        was_mapped = "\t" in text
        assert was_mapped == (count == 1000 and buffer == "on")


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_json_file_that_was_cut_anywhere_is_mended_by_the_next_run(tmp_path, system):
    file = tmp_path / "trace"
    traced("graph", kind="json", file=file)
    whole = file.read_bytes()
    ends = [len(whole) - back for back in (1, 2, 3)]
    cuts = [*(whole[:end] for end in ends), whole[:-2] + b",\n", whole[:5]]
    cuts += [whole[:end] for end in random.Random(1).sample(range(len(whole)), 4)]
    # In a mapped file, blank room follows the cut.
    last = whole.rindex(b",{")
    cuts += [whole[:-2] + rest for rest in (b" \n", b"  \t,\n", b'  \t,{"na')]
    cuts += [whole[:end] + 999 * b" " for end in (last, last + 16, len(whole) - 2, last + 160)]
    for cut in cuts if system == "linux" else cuts[-2:]:
        file.write_bytes(cut)
        traced("graph", kind="json", system=system, file=file)
        assert len(json.loads(file.read_bytes())) == cut.count(b"}\n") + 6


def test_a_json_trace_cuts_nothing_off_a_file_that_is_not_ours(tmp_path):
    (tmp_path / "notes").write_text("[1, 2]\nmy notes")
    traced("graph", kind="json", file=tmp_path / "notes")
    assert (tmp_path / "notes").read_text().startswith("[1, 2]\nmy notes[{")


@pytest.mark.parametrize("buffer", ["off", "on"])
@pytest.mark.parametrize("kind", ["text", "json"])
@pytest.mark.parametrize("limit", ["size", "disk"])
def test_the_file_is_whole_at_a_limit_and_after_the_next_run(tmp_path, limit, kind, buffer):
    start, end = {
        "size": ("ulimit -S -f 200", "ulimit -S -f unlimited"),
        "disk": ("mount -t tmpfs -o size=100k none disk", "mount -o remount,size=1m disk"),
    }[limit]
    script = f'{start}; "$@" 1000; cp disk/trace first; {end}; "$@" 3; cp disk/trace second'
    (tmp_path / "disk").mkdir()
    done = run(
        *("unshare", "-rm", "sh", "-ec", script, "sh", HOST, shim(8), "repeats"),
        cwd=tmp_path,
        CUDNNSHIM_PATH=real(9),
        CUDNNSHIM_TRACE=kind,
        CUDNNSHIM_TRACE_FILE="disk/trace",
        CUDNNSHIM_TRACE_BUFFER=buffer,
    )
    assert done.stderr.count("the trace stops here") == 1
    first, second = ((tmp_path / name).read_text() for name in ("first", "second"))
    assert 100 < count_calls(kind, first) == count_calls(kind, second) - 5
    assert kind != "json" or first.endswith("]\n")


@pytest.mark.parametrize("kind", ["text", "json"])
def test_a_slow_reader_of_a_pipe_that_does_not_block_gets_everything(kind):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    os.set_blocking(writer, False)
    variables = {"CUDNNSHIM_TRACE": kind, "CUDNNSHIM_PATH": real(9)}
    with subprocess.Popen([HOST, shim(8), "repeats", "200"], stderr=writer, env=variables):
        os.close(writer)
        text = b""
        while more := os.read(reader, 4096):
            text += more
            time.sleep(0.01)
    os.close(reader)
    assert count_calls(kind, text.decode()) == 202


def test_a_leading_tilde_is_the_home_folder(tmp_path):
    files = {"CUDNNSHIM_TRACE_FILE": "~/trace", "CUDNNSHIM_LOG_FILE": "~/log"}
    traced("graph", HOME=tmp_path, CUDNNSHIM_LOG="info", **files)
    assert len(call_lines((tmp_path / "trace").read_text())) == 5
    assert "cuDNN 9" in (tmp_path / "log").read_text()
