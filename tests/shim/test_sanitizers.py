"""The shim's own code under ASan, UBSan and TSan. Any report fails the program."""

import platform
from pathlib import Path

import pytest
from harness import BUILD, answers, real, run, shim

pytestmark = pytest.mark.sanitizers


def sanitized(build, program, *words, backend=None, **options):
    # TSan cannot start where addresses are as random as on recent kernels.
    return run(
        *("setarch", platform.machine(), "-R", BUILD / build / "tests" / program, *words),
        CUDNNSHIM_PATH=real(backend) if backend else BUILD / build / "tests/faulty",
        ASAN_OPTIONS="detect_leaks=0",  # The programs never free their descriptors.
        TSAN_OPTIONS=f"suppressions={Path(__file__).with_name('tsan.supp')}",
        **options,
    )


@pytest.mark.parametrize("build", ["asan", "tsan"])
@pytest.mark.parametrize("level", [7, 8])
@pytest.mark.parametrize("way", ["segfault", "abort", "exit", "throw"])
def test_crashes(build, level, way):
    assert answers(sanitized(build, "crash", shim(level, build), "warm", way))["entered"] == "0"
    for trace in ("off", "text"):
        options = {"CUDNNSHIM_TRACE": trace, "CUDNNSHIM_TRACE_FILE": "/dev/null"}
        done = sanitized(build, "crash", shim(level, build), "threads", way, **options)
        assert answers(done) == {"refused": "16"}


@pytest.mark.parametrize("kind", ["text", "json", "summary"])
@pytest.mark.parametrize(
    ("build", "scene"),
    [("tsan", "threads"), *(("asan", scene) for scene in ("descriptors", "graph", "adapted"))],
)
def test_loading_and_tracing(build, scene, kind):
    done = sanitized(build, "traced", scene, backend=9, CUDNNSHIM_TRACE=kind)
    assert "runs on cuDNN 9.29" in done.stderr


def test_adapters():
    assert "SUCCESS" in sanitized("tsan", "threads_tests", backend=9).stdout
    done = sanitized("asan", "transcript", shim(7, "asan"), 7, backend=9)
    assert done.stdout.count("\n") > 10_000
