"""PyTorch 2.3.1 with cuDNN 9 in the place of its 8, and a current PyTorch as it comes."""

import pytest
from harness import ROOT, answers, backend_folders, mapped, run
from shipped import environment

PROGRAM = ROOT / "tests/frameworks/programs/torch_calls.py"
WAYS = ["run", "activate"]


@pytest.fixture(scope="module")
def old(with_shim):
    return with_shim("torch-2.3")


@pytest.fixture(scope="module")
def current(with_shim):
    return with_shim("torch-current")


def shimmed(python, way, *words, **options):
    before = (python.with_name("cudnnshim"), "run", "--") if way == "run" else ()
    return run(*before, python, PROGRAM, way, *words, **options)


def test_alone_the_old_one_cannot_be_imported(old):
    assert "ImportError: libcudnn.so.8: cannot open" in run(old, PROGRAM, check=False).stderr


@pytest.mark.parametrize("way", WAYS)
def test_the_old_one_runs_on_the_9_of_its_environment(old, way):
    done = shimmed(old, way)
    assert (answers(done)["version"], done.stderr) == ("8907", "")
    (folder,) = backend_folders(done)
    assert folder.is_relative_to(environment("torch-2.3"))


@pytest.mark.parametrize("way", WAYS)
def test_the_current_one_keeps_its_version_and_its_install(current, way):
    alone, done = run(current, PROGRAM), shimmed(current, way, CUDNNSHIM_TRACE=1)
    assert answers(done) == answers(alone)
    assert backend_folders(done) == {file.parent for file in mapped(alone)}
    assert f"cudnnGetVersion() -> {answers(alone)['version']}" in done.stderr
    assert "warning" not in done.stderr


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("release", ["old", "current"])
def test_a_network_agrees_with_the_cpu(gpu, request, release, way):
    done = shimmed(request.getfixturevalue(release), way, gpu, CUDNNSHIM_TRACE="summary")
    assert "cudnnRNNBackwardWeights" in done.stderr
