"""The host's callbacks, signal handlers, threads and forks work as they do without the shim."""

import re
import signal

import pytest
from harness import BUILD, FAULTY, MINGW, ROOT, answers, real, run, shim, shim_dll, windows, wine


def host(level, *words, **options):
    options = {"CUDNNSHIM_PATH": FAULTY, "check": False} | options
    return run(BUILD / "linux/tests/host", shim(level), *words, **options)


def host_on_windows(level, *words, program=BUILD / "windows/tests/host.exe"):
    backend = windows(BUILD / "windows/tests/faulty")
    return wine(program, shim_dll(level), *words, CUDNNSHIM_PATH=backend, check=False)


# What the call then gives: -1 stands for the jump, and -5 for the exception.
SURVIVED = {"repair": "0", "jump": "-1", "throw": "-5"}


def expect_undisturbed(done, level, deed):
    seen = answers(done)
    assert seen.pop("reads_back", "1") == "1"
    assert seen == {
        **dict.fromkeys(("first", "second"), SURVIVED[deed]),
        "repairs": "4" if deed == "repair" else "2",
        "unwinding": "0",
        "healthy": "0",
        "crash": "4000" if level == 9 else "4",
    }
    assert done.stderr.count("[cudnnshim]") == 1


# Level 7 adapts the function, 8 translates its status, and 9 only forwards it.
@pytest.mark.parametrize("level", [7, 8, 9])
@pytest.mark.parametrize(
    ("place", "deed"),
    [*(("callback", deed) for deed in SURVIVED), ("handler", "repair"), ("handler", "jump")],
)
def test_the_host_goes_on_after_what_its_code_does_inside_a_call(level, place, deed):
    expect_undisturbed(host(level, place, deed), level, deed)


@pytest.mark.windows
@pytest.mark.parametrize("level", [7, 9])
@pytest.mark.parametrize("deed", SURVIVED)
def test_the_host_goes_on_after_what_its_callback_does_on_windows(level, deed):
    expect_undisturbed(host_on_windows(level, "callback", deed), level, deed)


@pytest.mark.windows
def test_the_exception_of_a_host_with_another_cpp_runtime_reaches_it(tmp_path):
    source, program = ROOT / "tests/clients/host.cpp", tmp_path / "host.exe"
    run(MINGW.replace("gcc", "g++"), "-std=c++20", "-static", source, "-o", program)
    for level in (7, 9):
        done = host_on_windows(level, "callback", "throw", program=program)
        expect_undisturbed(done, level, "throw")


REPAIRED = {"first": "0", "second": "0", "repairs": "2", "crash": "4"}


@pytest.mark.parametrize("level", [7, 8])
@pytest.mark.parametrize("handler", ["with_address", "plain"])
def test_a_fault_that_the_host_repairs_in_its_own_memory_is_no_crash(level, handler):
    assert answers(host(level, "own_memory", handler)) == REPAIRED


@pytest.mark.windows
@pytest.mark.parametrize("level", [7, 8])
@pytest.mark.parametrize("handler", ["filter", "on_stack"])
def test_a_fault_that_the_host_repairs_is_no_crash_on_windows(level, handler):
    assert answers(host_on_windows(level, "own_memory", handler)) == REPAIRED


@pytest.mark.parametrize("handler", ["idle", "reporter"])
def test_a_fault_that_the_hosts_handler_does_not_repair_is_still_contained(handler):
    done = host(8, "own_memory", handler)
    assert (done.returncode, answers(done)["first"]) == (0, "4")


def test_memory_that_is_mapped_on_demand_is_told_from_a_wild_pointer():
    assert answers(host(8, "unmapped_memory")) == {"first": "0", "repairs": "1", "crash": "4"}


def test_a_callback_that_was_set_through_another_level_is_the_hosts_too():
    expect_undisturbed(host(9, "callback", "repair", shim(8)), 9, "repair")


@pytest.mark.windows
def test_a_callback_that_was_set_through_another_level_is_the_hosts_too_on_windows():
    expect_undisturbed(host_on_windows(9, "callback", "repair", shim_dll(8)), 9, "repair")


@pytest.mark.parametrize("mode", ["on", "fatal"])
@pytest.mark.parametrize("place", ["callback", "handler"])
@pytest.mark.parametrize(("deed", "code"), [("segfault", 42), ("abort", -signal.SIGABRT)])
def test_the_hosts_crash_inside_a_call_is_its_own(mode, place, deed, code):
    done = host(9, place, deed, CUDNNSHIM_GUARD=mode)
    assert (done.returncode, done.stderr) == (code, "")


@pytest.mark.parametrize("place", ["callback", "handler"])
def test_a_call_from_the_hosts_code_inside_a_call_is_guarded(place):
    seen = answers(host(8, place, "crash_inside"))
    assert (seen["inner"], seen["first"], seen["second"]) == ("4", "0", "4")


@pytest.mark.windows
def test_on_windows_a_callbacks_crash_is_the_hosts_and_its_calls_are_guarded():
    done = host_on_windows(9, "callback", "segfault")
    assert done.returncode == 42
    assert "[cudnnshim]" not in done.stderr
    assert answers(host_on_windows(8, "callback", "crash_inside"))["inner"] == "4"


# After cuDNN's crash the host faults twice. Its first handler repairs that, and a deaf one exits.
@pytest.mark.parametrize("level", [7, 9])
@pytest.mark.parametrize(
    ("kind", "code", "passed_on"),
    [
        ("deaf", 43, None),
        ("removed", -signal.SIGSEGV, None),
        ("once", -signal.SIGSEGV, "0"),
        ("chaining", 0, "1"),
        ("by_number", 0, "1"),
        ("insistent", 0, "1"),
        ("scoped", 0, "0"),
    ],
)
def test_the_guard_is_back_in_front_of_a_later_handler_in_1000_calls(level, kind, code, passed_on):
    done = host(level, "later_handler", kind)
    seen = answers(done)
    assert seen["crash"] == ("4000" if level == 9 else "4")
    assert (done.returncode, seen.get("passed_on")) == (code, passed_on)


def test_two_levels_do_not_use_up_the_handlers_between_them():
    done = host(9, "two_levels", "deaf", shim(8))
    assert (answers(done), done.returncode) == ({"crash": "4"}, 43)


@pytest.mark.parametrize(
    ("way", "variables", "status"),
    [
        ("", {"CUDNNSHIM_LOG": "debug"}, "0"),
        ("segfault", {}, "4"),
        ("", {"CUDNNSHIM_PATH": ROOT / "docs"}, "1"),
    ],
)
def test_a_pending_cancellation_waits_until_the_first_call_is_over(way, variables, status):
    done = host(8, "pending_cancel", way, **variables)
    assert answers(done) == {"status": status, "cancelled": "1"}


@pytest.mark.parametrize("way", ["segfault", "overflow", "terminate"])
def test_a_signal_stack_of_8_kb_is_enough(way):
    assert answers(host(8, "small_signal_stack", way)) == {"status": "4"}
    fatal = host(8, "small_signal_stack", way, CUDNNSHIM_GUARD="fatal")
    assert fatal.returncode == (-signal.SIGABRT if way == "terminate" else 42)
    assert re.search(r"cudnnSetTensor4dDescriptor\(.* crashed with .*GUARD=off.$", fatal.stderr)


def test_a_child_that_is_forked_while_threads_call_finds_no_lock_held():
    assert answers(host(5, "busy_forks", CUDNNSHIM_PATH=real(9))) == {"children": "0"}


def test_the_shim_has_no_lock_that_a_fork_does_not_know():
    names = run("nm", "--demangle", shim(7)).stdout
    assert "cudnnshim::os::ForkSafeMutex::lock()" in names
    # A function's static variable is made under a lock, unless it is constinit.
    assert re.findall(r"guard variable for cudnnshim.*", names) == []
    locks = r"std::(\w*mutex|once_flag|condition_variable)\b|pthread_(mutex|once|rwlock|spin)"
    sources = [file for top in ("shim", "loader") for file in (ROOT / top).rglob("*.[ch]*")]
    assert {f.stem for f in sources if re.search(locks, f.read_text())} == {"fork_safe_mutex"}
