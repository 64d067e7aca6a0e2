"""A framework's cases on the mock driver: alone on its own cuDNN, and through the shim on 9."""

import json
import re

from harness import ROOT, TOOL, link_copy, real, run, shim
from mock_gpu import cuda_12, kernels, logged, mock_gpu
from shipped import environment

# For each cause, the requests that it fails.
FAILING = {
    "crash": {"convolution", "norm", "lstm"},
    "no cuDNN": {"convolution", "norm", "lstm"},
    "no sub-library": {"lstm"},
}


def wheel_folders(name):
    return sorted(environment(name).glob("lib/python3.*/site-packages/nvidia/*/lib"))


def outcomes(name, framework, *launcher, **options):
    """For each case, "ok" or its error, and whether it launched a kernel. Then what was printed."""
    program = ROOT / f"tests/frameworks/programs/{framework}_cases.py"
    python = environment(name) / "bin/python"
    done = logged(*launcher, python, "-B", program, timeout=1200, **options)
    found, work = {}, []
    for line in done.stdout.splitlines():
        assert not line.startswith("unwritten "), line
        work.append(line)
        if line.startswith("case "):
            _, case, outcome = line.split(" ", 2)
            found[case], work = (outcome, bool(kernels(work))), []
    return found, done.stderr


def assert_same_through_the_shim(name, framework, functions, path=(), own=(), nine=None, **options):
    """`own` has the framework's cuDNN, and `functions` are some that it must have called."""
    alone, _ = outcomes(name, framework, path=[*path, *own], **options)
    assert [case for case, outcome in alone.items() if outcome != ("ok", True)] == []

    launcher = (TOOL, "run", "--trace=summary", "--cudnn", nine or real(9), "--")
    shimmed, said = outcomes(name, framework, *launcher, path=[*path, *cuda_12()], **options)
    assert shimmed == alone
    assert not re.search(r"\[cudnnshim\] (warning|error)", said), said
    assert set(functions) <= set(re.findall(r"cudnn\w+", said)), said
    print(len(alone), "cases")


def assert_fix_brings_it_to_an_rtx_50(name, framework, cases, folder):
    """It is built for CUDA 11 and cuDNN 8. Returns whether it failed alone."""
    copy, wheels = folder / "env", folder / "store/nvidia-cudnn-cu12/nvidia"
    wheels.mkdir(parents=True)
    run("cp", "-al", environment(name), copy)
    run("cp", "-al", real(9), wheels / "cudnn")
    run("cp", "-al", real("cuda-12") / "cublas", real("cuda-12") / "cuda_nvrtc", wheels)
    path = [copy / each.relative_to(environment(name)) for each in wheel_folders(name)]
    machine = mock_gpu(120, 12080, path) | {"CUDNNSHIM_STORE": folder / "store", "PIP_NO_INDEX": 1}

    def convolve():
        script = f"import {framework}_cases; print(open('/proc/self/maps').read())"
        words = (copy / "bin/python", "-B", "-c", script, cases)
        done = logged(*words, cwd=ROOT / "tests/frameworks/programs", check=False, **machine)
        failures = re.findall(r"^case \S+ failed.*", done.stdout, re.MULTILINE)
        return failures + [done.stderr[-2000:]] * (done.returncode != 0), done.stdout

    def tool(*words, check=True):
        return run(TOOL, *words, "--no-gpu-test", copy, check=check, **machine).stdout

    failed_alone = convolve()[0]
    assert "supports GPUs up to compute capability 9.0" in tool("doctor", check=False)
    tool("fix", "--yes")
    failed, said = convolve()
    assert (failed, bool(kernels(said.splitlines()))) == ([], True)
    assert set(re.findall(r"libcudart\S*", said)) == {"libcudart.so.11.0"}
    assert "libcudnn_engines_precompiled.so.9" in said
    judged = json.loads(tool("doctor", "--json"))["kernels"]
    verdicts = {(each["of"], each["verdict"]) for each in judged}
    assert verdicts == {("program", "compiled"), ("library", "compiled"), ("cudnn", "runs")}
    return failed_alone


def assert_a_server_outlives(cause, name, framework, folder, requests=FAILING["crash"]):
    """Each request that fails is an exception, and the shim never ends the server."""
    backend = real(9) / "lib"
    if cause != "crash":
        backend = link_copy(backend, folder / "lib", ["_adv" if cause != "no cuDNN" else "cudnn"])
    options = mock_gpu(path=[*wheel_folders(name), *cuda_12()]) | {"LD_PRELOAD": shim(8)}
    server = ROOT / "tests/frameworks/programs/serves_requests.py"
    words = (environment(name) / "bin/python", server, framework, cause, *requests)
    done = run(*words, CUDNNSHIM_PATH=backend, CUPY_CACHE_DIR=folder, **options)
    for request in requests:
        assert f"{request}={30 * (request in FAILING[cause])}\n" in done.stdout
    assert "the program went on" not in done.stderr
