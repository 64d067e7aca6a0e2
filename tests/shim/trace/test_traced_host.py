"""A traced program's files, errno, floating-point state, threads and jumps stay its own."""

import pytest
from harness import BUILD
from tracing import call_lines, count_calls, host

KINDS = ["text", "json", "summary", "errors"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_has_taken_our_descriptors_is_left_alone(tmp_path, kind):
    files = {"CUDNNSHIM_TRACE_FILE": "trace", "CUDNNSHIM_LOG_FILE": "log"}
    host("reuses_descriptors", kind=kind, cwd=tmp_path, **files)
    assert (tmp_path / "data").read_text() == "[1,2,3]\n"
    assert "cudnnGetBackdoor" in (tmp_path / "trace").read_text()
    assert "cudnnGetBackdoor" in (tmp_path / "log").read_text()


def test_so_is_one_that_could_take_the_inode_of_our_deleted_file(tmp_path):
    done = host("reuses_descriptors", "trace", cwd=tmp_path, CUDNNSHIM_TRACE_FILE="trace")
    assert (tmp_path / "data").read_text() == "[1,2,3]\n"
    assert "the trace stops here" in done.stderr


@pytest.mark.parametrize("traps", [(), ("traps",)])
@pytest.mark.parametrize("kind", ["off", *KINDS])
def test_a_signalling_nan_raises_no_flag_and_no_trap(kind, traps):
    done = host("keeps_its_floats", *traps, kind=kind, level=9)
    assert kind in ("off", "summary") or "coef=nan" in done.stderr


@pytest.mark.parametrize("buffer", ["off", "on"])
@pytest.mark.parametrize("kind", ["text", "json", "errors"])
@pytest.mark.parametrize("scene", ["keeps_errno", "is_cancelled"])
def test_errno_and_a_pending_cancellation_are_kept(tmp_path, scene, kind, buffer):
    options = {"CUDNNSHIM_TRACE_FILE": tmp_path / "trace", "CUDNNSHIM_TRACE_BUFFER": buffer}
    host(scene, kind=kind, **options)
    text = (tmp_path / "trace").read_text()
    assert "n=-1" in text if kind == "errors" else count_calls(kind, text) == 504


@pytest.mark.parametrize("kind", KINDS)
def test_a_child_that_is_forked_while_threads_trace_can_trace(kind):
    options = {"CUDNNSHIM_TRACE_FILE": "/dev/null", "CUDNNSHIM_PATH": BUILD / "linux/tests/fake9"}
    assert host("forks_while_busy", kind=kind, check=False, **options).returncode == 0


def test_a_call_that_the_host_has_jumped_out_of_is_forgotten():
    options = {"CUDNNSHIM_GUARD": "off", "CUDNNSHIM_TRACE_FILTER": "*SizeInBytes"}
    assert call_lines(host("leaves_a_call", level=7, **options).stderr) == []


# Only with the guard on is the file mapped.
@pytest.mark.parametrize("guard", ["off", "on"])
@pytest.mark.parametrize(("kind", "file"), [("text", ""), ("text", "trace"), ("json", "trace")])
def test_a_handler_can_jump_out_at_any_moment(tmp_path, kind, file, guard):
    options = {"CUDNNSHIM_TRACE_FILE": file, "CUDNNSHIM_GUARD": guard}
    done = host("is_interrupted", kind=kind, cwd=tmp_path, **options)
    text = (tmp_path / file).read_text() if file else done.stderr
    assert count_calls(kind, text) > 2
    assert ('"n":"77"' if kind == "json" else "n=77") in text


@pytest.mark.parametrize(("guard", "words"), [("on", ()), ("on", ("blocked",)), ("off", ())])
@pytest.mark.parametrize("kind", ["text", "json"])
def test_a_file_that_is_emptied_ends_no_program_and_starts_anew(tmp_path, kind, guard, words):
    options = {"CUDNNSHIM_TRACE_FILE": "trace", "CUDNNSHIM_GUARD": guard}
    host("empties_the_trace", *words, kind=kind, cwd=tmp_path, **options)
    assert count_calls(kind, (tmp_path / "trace").read_text()) == 5
