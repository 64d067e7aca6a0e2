"""CUDNNSHIM_SYNC, with stand-ins for the driver. No GPU has run these."""

import functools
import sys

import pytest
from harness import CPU_CUDNN, CPU_DRIVER, MINGW, library, run, shim, windows
from tracing import FAKE, LINE, SYSTEMS, events_of, rows_of, traced

# It prints each wait. The one numbered FAULT, and every later one, finds an illegal address.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
static int waits;
static int number(const char* name) { return getenv(name) ? atoi(getenv(name)) : 0; }
int cuStreamIsCapturing(void* stream, int* status) {
  *status = stream == (void*)0x77 && number("CAPTURE");
  return number("CAPTURE_ERROR");
}
int cuStreamSynchronize(void* stream) {
  printf("wait %x\n", (int)(size_t)stream);
  fflush(stdout);
  return number("FAULT") && ++waits >= number("FAULT") ? 700 : 0;
}
int cuGetErrorName(int error, const char** name) { return !(*name = "CUDA_ERROR_ILLEGAL_ADDRESS"); }
"""
WAITED = ["wait 77", "compute", "wait 77", "status 0"]
NOT_WAITED = ["compute", "status 0"]


@pytest.fixture(scope="module", params=SYSTEMS)
def computes(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    if request.param == "linux":
        driver = library(folder / "libcuda.so.1", DRIVER)
    else:
        driver = windows(library(folder / "nvcuda.dll", DRIVER, compiler=MINGW))
    options = {"backend": FAKE, "system": request.param, "kind": "off", "CUDNNSHIM_SYNC": 1}
    return functools.partial(traced, "computes", driver, **options)


def times_shown(text):
    """For each call, whether its line says that it is GPU time."""
    return [bool(match[3]) for line in text.splitlines() if (match := LINE.fullmatch(line))]


def test_it_waits_for_the_handles_stream_around_each_call_that_computes(computes):
    done = computes()
    assert (done.stdout.splitlines(), done.stderr) == (2 * WAITED, "")
    assert computes(CUDNNSHIM_SYNC=0).stdout.splitlines() == 2 * NOT_WAITED


@pytest.mark.parametrize("capture", [{"CAPTURE": 1}, {"CAPTURE_ERROR": 906}])
def test_it_never_waits_during_a_capture(computes, capture):
    done = computes(kind="text", **capture)
    assert done.stdout.splitlines() == 2 * NOT_WAITED
    assert times_shown(done.stderr) == 3 * [False]


def test_the_trace_says_which_time_it_shows(computes):
    assert "durations are host time" in computes(kind="text", CUDNNSHIM_SYNC=0).stderr
    text = computes(kind="text").stderr
    assert "durations are GPU time where they say so" in text
    assert times_shown(text) == [True, True, False]
    events = events_of(computes(kind="json").stderr)[1:]
    assert [event["args"].get("duration") for event in events] == ["GPU time", "GPU time", None]
    rows = rows_of(computes(kind="summary").stderr)
    assert {"cudnnBackendExecute (GPU time)", "cudnnSetStream"} <= rows.keys()


def test_a_fault_is_blamed_on_the_call_that_caused_it(computes):
    done = computes(kind="errors", FAULT=4)
    assert done.stdout.splitlines() == [*WAITED, *WAITED[:3], "status 8"]
    assert "faulted with CUDA_ERROR_ILLEGAL_ADDRESS (700) in cudnnBackendExecute(" in done.stderr
    assert "-> CUDNN_STATUS_EXECUTION_FAILED, called from" in done.stderr


def test_an_earlier_fault_is_not_blamed_on_the_next_call(computes):
    done = computes(FAULT=1)
    assert done.stdout.splitlines() == 2 * WAITED
    (message,) = done.stderr.splitlines()
    assert "before cudnnBackendExecute(" in message
    assert "not the cause" in message


POOLS_WITHOUT_WAITING = """
import sys
from ctypes import CDLL, byref, c_float, c_size_t, c_void_p
cuda, cudnn = CDLL("libcuda.so.1"), CDLL(sys.argv[1])
stream, handle, tensor, pooling, x, y = (c_void_p() for _ in range(6))
cuda.cuStreamCreate(byref(stream), 0)
for data, value in ((x, 6), (y, 3)):
    cuda.cuMemAlloc_v2(byref(data), c_size_t(4))
    number = c_float.from_address(data.value)
    number.value = value
cudnn.cudnnCreate(byref(handle))
cudnn.cudnnSetStream(handle, stream)
cudnn.cudnnCreateTensorDescriptor(byref(tensor))
cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, 1, 1, 1, 1)
cudnn.cudnnCreatePoolingDescriptor(byref(pooling))
cudnn.cudnnSetPooling2dDescriptor(pooling, 0, 0, 1, 1, 0, 0, 1, 1)
one, zero = byref(c_float(1)), byref(c_float(0))
assert cudnn.cudnnPoolingForward(handle, pooling, one, tensor, x, zero, tensor, y) == 0
print(number.value)
"""


@pytest.mark.parametrize(("sync", "seen"), [(0, "3.0\n"), (1, "6.0\n")])
def test_on_the_cpu_stand_in_the_work_is_done_when_the_call_returns(sync, seen):
    done = run(
        *(sys.executable, "-c", POOLS_WITHOUT_WAITING, shim(7)),
        LD_LIBRARY_PATH=CPU_DRIVER,
        CUDNNSHIM_PATH=CPU_CUDNN,
        CUDNNSHIM_SYNC=sync,
    )
    assert done.stdout == seen
